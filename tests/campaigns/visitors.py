"""Clients that attach to a live session and leave it again, each in a manner of its own."""

import asyncio
import signal
import subprocess
import sys
from bisect import bisect_left
from collections import Counter
from contextlib import suppress
from itertools import cycle

from oceancode import CannotRun, attach

from .campaign import LONG

STAY = 8 if LONG else 0.5
"""The most seconds that a client stays, or that pass until the next one comes."""
STALL = 240 if LONG else 1
"""The most seconds that a client reads nothing. In the long campaign its queue overflows."""
QUERIES = ["overview", "agents", "spend", "context", "facts", "settings"]
READER = """
import asyncio, sys, oceancode
async def read():
    async with oceancode.attach(sys.argv[1]) as client:
        print(flush=True)
        async for _ in client.events():
            pass
asyncio.run(read())
"""


class Visitors:
    def __init__(self, session, chance):
        self._session, self._chance = session, chance
        self.counts, self._heard, self._failures = Counter(), [], []

    async def come_and_go(self, until):
        """Three clients visit at a time, and there are moments when nobody is attached."""
        lanes = [self._curious, self._slow], [self._stalled], [self._killed]
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._visit(manners)) for manners in lanes]
            while not until():
                await asyncio.sleep(0.1)
            for task in tasks:
                task.cancel()

    def check(self, offsets):
        """However slow it was, each client got the stored events in order, and without a gap."""
        assert not self._failures
        assert len(self.counts) == 4 or not LONG
        assert any(heard for _, heard in self._heard)
        for start, heard in self._heard:
            first = bisect_left(offsets, start)
            assert heard == offsets[first : first + len(heard)]

    async def _visit(self, manners):
        for manner in cycle(manners):
            try:
                await manner()
            except CannotRun as error:
                self._failures.append(str(error))
            self.counts[manner.__name__.strip("_")] += 1
            await self._linger(STAY)

    async def _curious(self):
        async with attach(self._session) as client:
            await client.query(self._chance.choice(QUERIES))
            await self._read(client)

    async def _slow(self):
        async with attach(self._session) as client:
            await self._read(client, pause=0.1)

    async def _stalled(self):
        async with attach(self._session) as client:
            await self._linger(STALL)
            await self._read(client)
        await self._linger(STALL / 4)

    async def _killed(self):
        command = [sys.executable, "-P", "-c", READER, self._session]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as reader:
            try:
                if not await asyncio.to_thread(reader.stdout.readline):
                    raise CannotRun("a client in a process of its own could not attach")
                await self._linger(STAY)
                if self._chance.random() < 0.5:  # It then dies with events unread.
                    reader.send_signal(signal.SIGSTOP)
                    await self._linger(STAY)
            finally:
                reader.kill()

    async def _read(self, client, pause=0):
        self._heard.append((client.offset, heard := []))
        with suppress(TimeoutError):
            async with asyncio.timeout(self._chance.uniform(0, STAY)):
                async for event in client.events():
                    if event.get("at", -1) >= client.offset:
                        heard.append(event["at"])
                    await asyncio.sleep(pause)

    async def _linger(self, most):
        await asyncio.sleep(self._chance.uniform(0, most))
