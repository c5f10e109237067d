"""Remembers what was last seen at each path. Paths can be very many, so each is one string."""

import json
import os
from collections.abc import Container, Iterator
from dataclasses import field
from pathlib import Path

from oceancode.records import record
from oceancode.workspace.local.snapshots.applying import Version

UNSETTLED = 0
"""A file with this stamp is read again in every walk."""
_TICK, _COARSE_TICK = 20_000_000, 2_000_000_000


def stamp(status: os.stat_result) -> int:
    """Return a number that changes whenever the file does."""
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)) or 1


def settled_stamp(status: os.stat_result, now: int) -> int:
    """Return the file's stamp, or `UNSETTLED` if the file was written just now.

    Such a file could be written again before the disk's clock ticks, and keep the same stamp.
    """
    tick = _TICK if status.st_ctime_ns % 1_000_000 else _COARSE_TICK
    return stamp(status) if status.st_ctime_ns < now - tick else UNSETTLED


@record
class SeenFiles:
    folders: dict[str, dict[str, str]] = field(default_factory=lambda: {"": {}})
    """For each followed folder, maps the name of each entry to `STAMP MODE CONTENT`."""
    aside: dict[str, list[int]] = field(default_factory=dict)
    """The inode and birth time of each folder that is not followed, to recognise it if it moves."""
    unfollowed: list[str] = field(default_factory=list)
    """The unfollowed folders that may hold more than dependencies or build products."""
    unreadable: list[str] = field(default_factory=list)
    """The folders that were set aside because they could not be entered when first seen."""
    repositories: list[str] = field(default_factory=list)
    """The folders in which a `.git` has been seen."""

    @classmethod
    def load(cls, file: Path) -> "SeenFiles":
        return cls(**json.loads(file.read_bytes()))

    def encode(self) -> bytes:
        return json.dumps(vars(self)).encode()

    def get(self, path: str) -> Version | None:
        if not (line := self._line(path)):
            return None
        _, mode, content = line.split(" ")
        return Version(int(mode), content)

    def set(self, path: str, version: Version | None, at: int = UNSETTLED) -> None:
        folder, _, name = path.rpartition("/")
        if version:
            self.folders.setdefault(folder, {})[name] = f"{at} {version.mode} {version.content}"
        else:
            self.folders.get(folder, {}).pop(name, None)
        if version and version.is_folder:
            self.folders.setdefault(path, {})
        else:
            self.folders.pop(path, None)

    def has(self, path: str, at: int) -> bool:
        return self._line(path).startswith(f"{at} ")

    def adopt(self, path: str, at: int, earlier: "SeenFiles", intact: Container[str]) -> bool:
        """Reuse the file's entry in `earlier` if its stamp matches and its blob is `intact`."""
        line = earlier._line(path)
        if not (line.startswith(f"{at} ") and line[-40:] in intact):
            return False
        folder, _, name = path.rpartition("/")
        self.folders[folder][name] = line
        return True

    def at_and_below(self, path: str) -> Iterator[str]:
        """Yield `path` and every path below it, each folder before its contents."""
        paths = [path] if self._line(path) else []
        for each in paths:
            paths += (f"{each}/{name}" for name in self.folders.get(each, ()))
            yield each

    def content_ids(self) -> Iterator[str]:
        lines = (line for entries in self.folders.values() for line in entries.values())
        return filter(None, (line.rpartition(" ")[2] for line in lines))

    def _line(self, path: str) -> str:
        folder, _, name = path.rpartition("/")
        return entries.get(name, "") if (entries := self.folders.get(folder)) else ""
