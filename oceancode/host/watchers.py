"""Hands events to the plugins that asked for them, without ever holding up or failing a run."""

from __future__ import annotations

import asyncio
import copy
from abc import abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from typing import Protocol

from oceancode.engine.services.session_context import SessionContext
from oceancode.engine.tasks import cancel, plugin_code, together
from oceancode.errors import PLUGIN_FAULTS, describe_fault
from oceancode.host.subscribers import EventQueue, Subscribers
from oceancode.plugin.specs import WatcherSpec
from oceancode.protocol.live import Event
from oceancode.targets import load

GRACE_SECONDS = 10
"""How long a closing session waits for its watchers, since the last event matters most."""


class Watcher(Protocol):
    """The class that a `WatcherSpec` names. It is made with a `SessionContext`.

    At the close it has 10 seconds to catch up, and then skips to the last `result`.
    """

    def __init__(self, ctx: SessionContext) -> None:
        """Override this to keep what the class needs of `ctx`."""
        super().__init__()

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
        self._feeds: list[_Feed] = []
        self.replace(specs, since)

    def replace(self, specs: Iterable[WatcherSpec], since: int | None = None) -> None:
        """Start these watchers. The earlier ones still get the events that have happened."""
        for feed in self._feeds:
            feed.events.close()
        self._feeds = [feed for feed in self._feeds if not feed.task.done()]
        for spec in specs:
            events = self._subscribers.subscribe_to(spec.types, since)
            self._feeds.append(_Feed(spec, self._ctx, events))

    async def close(self) -> None:
        self.replace(())
        await together(feed.finish() for feed in self._feeds)


class _Feed:
    """Hands one watcher its events, one at a time."""

    def __init__(self, spec: WatcherSpec, ctx: SessionContext, events: EventQueue) -> None:
        self._spec, self._ctx, self.events = spec, ctx, events
        self._watcher: Watcher | None = None
        self.task = asyncio.create_task(self._hand_over_all())

    async def finish(self) -> None:
        """Wait for the watcher to catch up. If it cannot, it still hears how the run ended."""
        if (await asyncio.wait([self.task], timeout=GRACE_SECONDS))[0]:
            return
        self._ctx.warn(f"{self._spec.id} did not finish within {GRACE_SECONDS} s")
        await cancel([self.task])
        if results := [event async for event in self.events if event["type"] == "result"]:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._hand_over(results[-1]), GRACE_SECONDS)

    async def _hand_over_all(self) -> None:
        async for event in self.events:
            await self._hand_over(event)

    async def _hand_over(self, event: Event) -> None:
        try:
            self._watcher = self._watcher or load(self._spec.target)(self._ctx)
            with plugin_code():
                await self._watcher.notice(copy.deepcopy(event))
        except PLUGIN_FAULTS as error:
            self._ctx.warn(f"{self._spec.id} failed: {describe_fault(error)}")
