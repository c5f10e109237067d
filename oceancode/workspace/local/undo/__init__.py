"""Undo and redo. Read `recorder` for how a run is followed, and `actions` for how it is undone."""
