"""Has the operating system hold a command to its `Rights`.

`fencing` turns the rights into a `Fence`, and `sandboxes` keeps one sandbox for each fence. On
Linux that is a long-lived `runner`, under bubblewrap or Landlock. On macOS it is Seatbelt.
"""
