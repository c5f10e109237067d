"""A clock on which long waits take no time."""

import asyncio
import heapq
from itertools import count
from typing import Any

from oceancode.clock import Clock


class FastClock(Clock):
    """A clock that moves only on `advance`, and on sleeps of up to `skip` seconds.

    With `skip=60`, for example, every retry's wait is skipped, while a cache's expiry still waits
    for `advance`.
    """

    def __init__(self, start: float = 1_800_000_000, *, skip: float = 0) -> None:
        self._now, self._skip = start, skip
        self._sleepers: list[tuple[float, int, asyncio.Future[None]]] = []
        self._order = count()

    def now(self) -> float:
        return self._now

    async def sleep(self, seconds: float) -> None:
        if seconds <= self._skip:
            await self.advance(seconds, settle=0)
            return
        await self._alarm(seconds)

    async def finishes(self, work: asyncio.Future[Any], seconds: float) -> bool:
        """Wait for `work`. The timeout is never skipped, since the work takes real time."""
        alarm = self._alarm(seconds)
        try:
            await asyncio.wait([work, alarm], return_when=asyncio.FIRST_COMPLETED)
        finally:
            alarm.cancel()
        return work.done()

    async def advance(self, seconds: float, *, settle: float = 0.002) -> None:
        """Move time forward, giving each sleeper that wakes `settle` real seconds to run."""
        end = self._now + seconds
        await asyncio.sleep(settle)
        while self._sleepers and self._sleepers[0][0] <= end:
            due, _, alarm = heapq.heappop(self._sleepers)
            if not alarm.done():
                self._now = max(self._now, due)
                alarm.set_result(None)
                await asyncio.sleep(settle)
        self._now = max(self._now, end)

    def _alarm(self, seconds: float) -> asyncio.Future[None]:
        alarm = asyncio.get_running_loop().create_future()
        heapq.heappush(self._sleepers, (self._now + seconds, next(self._order), alarm))
        return alarm
