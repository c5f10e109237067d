"""Tells a folder from another that has since been given its path, and maybe its inode."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from oceancode.workspace.git import Repository

_HERE, _NO_FOLLOW, _BIRTH = -100, 0x100, 0x800
_BIRTH_AT = 80
"""The place of `stx_btime` in a `struct statx`."""


def birth(path: Path) -> int:
    """When it was made, in nanoseconds; 0 if the file system does not say."""
    if sys.platform == "darwin":
        return int(path.lstat().st_birthtime * 1e9)
    import ctypes
    import struct

    answer = ctypes.create_string_buffer(256)
    statx = getattr(ctypes.CDLL(None), "statx", None)
    if not statx or statx(_HERE, os.fsencode(path), _NO_FOLLOW, _BIRTH, answer):
        return 0
    seconds, nanoseconds = struct.unpack_from("qI", answer, _BIRTH_AT)
    return int(seconds * 10**9 + nanoseconds) if struct.unpack_from("I", answer)[0] & _BIRTH else 0


def project_marks(root: Path) -> dict[str, int]:
    marks = {"folder": birth(root)}
    if repository := Repository.at(root):
        with suppress(OSError):  # git writes this file once, and a backup keeps its time.
            marks["repository"] = (repository.common / "description").stat().st_mtime_ns
    return {name: mark for name, mark in marks.items() if mark}


def is_same_project(one: dict[str, int], other: dict[str, int]) -> bool:
    """The best mark that both have decides. With none, nothing speaks against it."""
    shared = (name for name in ("repository", "folder") if name in one and name in other)
    return next((one[name] == other[name] for name in shared), True)
