"""A seat runs one worker at a time. These are the seats on this machine."""

import os
import resource
import signal
from contextlib import suppress
from typing import Protocol

from oceancode import Json
from oceancode_batch.line import Line
from oceancode_batch.nursery import Nursery
from oceancode_batch.scratch import sweep

_OPEN_FILES = 10_240
_CPU_FOR_A_START = 0.1


class Lost(Exception):
    """The worker, or its whole seat, has gone or does not answer."""


class Seat(Protocol):
    """Each method but `close` may raise `Lost`."""

    node: str

    async def start(self, job: Json) -> None: ...
    def send(self, message: Json) -> None: ...
    async def receive(self) -> list[Json]: ...
    async def end(self, *, by_force: bool) -> None: ...
    def close(self) -> None: ...


class Seats(Protocol):
    usual_jobs: int
    between_starts: float
    """Seconds. Jobs that began at the same instant would queue for the CPU at each step."""

    async def new_seat(self) -> Seat:
        """Wait for a seat to be free."""

    def close(self) -> None: ...


class LocalSeat:
    node = ""

    def __init__(self, nursery: Nursery) -> None:
        self._nursery, self._pid = nursery, 0
        self._line: Line | None = None

    async def start(self, job: Json) -> None:
        self._line, self._pid = await self._nursery.new_worker(), 0
        self._line.send(job)

    def send(self, message: Json) -> None:
        if self._line:
            self._line.send(message)

    async def receive(self) -> list[Json]:
        if not (self._line and (message := await self._line.receive())):
            self._pid = 0  # It has exited, so another process may get its id.
            raise Lost("its process ended")
        self._pid = message.get("alive", self._pid)
        return [message]

    async def end(self, *, by_force: bool) -> None:
        if by_force and self._pid:
            with suppress(OSError):
                os.kill(self._pid, signal.SIGKILL)
        self.close()

    def close(self) -> None:
        if self._line:
            self._line.drop()
        self._line, self._pid = None, 0


class LocalSeats:
    usual_jobs = 4
    between_starts = _CPU_FOR_A_START / (os.cpu_count() or 1)

    def __init__(self) -> None:
        _allow_more_open_files()
        self._nursery = Nursery()
        sweep()

    async def new_seat(self) -> LocalSeat:
        return LocalSeat(self._nursery)

    def close(self) -> None:
        self._nursery.close()
        sweep()


def _allow_more_open_files() -> None:
    """Each seat takes one, and macOS starts a shell with only 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        with suppress(OSError, ValueError):
            wanted = _OPEN_FILES if hard < 0 else min(hard, _OPEN_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
