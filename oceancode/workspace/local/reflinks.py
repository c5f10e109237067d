"""Copies that share the original's blocks until one of the two is written, and so cost nothing."""

import fcntl
import os
import sys
from pathlib import Path

_FICLONE = 0x40049409


def reflink(source: Path, target: Path) -> bool:
    """Make `target`, which must not exist. False, and nothing made, if the file system cannot."""
    if sys.platform == "darwin":
        import ctypes

        return not ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0)
    with source.open("rb") as original, target.open("xb") as copy:
        try:
            fcntl.ioctl(copy, _FICLONE, original.fileno())
        except OSError:
            target.unlink()
            return False
    return True
