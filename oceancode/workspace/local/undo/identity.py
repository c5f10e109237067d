"""Tells a folder apart from a later one that has the same path, and maybe the same inode."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from oceancode.workspace.local.git import Repository
from oceancode.workspace.local.snapshots.applying import Version
from oceancode.workspace.local.undo.journal import Changes

_HERE, _NO_FOLLOW, _BIRTH = -100, 0x100, 0x800
_CLOCK_LAG = 0.02
_BIRTH_OFFSET = 80
"""The offset of `stx_btime` in a `struct statx`."""


def birth_time(path: Path) -> int:
    """Return when `path` was created, in nanoseconds, or 0 if the file system does not say."""
    if sys.platform == "darwin":
        return int(path.lstat().st_birthtime * 1e9)
    import ctypes
    import struct

    answer = ctypes.create_string_buffer(256)
    statx = getattr(ctypes.CDLL(None), "statx", None)
    if not statx or statx(_HERE, os.fsencode(path), _NO_FOLLOW, _BIRTH, answer):
        return 0
    seconds, nanoseconds = struct.unpack_from("qI", answer, _BIRTH_OFFSET)
    return int(seconds * 10**9 + nanoseconds) if struct.unpack_from("I", answer)[0] & _BIRTH else 0


def project_marks(root: Path) -> dict[str, int]:
    marks = {"folder": birth_time(root)}
    if repository := Repository.at(root):
        marks["git folder"] = birth_time(repository.folder)
        is_worktree = repository.folder != repository.common
        file = repository.folder / ("commondir" if is_worktree else "description")
        with suppress(OSError):  # git writes this file once, and a backup keeps its time.
            marks["repository"] = file.stat().st_mtime_ns
    return {name: mark for name, mark in marks.items() if mark}


def is_same_project(one: dict[str, int], other: dict[str, int]) -> bool:
    """Return whether two results of `project_marks` describe the same project.

    The repository's marks decide if both have them, and otherwise the folder's mark does. With no
    mark in common, the project is assumed to be the same.
    """
    shared = one.keys() & other.keys()
    deciding = shared - {"folder"} or shared
    return not deciding or any(one[name] == other[name] for name in deciding)


def moved_in(root: Path, changes: Changes, since: float) -> set[str]:
    """Return the new files that existed before `since`, but at no path that `changes` covers."""
    known = {content_without_path(old) for old, _ in changes.values() if old}
    moment, found = int((since - _CLOCK_LAG) * 1e9), set()
    for path, (old, new) in changes.items():
        if not old and new and not new.is_folder and content_without_path(new) not in known:
            with suppress(OSError):
                status = (root / path).lstat()
                is_old = status.st_mtime_ns < moment and 0 < birth_time(root / path) < moment
                if is_old and status.st_nlink == 1:
                    found.add(path)
    return found


def content_without_path(version: Version) -> str:
    """Return a version's content id without the hash of its path, which ends a bulky file's id."""
    return version.content.rpartition("_")[0] or version.content
