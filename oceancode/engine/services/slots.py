"""Limits how many sub-agents work at once."""

from __future__ import annotations

import asyncio

from oceancode.engine.services.dock import Dock
from oceancode.protocol.events import LEAD


class Slots:
    """An agent gives up its slot whenever it waits for others, so nesting cannot deadlock."""

    def __init__(self, dock: Dock, limit: int | None) -> None:
        self._dock, self._limit = dock, limit
        self._holders: set[str] = set()
        self._waiting: dict[str, asyncio.Event] = {}

    async def hold(self, agent: str) -> None:
        """Wait for a slot. The lead needs none, and an agent that has one keeps it."""
        if agent == LEAD or agent in self._holders:
            return
        admitted = self._waiting.setdefault(agent, asyncio.Event())
        self._admit()
        if not admitted.is_set():
            running = f"{len(self._holders)}/{self._limit} running"
            self._dock.agent(agent, f"waiting ({running})", "waiting")
            await admitted.wait()

    def release(self, agent: str) -> None:
        self._holders.discard(agent)
        self._admit()

    def leave(self, agent: str) -> None:
        """Forget an agent that has ended, perhaps while it waited for a slot."""
        self._waiting.pop(agent, None)
        self.release(agent)

    def _admit(self) -> None:
        while self._waiting and (self._limit is None or len(self._holders) < self._limit):
            first = next(iter(self._waiting))
            self._holders.add(first)
            self._waiting.pop(first).set()
