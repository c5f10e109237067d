"""Tries each model and mode on each node before any money is spent there."""

import asyncio
from contextlib import suppress

from oceancode import CannotRun, Json
from oceancode_batch.board import Row
from oceancode_batch.dispatch import Dispatcher
from oceancode_batch.git import GitError
from oceancode_batch.seats import Seat
from oceancode_batch.sources import Sources
from oceancode_batch.task_work import choices_of
from oceancode_batch.tasks import Entry, Task, Tasks


class Trials:
    def __init__(
        self, tasks: Tasks, sources: Sources, dispatcher: Dispatcher, judges: bool, is_capped: bool
    ) -> None:
        self._tasks, self._sources, self._dispatcher = tasks, sources, dispatcher
        self._judges, self._is_capped, self._verifies = judges, is_capped, False
        self._samples: dict[tuple[str | None, str | None], Entry] = {}
        self._passed: set[str] = set()
        self._locks: dict[str, asyncio.Lock] = {}

    def expect(self, entry: Entry, task: Task) -> None:
        self._samples.setdefault((task.model, task.mode), entry)
        self._verifies |= bool(task.verify)

    async def require(self, seat: Seat) -> None:
        """Raise `CannotRun` unless the seat's node has passed."""
        async with self._locks.setdefault(seat.node, asyncio.Lock()):
            if seat.node not in self._passed:
                for entry in self._samples.values():
                    await self._try(seat, entry, self._tasks.load(entry))
                self._passed.add(seat.node)

    async def _try(self, seat: Seat, entry: Entry, task: Task) -> None:
        job: Json = {
            "kind": "trial",
            "base": None,
            "choices": choices_of(task),
            "share": 0 if self._is_capped else None,
            "judges": self._judges,
            "verifies": self._verifies,
        }
        outcome = await self._dispatcher.free(seat, row := Row(entry, "trial"), job)
        if "fault" in outcome:
            with suppress(GitError):  # The mode or the price may be the repository's own.
                job["base"] = await self._sources.base(task)
                outcome = await self._dispatcher.free(seat, row, job)
        if "fault" in outcome:
            place = f"task {task.id}: " if job["choices"] else ""
            if seat.node:
                place += f"on the Ray node {seat.node}, which needs its own keys: "
            raise CannotRun(place + outcome["fault"])
        if not task.model and outcome.get("model"):
            # Nodes with different keys would otherwise choose different models.
            self._dispatcher.common["settings"].setdefault("model", outcome["model"])
