"""Reaches the paths beneath a folder by descriptors, so that no link can lead out of it."""

import errno
import os
import shutil
import stat
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_AS_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_NOT_A_FOLDER = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


@contextmanager
def folder_of(root: Path, path: str, *, makes: bool = False) -> Iterator[tuple[int, str]]:
    """Open the folder that holds a path, and yield it with the path's last name."""
    *above, name = names = path.split("/")
    if any(each in ("", ".", "..") or "\0" in each or is_git(each) for each in names):
        raise OSError(errno.EINVAL, "that is not a path in the copy")
    folder = os.open(root, _AS_FOLDER)
    try:
        for each in above:
            if makes:
                make_folder(folder, each)
            outer, folder = folder, os.open(each, _AS_FOLDER, dir_fd=folder)
            os.close(outer)
        yield folder, name
    finally:
        os.close(folder)


def is_git(name: str) -> bool:
    """A Mac's disk ignores case, and may ignore invisible characters."""
    shown = name if name.isascii() else (c for c in name if unicodedata.category(c) != "Cf")
    return "".join(shown).lower() == ".git"


@contextmanager
def unless_gone() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NOT_A_FOLDER:
            raise


@contextmanager
def writable(folder: int) -> Iterator[None]:
    """A command may have made a folder read-only, which does not keep its files from edits."""
    mode = stat.S_IMODE(os.fstat(folder).st_mode)
    if not mode & stat.S_IWUSR:
        os.fchmod(folder, mode | stat.S_IWUSR)
    try:
        yield
    finally:
        if not mode & stat.S_IWUSR:
            os.fchmod(folder, mode)


def make_folder(folder: int, name: str) -> None:
    with suppress(FileNotFoundError):
        if stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
            return
        os.unlink(name, dir_fd=folder)
    os.mkdir(name, dir_fd=folder)


def remove(folder: int, name: str) -> None:
    if stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
        shutil.rmtree(name, dir_fd=folder)
    else:
        os.unlink(name, dir_fd=folder)
