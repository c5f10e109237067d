"""Tells a folder from another that has since been given its path, and maybe its inode."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from oceancode.workspace.local.git import Repository
from oceancode.workspace.local.snapshots.applying import Version
from oceancode.workspace.local.undo.journal import Changes

_HERE, _NO_FOLLOW, _BIRTH = -100, 0x100, 0x800
_CLOCK_LAG = 0.02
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
        marks["git folder"] = birth(repository.folder)
        is_worktree = repository.folder != repository.common
        file = repository.folder / ("commondir" if is_worktree else "description")
        with suppress(OSError):  # git writes it once, and a backup keeps its time.
            marks["repository"] = file.stat().st_mtime_ns
    return {name: mark for name, mark in marks.items() if mark}


def is_same_project(one: dict[str, int], other: dict[str, int]) -> bool:
    """Its repository tells if both have one, else its folder. With no mark, it is taken to be."""
    shared = one.keys() & other.keys()
    telling = shared - {"folder"} or shared
    return not telling or any(one[name] == other[name] for name in telling)


def moved_in(root: Path, changes: Changes, since: float) -> set[str]:
    """The new files that were there before `since`, but in no place that `changes` tells of."""
    known = {_wherever(old) for old, _ in changes.values() if old}
    moment, found = int((since - _CLOCK_LAG) * 1e9), set()
    for path, (old, new) in changes.items():
        if not old and new and not new.is_folder and _wherever(new) not in known:
            with suppress(OSError):
                status = (root / path).lstat()
                is_old = status.st_mtime_ns < moment and 0 < birth(root / path) < moment
                if is_old and status.st_nlink == 1:
                    found.add(path)
    return found


def _wherever(version: Version) -> str:
    """A bulky file's name ends with its place."""
    return version.content.rpartition("_")[0] or version.content
