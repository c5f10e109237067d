"""Keeps `--jobs` seats at work until no task is waiting, and retries what a lost seat was doing."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

from oceancode import CannotRun
from oceancode_batch.board import Board
from oceancode_batch.dispatch import OUT_OF_MONEY, Dispatcher
from oceancode_batch.folder import Folder
from oceancode_batch.purse import Purse
from oceancode_batch.seats import Lost, Seat, Seats
from oceancode_batch.sources import Sources
from oceancode_batch.task_work import Left, TaskWork
from oceancode_batch.tasks import Entry, Tasks
from oceancode_batch.trials import Trials

TRIES = 3
_PATIENCE = 60
_CONCLUSION = 0


class _Unit(NamedTuple):
    entry: Entry
    number: int
    """The attempt's number, or `_CONCLUSION`."""
    losses: int = 0


class Driver:
    def __init__(
        self,
        tasks: Tasks,
        folder: Folder,
        sources: Sources,
        purse: Purse,
        dispatcher: Dispatcher,
        trials: Trials,
        work: TaskWork,
        board: Board,
        on_left: Callable[[Entry, Left], None],
    ) -> None:
        self._tasks, self._folder, self._sources, self._purse = tasks, folder, sources, purse
        self._dispatcher, self._trials, self._work, self._board = dispatcher, trials, work, board
        self._on_left = on_left
        self._queue = deque[_Unit]()
        self._missing = Counter[str]()
        """How many attempts each task still needs."""
        self._left: set[str] = set()
        self._busy, self._is_abandoned = 0, False
        self._changed = asyncio.Event()

    def add(self, entry: Entry, attempts: int) -> None:
        numbers = [n for n in range(1, attempts + 1) if not self._folder.has_attempt(entry, n)]
        self._missing[entry.id] = len(numbers)
        self._purse.unfinished += len(numbers)
        if numbers:
            self._queue.extend(_Unit(entry, number) for number in numbers)
        else:
            self._queue.appendleft(_Unit(entry, _CONCLUSION))

    def stop(self, reason: str) -> None:
        self._dispatcher.stop(reason)
        self._wake()

    def abandon(self) -> None:
        """Wait for no worker. Each then ends by itself, and counts at its whole share."""
        self._is_abandoned = True
        self._wake()

    async def run(self, seats: Seats, jobs: int) -> None:
        """Raises `CannotRun` for a fault that every task would share."""
        holders = [
            asyncio.create_task(self._hold_a_seat(seats, number * seats.between_starts))
            for number in range(min(jobs, len(self._queue)))
        ]
        for holder in holders:
            holder.add_done_callback(self._note_the_end)
        try:
            while not all(holder.done() for holder in holders) and not self._is_over():
                try:
                    async with asyncio.timeout(_PATIENCE):
                        await self._changed.wait()
                except TimeoutError:
                    if not (self._busy or self._dispatcher.has_jobs):
                        self._board.note("Waiting for a worker. On Ray, each needs one free CPU.")
        finally:
            for holder in holders:  # Some may still wait for a seat that will never come.
                holder.cancel()
            endings = await asyncio.gather(*holders, return_exceptions=True)
        for ending in endings:
            if isinstance(ending, Exception):
                raise ending

    def _is_over(self) -> bool:
        if self._dispatcher.stopped:  # Only a worker has a bill to wait for.
            return self._is_abandoned or not self._dispatcher.has_jobs
        return not (self._queue or self._busy)

    def _note_the_end(self, holder: asyncio.Task[None]) -> None:
        if not holder.cancelled() and holder.exception():
            self.stop("failed")
        self._wake()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def _hold_a_seat(self, seats: Seats, delay: float) -> None:
        """Work at one seat, and find another whenever it is lost."""
        failures = 0
        while not self._is_over():
            seat = None
            try:
                seat = await seats.new_seat()
                await self._trials.require(seat)
                await asyncio.sleep(delay)
                failures, delay = 0, 0
                return await self._work_at(seat)
            except Lost as error:
                if (failures := failures + 1) > TRIES:
                    raise CannotRun(f"no worker could be started: {error}") from None
            finally:
                if seat:
                    seat.close()
                self._wake()
        return None

    async def _work_at(self, seat: Seat) -> None:
        while not self._dispatcher.stopped and (self._queue or self._busy):
            if not self._queue:
                await self._changed.wait()  # A lost seat may yet give its work back.
                continue
            unit = self._queue.popleft()
            self._busy += 1
            try:
                with self._purse.at_work():
                    await self._do(seat, unit)
            finally:
                self._busy -= 1
                self._wake()

    async def _do(self, seat: Seat, unit: _Unit) -> None:
        entry, number, losses = unit
        if entry.id in self._left:
            return self._give_up(unit, Left(OUT_OF_MONEY, is_news=False))
        task = self._tasks.load(entry)
        try:
            if number == _CONCLUSION:
                await self._work.conclude(seat, entry, task)
                return self._sources.release(task)
            self._purse.note_finished(await self._work.attempt(seat, entry, task, number))
        except Left as left:
            return self._give_up(unit, left)
        except Lost as error:
            if losses + 1 < TRIES:
                self._board.note(f"{entry.id}: {error}; trying again")
                self._queue.appendleft(unit._replace(losses=losses + 1))
            else:
                self._give_up(unit, Left("failed", f"it was lost {TRIES} times: {error}"))
            raise
        self._purse.unfinished -= 1
        self._missing[entry.id] -= 1
        if not self._missing[entry.id]:
            self._queue.appendleft(_Unit(entry, _CONCLUSION))
        return None

    def _give_up(self, unit: _Unit, left: Left) -> None:
        self._purse.unfinished -= unit.number != _CONCLUSION
        if unit.entry.id not in self._left:
            self._left.add(unit.entry.id)
            self._on_left(unit.entry, left)
