"""Remembers what an agent last saw of each file, so that it cannot overwrite what it has not."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from oceancode import ToolContext, ToolError
from oceancode_tools import lines

LARGEST_HELD = 32_000_000
"""A larger file is read in parts, and so is never seen whole."""

_LARGEST_FOLLOWED = 1_000_000
_MOST_TARGETS = 20
_TARGET = re.compile(r"""(?:>|\btee (?:-a )?) *["']?([\w./-]{1,200})""")


class Seen:
    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx
        self._digests: dict[Path, bytes | None] = ctx.cache.setdefault("tools.seen", {})

    def remember(self, path: Path, content: bytes | None) -> None:
        """Note a file's content. None stands for a file that is too large to hold."""
        self._digests[path] = None if content is None else _digest(content)

    def has_changed(self, path: Path, content: bytes) -> bool:
        """Compare by content: a touch is no change, and time stamps can miss a quick one."""
        return path in self._digests and self._digests[path] != _digest(content)

    def is_unread(self, path: Path, content: bytes) -> bool:
        return path not in self._digests and bool(content.removeprefix(lines.BOM.encode()).strip())

    async def look_back(self, name: str) -> None:
        """Count a file as read if a command showed it, or a read did before the session resumed."""
        path = self._ctx.workspace.resolve(name)
        if path not in self._digests and (content := await self._content(name)):
            shown = lines.as_shown(lines.decode(content)).removeprefix(lines.BOM)
            if await self._ctx.has_seen(shown):
                self.remember(path, content)

    async def targets(self, command: str) -> list[str]:
        """Before a command, name the files that it redirects into and that hold nothing yet."""
        names = list(dict.fromkeys(_TARGET.findall(command)))[:_MOST_TARGETS]
        return [name for name in names if await self._size(name) == 0]

    async def made(self, targets: list[str]) -> None:
        """After the command, count those files as the agent's own work."""
        for name in targets:
            if content := await self._content(name):
                self.remember(self._ctx.workspace.resolve(name), content)

    async def _content(self, name: str) -> bytes | None:
        """Read a small file, if that needs no card."""
        size, workspace = await self._size(name), self._ctx.workspace
        with suppress(ToolError):
            if size and size <= _LARGEST_FOLLOWED and workspace.may_read(name):
                return await workspace.read(name)
        return None

    async def _size(self, name: str) -> int | None:
        with suppress(ToolError):
            if (file := await self._ctx.workspace.stat(name)).kind in ("file", "missing"):
                return file.size
        return None


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
