"""This package turns text into lines of terminal cells. It knows of no widget or session."""
