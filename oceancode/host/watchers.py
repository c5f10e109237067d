"""Hands events to the plugins that asked for them, without ever holding up or failing a run."""

from __future__ import annotations

import asyncio
import copy
from abc import abstractmethod
from collections.abc import Iterable
from typing import Protocol

from oceancode.engine.services.session_context import SessionContext
from oceancode.engine.tasks import cancel
from oceancode.errors import PLUGIN_FAULTS, describe_fault
from oceancode.host.subscribers import Subscribers, Subscription
from oceancode.plugin.specs import WatcherSpec
from oceancode.protocol.live import Event
from oceancode.targets import load

GRACE_SECONDS = 10
"""How long a closing session waits for its watchers, since the last event matters most."""


class Watcher(Protocol):
    """The class that a `WatcherSpec` names. It is made with a `SessionContext`."""

    @abstractmethod
    async def notice(self, event: Event) -> None:
        """Take one event. The next event waits until this returns, so they come in order."""


class Watchers:
    def __init__(
        self,
        subscribers: Subscribers,
        ctx: SessionContext,
        specs: Iterable[WatcherSpec],
        since: int,
    ) -> None:
        self._subscribers, self._ctx = subscribers, ctx
        self._feeding: dict[asyncio.Task[None], Subscription] = {}
        self.replace(specs, since)

    def replace(self, specs: Iterable[WatcherSpec], since: int | None = None) -> None:
        """Start these watchers. The earlier ones still get the events that have happened."""
        for events in self._feeding.values():
            events.close()
        for spec in specs:
            events = self._subscribers.subscribe_to(spec.types, since)
            task = asyncio.create_task(self._feed(spec, events), name=spec.id)
            self._feeding[task] = events
            task.add_done_callback(self._feeding.pop)

    async def close(self) -> None:
        self.replace(())
        if self._feeding:
            _, late = await asyncio.wait(self._feeding, timeout=GRACE_SECONDS)
            for task in late:
                self._ctx.warn(f"{task.get_name()} did not finish within {GRACE_SECONDS} s")
            await cancel(late)

    async def _feed(self, spec: WatcherSpec, events: Subscription) -> None:
        watcher: Watcher | None = None
        async for event in events:
            try:
                watcher = watcher or load(spec.target)(self._ctx)
                await watcher.notice(copy.deepcopy(event))
            except PLUGIN_FAULTS as error:
                self._ctx.warn(f"{spec.id} failed: {describe_fault(error)}")
