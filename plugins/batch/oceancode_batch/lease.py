"""The worker's end of its line. Its right to work lasts only while the driver renews it."""

import asyncio
import os
import signal
from collections.abc import Callable

from oceancode import Json
from oceancode_batch.line import Line

GRACE = 20
"""The seconds that a worker has to end in good order, before the kernel ends it."""
LAPSED = "lease"


class Lease:
    def __init__(self, line: Line, seconds: float) -> None:
        self._line, self._seconds = line, seconds
        self.stopped = ""
        """Why the job must stop: `lease`, or the reason that the driver gave."""
        self.on_stop: Callable[[], object] = lambda: None
        self.on_share: Callable[[float], object] = lambda _: None
        self._renew()

    def tell(self, message: Json) -> None:
        self._line.send(message)

    async def listen(self) -> None:
        while True:
            try:
                message = await asyncio.wait_for(self._line.receive(), self._seconds)
            except TimeoutError:
                message = None
            if message is None:
                signal.setitimer(signal.ITIMER_REAL, GRACE)
                return self.stop(LAPSED)
            if not self.stopped:
                self._renew()
            if "stop" in message:
                self.stop(message["stop"])
            elif "share" in message:
                self.on_share(message["share"])
            else:
                self.tell({"alive": os.getpid()})

    def stop(self, reason: str) -> None:
        if not self.stopped:
            self.stopped = reason
            signal.setitimer(signal.ITIMER_REAL, GRACE)
            self.on_stop()

    def _renew(self) -> None:
        # Nothing handles this signal, so it ends even a worker that is stuck. Its commands follow.
        signal.setitimer(signal.ITIMER_REAL, self._seconds + GRACE)
