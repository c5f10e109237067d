"""What sub-agents must wait their turn for: a slot to work in, and a copy to write in."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from oceancode.workspace.place import Place

if TYPE_CHECKING:
    from oceancode.engine.agent.agent import Agent
    from oceancode.engine.services.dock import Dock


class Slots:
    """An agent gives up its slot whenever it waits for others, so nesting cannot deadlock."""

    def __init__(self, dock: Dock) -> None:
        self.limit: int | None = None
        self._dock = dock
        self._holders: set[str] = set()
        self._waiting: dict[str, asyncio.Event] = {}

    async def hold(self, agent: Agent) -> None:
        """Returns at once for the lead, and for an agent that has a slot."""
        if agent.parent is None or agent.id in self._holders:
            return
        admitted = self._waiting.setdefault(agent.id, asyncio.Event())
        self._admit()
        if not admitted.is_set():
            self._dock.agent(
                agent.id, f"waiting ({len(self._holders)}/{self.limit} running)", "waiting"
            )
            await admitted.wait()

    def release(self, agent: Agent) -> None:
        self._holders.discard(agent.id)
        self._admit()

    def leave(self, agent: Agent) -> None:
        """It has ended, perhaps while it waited."""
        self._waiting.pop(agent.id, None)
        self.release(agent)

    def _admit(self) -> None:
        while self._waiting and (self.limit is None or len(self._holders) < self.limit):
            first = next(iter(self._waiting))
            self._holders.add(first)
            self._waiting.pop(first).set()


class Writers:
    """One writer per copy. A holder lends its copy to an agent below it, and may not write then."""

    def __init__(self, dock: Dock) -> None:
        self._dock = dock
        self._lent: dict[Path, list[Agent]] = {}
        self._changed = asyncio.Event()

    def holder(self, place: Place) -> Agent | None:
        chain = self._lent.get(place.root)
        return chain[-1] if chain else None

    @asynccontextmanager
    async def holding(self, agent: Agent, place: Place | None = None) -> AsyncIterator[None]:
        place = place or agent.place
        while (holder := self.holder(place)) and not _is_below(agent, holder):
            self._dock.agent(agent.id, f"waiting ({holder.label} is writing)", "waiting")
            await self._changed.wait()
        chain = self._lent.setdefault(place.root, [])
        chain.append(agent)
        try:
            yield
        finally:
            chain.remove(agent)
            if not chain:
                del self._lent[place.root]
            self._changed.set()
            self._changed = asyncio.Event()


def _is_below(agent: Agent, other: Agent) -> bool:
    return agent.parent is not None and (agent.parent is other or _is_below(agent.parent, other))
