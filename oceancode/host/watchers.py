"""Hands events to the plugins that asked for them, without ever holding up or failing a run."""

from __future__ import annotations

import asyncio
import copy
from collections.abc import Iterable
from typing import Any

from oceancode.engine.services.session_context import SessionContext
from oceancode.engine.tasks import cancel
from oceancode.errors import PLUGIN_FAULTS, describe
from oceancode.plugin.specs import WatcherSpec, load
from oceancode.protocol.live import Event

GRACE_SECONDS = 10
"""How long a closing session waits for them: the last event is the one that matters most."""
_MOST_PENDING = 1000


class Watchers:
    def __init__(self, specs: Iterable[WatcherSpec], ctx: SessionContext) -> None:
        self._ctx = ctx
        self._pending: set[asyncio.Task[None]] = set()
        self.replace(specs)

    def replace(self, specs: Iterable[WatcherSpec]) -> None:
        self._specs = list(specs)
        self._instances: dict[str, Any] = {}

    def follow(self, event: Event) -> None:
        for spec in self._specs:
            if event["type"] in spec.types and len(self._pending) < _MOST_PENDING:
                task = asyncio.create_task(self._notice(spec, copy.deepcopy(event)), name=spec.id)
                self._pending.add(task)
                task.add_done_callback(self._pending.discard)

    async def close(self) -> None:
        self._specs = []
        if self._pending:
            _, late = await asyncio.wait(self._pending, timeout=GRACE_SECONDS)
            for task in late:
                self._ctx.warn(f"{task.get_name()} did not finish within {GRACE_SECONDS} s")
            await cancel(late)

    async def _notice(self, spec: WatcherSpec, event: Event) -> None:
        try:
            if spec.id not in self._instances:
                self._instances[spec.id] = load(spec.target)(self._ctx)
            await self._instances[spec.id].notice(event)
        except PLUGIN_FAULTS as error:
            self._ctx.warn(f"{spec.id} failed: {describe(error)}")
