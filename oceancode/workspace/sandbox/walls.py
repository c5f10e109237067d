"""Divides a fence, on Linux, among mounts, Landlock and the runner's supervisor."""

import os
from collections.abc import Iterable
from pathlib import Path

from oceancode.workspace.generated import GENERATED_FOLDERS
from oceancode.workspace.place import Support
from oceancode.workspace.sandbox import bubblewrap
from oceancode.workspace.sandbox.fence import EVERYWHERE, Fence, path_of
from oceancode.workspace.sandbox.runner.orders import Orders

# git needs /dev/null; test runners need terminals and, for multiprocessing, shared memory.
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")


class Walls:
    def __init__(self, fence: Fence, support: Support) -> None:
        # With the user's own rights, a user namespace would upset programs such as ssh.
        own_rights = EVERYWHERE in fence.writable
        self.has_mounts = support.mechanism == "bubblewrap" and not (
            own_rights and support.supervised
        )
        openings = (*fence.writable, *fence.visible)
        self.walled = [
            path
            for path in filter(None, map(path_of, fence.hidden))
            if not any(map(path.is_relative_to, openings))
        ]
        devices = [*(Path("/dev", name) for name in _DEVICES), *bubblewrap.accelerators()]
        self.orders = Orders(
            root=str(fence.root),
            writable=list(map(str, fence.writable)),
            read_only=list(fence.read_only),
            hidden=list(fence.hidden),
            visible=list(map(str, fence.visible)),
            closed=fence.closed,
            walled=list(map(str, self.walled)),
            generated_folders=sorted(GENERATED_FOLDERS),
            devices=[str(each) for each in devices if not fence.root.is_relative_to(each)],
            landlock=0 if own_rights else support.landlock,
            private=self.has_mounts and fence.closed,
            supervised=support.supervised,
        )
        # Mounts and Landlock hold on to the files that were there, and not to their names.
        gits_own = (Path.home() / name for name in (".gitconfig", ".config/git/config"))
        self._vital = _Watch([*openings, *gits_own], "st_ino")
        self._beside_hidden = _Watch(
            {up for path in self.walled for up in path.parents}, "st_mtime_ns"
        )

    def are_wrong(self) -> bool:
        """Whether a credential may have come into view, or a file that all need gone from it."""
        return self._vital.has_changed() or (not self.orders.landlock and self.are_dated())

    def are_dated(self) -> bool:
        """Whether a file has come or gone beside a hidden one. Landlock hides such a file too."""
        return self._beside_hidden.has_changed()


class _Watch:
    def __init__(self, paths: Iterable[Path], field: str) -> None:
        self._field = field
        self._seen = {str(path): _status(str(path), field) for path in paths}

    def has_changed(self) -> bool:
        return any(_status(path, self._field) != seen for path, seen in self._seen.items())


def _status(path: str, field: str) -> int:
    try:
        return int(getattr(os.stat(path), field))  # noqa: PTH116 (This runs for every command.)
    except OSError:
        return 0
