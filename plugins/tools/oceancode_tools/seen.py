"""Remembers what an agent last saw of each file, so that it cannot overwrite what it has not."""

import hashlib
from pathlib import Path

from oceancode import ToolContext

LARGEST_HELD = 32_000_000
"""A larger file is read in parts, and so is never seen whole."""


class Seen:
    def __init__(self, ctx: ToolContext) -> None:
        self._digests: dict[Path, bytes | None] = ctx.memory.setdefault("tools.seen", {})

    def remember(self, path: Path, content: bytes | None) -> None:
        """Note a file's content. None stands for a file that is too large to hold."""
        self._digests[path] = None if content is None else _digest(content)

    def has_changed(self, path: Path, content: bytes) -> bool:
        """Compare by content: a touch is no change, and time stamps can miss a quick one."""
        return path in self._digests and self._digests[path] != _digest(content)


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
