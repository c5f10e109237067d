"""Decides when the machine is kept awake.

A pause or a card does not let it sleep, since it could then neither resume nor take an answer.
"""

import asyncio

from oceancode import Event, SessionContext, Watcher

DELAY_SECONDS = 0.8
"""A run that ends sooner than this starts no program."""


class KeepAwake(Watcher):
    def __init__(self, ctx: SessionContext) -> None:
        self._ctx = ctx
        self._holding: asyncio.Task[None] | None = None

    async def notice(self, event: Event) -> None:
        # The present counts, not the event, so that the hold has no gap before a queued run.
        if self._ctx.running and self._ctx.project.settings.away.keep_awake:
            self._holding = self._holding or self._ctx.start_task(self._hold())
        elif holding := self._holding:
            self._holding = None
            holding.cancel()
            await asyncio.wait([holding])

    async def _hold(self) -> None:
        await asyncio.sleep(DELAY_SECONDS)
        from oceancode_awake import inhibitors

        await inhibitors.hold(self._ctx)
