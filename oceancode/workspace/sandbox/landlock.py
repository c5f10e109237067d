"""Uses Linux's Landlock to limit where one thread, and all that it starts, may write."""

import ctypes
import os
import stat
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_GET_VERSION = 1
_PATH_BENEATH = 1
_NO_NEW_PRIVILEGES = 38

_WRITE_FILE = 1 << 1
_MAKE_AND_REMOVE = sum(1 << bit for bit in range(4, 13))
_MOVE = 1 << 13
_TRUNCATE = 1 << 14

_libc = ctypes.CDLL(None, use_errno=True)


def restrict_thread(writable: Iterable[Path]) -> None:
    """Let this thread write only beneath `writable`. Raises OSError if Landlock is missing."""
    version = _call("syscall", _CREATE_RULESET, 0, 0, _GET_VERSION)
    on_files = _WRITE_FILE | (_TRUNCATE if version >= 3 else 0)
    on_folders = on_files | _MAKE_AND_REMOVE | (_MOVE if version >= 2 else 0)
    ruleset = _call("syscall", _CREATE_RULESET, struct.pack("=Q", on_folders), 8, 0)
    try:
        for path in writable:
            with suppress(OSError):  # A path that is gone or out of reach needs no rule.
                _allow(ruleset, path, on_files, on_folders)
        _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
        _call("syscall", _RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def all_but(folder: Path) -> Iterator[Path]:
    """Yield the siblings of `folder` and of each folder above it.

    Landlock can only grant access, so protecting one folder means granting all of these.
    """
    for step in (folder, *folder.parents)[:-1]:
        with suppress(OSError):
            yield from (sibling for sibling in step.parent.iterdir() if sibling != step)


def _allow(ruleset: int, path: Path, on_files: int, on_folders: int) -> None:
    handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    try:
        rights = on_folders if stat.S_ISDIR(os.fstat(handle).st_mode) else on_files
        _call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, handle), 0)
    finally:
        os.close(handle)


def _call(function: str, *arguments: int | bytes) -> int:
    widened = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    result: int = getattr(_libc, function)(*widened)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result
