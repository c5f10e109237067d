"""Makes reflinks: copies that share the original's blocks until one of the two is written."""

import fcntl
import os
import sys
from pathlib import Path

_FICLONE = 0x40049409


def reflink(source: Path, target: Path) -> bool:
    """Create the new file `target` as a reflink of `source`.

    If the file system has no reflinks, create nothing and return False.
    """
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
