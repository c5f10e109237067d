"""Wraps time in an object, so that tests can cover a 40-hour wait in milliseconds."""

import asyncio
import time
from typing import Any


class Clock:
    def now(self) -> float:
        """Return the seconds since the epoch."""
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def sleep_until(self, moment: float, nap: float) -> None:
        """Sleep in short naps, because a sleeping laptop stops a timer but not the clock."""
        while (left := moment - self.now()) > 0:
            await self.sleep(min(left, nap))

    async def finishes(self, work: asyncio.Future[Any], seconds: float) -> bool:
        """Wait up to `seconds` for `work`, and return whether it finished.

        It is never cancelled.
        """
        timer = asyncio.ensure_future(self.sleep(seconds))
        try:
            await asyncio.wait([work, timer], return_when=asyncio.FIRST_COMPLETED)
        finally:
            timer.cancel()
        return work.done()
