"""These widgets make up the main screen, and dialogs share some of them."""
