"""Ends a call that shows no sign of life, so that no run hangs on a plugin's tool."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from oceancode.clock import Clock
from oceancode.errors import ToolError
from oceancode.text import format_duration

STUCK_SECONDS = 3600
_LOOK_SECONDS = 300
_QUICK_SECONDS = 0.2
"""Most calls are over by then, and so cost no task."""


class Stuck(ToolError):
    pass


@asynccontextmanager
async def ended_if_stuck(clock: Clock, sign: Callable[[], object]) -> AsyncIterator[None]:
    """Raise `Stuck` once `sign()` has stayed the same for an hour. None is a wait with a cause."""
    loop, tasks = asyncio.get_running_loop(), list[asyncio.Task[None]]()

    async def watch() -> None:
        # The looks are counted and not the time, so that a laptop's sleep ends nothing.
        last, looks = sign(), 0
        while looks * _LOOK_SECONDS < STUCK_SECONDS:
            await clock.finishes(asyncio.Future(), _LOOK_SECONDS)
            before, last = last, sign()
            looks = 0 if last is None or last != before else looks + 1
        limit.reschedule(loop.time())

    timer = loop.call_later(_QUICK_SECONDS, lambda: tasks.append(loop.create_task(watch())))
    try:
        async with asyncio.timeout(None) as limit:
            yield
    except TimeoutError:
        if not limit.expired():
            raise
        raise Stuck(f"showed no sign of life for {format_duration(STUCK_SECONDS)}") from None
    finally:
        timer.cancel()
        for task in tasks:
            task.cancel()
