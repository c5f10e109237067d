"""Keeps to one writer per copy. A writer may lend its copy to an agent below it."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Protocol

from oceancode.engine.services.dock import Dock


class Writer(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def parent(self) -> Writer | None: ...


class Writers:
    def __init__(self, dock: Dock) -> None:
        self._dock = dock
        self._holders: dict[Path, list[Writer]] = {}
        """For each tree's root, its writer last, after the agents that lent the tree to it."""
        self._changed = asyncio.Event()

    def holder(self, root: Path) -> Writer | None:
        chain = self._holders.get(root)
        return chain[-1] if chain else None

    @asynccontextmanager
    async def holding(self, writer: Writer, root: Path) -> AsyncIterator[None]:
        while (holder := self.holder(root)) and not _is_below(writer, holder):
            self._dock.agent(writer.id, f"waiting ({holder.label} is writing)", "waiting")
            await self._changed.wait()
        chain = self._holders.setdefault(root, [])
        chain.append(writer)
        try:
            yield
        finally:
            chain.remove(writer)
            if not chain:
                del self._holders[root]
            self._changed.set()
            self._changed = asyncio.Event()


def _is_below(writer: Writer, other: Writer) -> bool:
    return writer.parent is not None and (writer.parent is other or _is_below(writer.parent, other))
