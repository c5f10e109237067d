"""What runs on the far side, with the standard library and the code that was sent."""
