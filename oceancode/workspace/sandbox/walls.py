"""Divides a fence, on Linux, among mounts, Landlock and the runner's supervisor."""

import os
from pathlib import Path

from oceancode.workspace.generated import DEPENDENCY_FOLDERS
from oceancode.workspace.sandbox import bubblewrap
from oceancode.workspace.sandbox.fence import EVERYWHERE, Fence, path_of
from oceancode.workspace.sandbox.runner.orders import Orders
from oceancode.workspace.sandbox.support import Support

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
            str(fence.root),
            list(map(str, fence.writable)),
            list(fence.read_only),
            list(fence.hidden),
            list(map(str, fence.visible)),
            fence.closed,
            list(map(str, self.walled)),
            sorted(DEPENDENCY_FOLDERS),
            [str(each) for each in devices if not fence.root.is_relative_to(each)],
            landlock=0 if own_rights else support.landlock,
            private=self.has_mounts and fence.closed,
            supervised=support.supervised,
        )
        self._openings = [str(each) for each in openings]
        self._folders = [*{str(above) for path in self.walled for above in path.parents}]
        self._built_on = self._ground()

    def have_changed(self) -> bool:
        """Whether a file has come or gone beside a hidden one, where Landlock grants by name."""
        return self._ground() != self._built_on

    def may_leak(self) -> bool:
        """Whether such a change is more than an inconvenience."""
        return not self.orders.landlock or self._ground()[0] != self._built_on[0]

    def _ground(self) -> tuple[list[int], list[int]]:
        inodes = [_status(each, "st_ino") for each in self._openings]
        return inodes, [_status(each, "st_mtime_ns") for each in self._folders]


def _status(path: str, field: str) -> int:
    try:
        return int(getattr(os.stat(path), field))  # noqa: PTH116 (This runs for every command.)
    except OSError:
        return 0
