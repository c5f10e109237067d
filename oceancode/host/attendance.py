"""Decides what goes on while nobody is attached to a host, and when its process may exit."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from oceancode.clock import Clock
from oceancode.engine.run import bounds
from oceancode.engine.run.queue import RunQueue
from oceancode.engine.services.jobs import Jobs
from oceancode.engine.services.keep_warm import KeepWarm
from oceancode.errors import CannotRun
from oceancode.protocol.live import Event
from oceancode.session.session import Session
from oceancode.settings.project import Project

_CHANGES_THE_WORK = {"result", "job_started", "job_ended", "bounds"}
_LOOK_SECONDS = 60
_UNWANTED = "nobody is attached, and it goes on alone only after a detach or within a bound"
_AFTER_A_STOP = "nobody is attached, and no job restarts a run that was stopped"


class Attendance:
    def __init__(
        self,
        session: Session,
        project: Project,
        clock: Clock,
        runs: RunQueue,
        jobs: Jobs,
        keep_warm: KeepWarm,
    ) -> None:
        self._session, self._project, self._clock = session, project, clock
        self._runs, self._jobs = runs, jobs
        self._front_ends = 0
        self._requests: set[asyncio.Future[Any]] = set()
        self._set_detached(False)  # Whoever opens the session again has come back to it.
        self._changed: asyncio.Future[None] | None = None
        keep_warm.is_allowed = self._may_go_on
        session.listeners.append(self._follow)

    @contextmanager
    def front_end(self) -> Iterator[None]:
        self._front_ends += 1
        try:
            yield
        finally:
            self._front_ends -= 1
            self._look_again()

    def stay_for(self, request: asyncio.Future[Any]) -> None:
        """Keep the process alive until a client's request has been dealt with."""
        self._requests.add(request)
        request.add_done_callback(self._requests.discard)
        request.add_done_callback(lambda _: self._look_again())

    def detach(self) -> None:
        """The user wants the work to go on without them, for as long as it lasts."""
        if not self._session.is_served:
            raise CannotRun("this session runs inside its front end, and cannot outlive it")
        self._set_detached(True)

    def halt(self) -> None:
        self._set_detached(False)

    @property
    def has_lasting_work(self) -> bool:
        """Whether anything would go on after a detach. A service alone would be an orphan."""
        return self._session.is_served and self._has_work(is_detached=True)

    async def until_unneeded(self) -> None:
        while True:
            if not self._may_go_on():  # The run in hand may need its monitors.
                self._jobs.stop_watches(_UNWANTED, monitors_too=self._runs.current is None)
            is_detached = self._session.state.is_detached
            if not (self._front_ends or self._requests or self._has_work(is_detached)):
                self._jobs.stop_watches(_AFTER_A_STOP, monitors_too=True)
                return
            self._changed = asyncio.Future()
            await self._clock.finishes(self._changed, _LOOK_SECONDS)

    def _set_detached(self, on: bool) -> None:
        if on != self._session.state.is_detached:
            self._session.record({"type": "detached", "on": on})

    def _has_work(self, is_detached: bool) -> bool:
        # No job restarts a run that was stopped.
        may_wake = self._session.state.run.reason == "done" and not self._is_out_of_time()
        has_shell = is_detached and any(job.kind == "shell" for job in self._jobs.live())
        return bool(self._runs.current or has_shell or (may_wake and self._jobs.watches()))

    def _may_go_on(self) -> bool:
        """Whether what could spend money for ever is wanted."""
        if self._front_ends or not self._session.is_served:
            return True
        is_bounded = bool(bounds.in_force(self._project.settings))
        return (self._session.state.is_detached or is_bounded) and not self._is_out_of_time()

    def _is_out_of_time(self) -> bool:
        seconds = self._project.settings.bounds.max_seconds
        return bool(seconds and self._clock.now() >= self._session.state.run.started + seconds)

    def _follow(self, event: Event) -> None:
        if event["type"] in _CHANGES_THE_WORK:
            self._look_again()

    def _look_again(self) -> None:
        if self._changed and not self._changed.done():
            self._changed.set_result(None)
