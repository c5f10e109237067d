"""A working tree as it is now and as it was at the start, read without following links."""

import os
import posixpath
import stat
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path

_LARGEST_TEXT = 1_000_000


class Tree:
    def __init__(
        self, root: Path, before: Mapping[str, bytes | None], names: Collection[str]
    ) -> None:
        self._root, self.before = root, before
        self.names = frozenset(names)
        self.start_names = self.names.difference(before).union(
            path for path, content in before.items() if content is not None
        )

    def now(self, path: str, most: int | None = None) -> bytes | None:
        """A file's content or a link's target. None for anything else, or if over `most` bytes."""
        *folders, name = parts = path.split("/")
        if ".." in parts:
            return None
        handles = []
        try:
            handles.append(os.open(self._root, os.O_RDONLY | os.O_DIRECTORY))
            for folder in folders:
                flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
                handles.append(os.open(folder, flags, dir_fd=handles[-1]))
            return _read(name, handles[-1], most)
        except (OSError, ValueError):
            return None
        finally:
            for handle in handles:
                os.close(handle)

    def text_now(self, path: str) -> str:
        """The text of a file, which is empty if the file is absent, big or binary."""
        return _small_text(self.now(path, _LARGEST_TEXT))

    def text_at_start(self, path: str) -> str:
        if path in self.before:
            return _small_text(self.before[path])
        return self.text_now(path) if path in self.start_names else ""

    def is_new(self, path: str) -> bool:
        return path not in self.start_names

    def started_in(self, folder: str) -> list[str]:
        """The files that were anywhere below `folder` at the start."""
        return self._start_folders.get(folder, [])

    @cached_property
    def _start_folders(self) -> dict[str, list[str]]:
        folders = defaultdict(list)
        for path in self.start_names:
            for folder in folders_of(path):
                folders[folder].append(path)
        return folders


def folders_of(path: str) -> Iterator[str]:
    """Each folder that holds `path`, from the nearest to the top, which is the empty string."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def join(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def as_text(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _small_text(content: bytes | None) -> str:
    if content is None or len(content) > _LARGEST_TEXT or b"\0" in content[:8000]:
        return ""
    return as_text(content)


def _read(name: str, folder: int, most: int | None) -> bytes | None:
    facts = os.stat(name, dir_fd=folder, follow_symlinks=False)
    if stat.S_ISLNK(facts.st_mode):
        return os.fsencode(os.readlink(name, dir_fd=folder))
    if not stat.S_ISREG(facts.st_mode) or (most is not None and facts.st_size > most):
        return None
    # The file may have become a link or a pipe since it was looked at.
    handle = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    with os.fdopen(handle, "rb") as file:
        return file.read()
