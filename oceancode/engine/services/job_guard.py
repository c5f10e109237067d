"""Watches the jobs that an agent waits for, so that no run hangs on one that never ends."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakKeyDictionary

from oceancode.clock import Clock
from oceancode.engine.services.jobs import Job, Jobs
from oceancode.engine.tasks import cancel
from oceancode.records import record
from oceancode.session.session import Session
from oceancode.text import format_duration

SILENT_SECONDS = 15 * 60
LONG_SECONDS = 2 * 3600
"""Both are doubled each time that the agent chooses to wait on."""
_LOOK_SECONDS = 300


@record
class _Signs:
    output: str
    heard: float
    since: float
    ports: frozenset[int] = frozenset()


class JobGuard:
    def __init__(self, session: Session, clock: Clock, jobs: Jobs) -> None:
        self._session, self._clock, self._jobs = session, clock, jobs
        self._signs = WeakKeyDictionary[Job, _Signs]()

    @asynccontextmanager
    async def watching(self, agent: str) -> AsyncIterator[None]:
        looks = (self._look_for_silence, self._look_for_servers) if self._awaited(agent) else ()
        tasks = [asyncio.create_task(look(agent)) for look in looks]
        try:
            yield
        finally:
            await cancel(tasks)

    def _awaited(self, agent: str) -> list[tuple[Job, _Signs]]:
        now, jobs = self._clock.now(), self._jobs.awaited(agent, watches=False)
        return [(job, self._signs.setdefault(job, _Signs(job.output(), now, now))) for job in jobs]

    async def _look_for_silence(self, agent: str) -> None:
        while awaited := self._awaited(agent):
            for job, signs in awaited:
                now, patience = self._clock.now(), 2**job.times_doubted
                if (output := job.output()) != signs.output:
                    signs.output, signs.heard = output, now
                if (silence := now - signs.heard) >= SILENT_SECONDS * patience:
                    self._bring_up(agent, job, f"has been silent for {format_duration(silence)}")
                elif (wait := now - signs.since) >= LONG_SECONDS * patience:
                    self._bring_up(agent, job, f"has been waited for {format_duration(wait)}")
            await self._clock.finishes(asyncio.Future(), _LOOK_SECONDS)

    async def _look_for_servers(self, agent: str) -> None:
        """A port that is open at two looks in a row is a server's. Tests open and close theirs."""
        pause = 1
        while awaited := [each for each in self._awaited(agent) if not each[0].times_doubted]:
            for job, signs in awaited:
                ports = frozenset(await job.ports())
                if (kept := ports & signs.ports) and job.state == "running":
                    job.doubt(f"listens on port {min(kept)}, like a server that never ends")
                signs.ports = ports
            await asyncio.sleep(pause := min(2 * pause, _LOOK_SECONDS))

    def _bring_up(self, agent: str, job: Job, finding: str) -> None:
        line = f'{job.kind} "{job.title}" {finding}'
        self._session.record({"type": "silent", "agent": agent, "id": job.id, "line": line})
        job.doubt(finding)
