"""Opens a session, wires its parts together, takes commands and feeds subscribers."""
