"""The back end for this machine: its files, processes, snapshots, copies and undo."""
