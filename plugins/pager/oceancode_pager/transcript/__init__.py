"""The transcript is a series of blocks, of which only those near the screen are kept."""
