"""Holds back every request of a run while a quota is spent, and lets them go at its reset."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import field
from datetime import datetime

from oceancode.clock import Clock
from oceancode.engine.services.dock import Dock
from oceancode.errors import Stop
from oceancode.model.provider import ProviderError
from oceancode.model.retry import OUTLASTED
from oceancode.protocol.live import Event
from oceancode.records import record
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.settings.schema import RetrySettings
from oceancode.text import format_duration

_LONGEST_HOURS = 26
"""This covers a daily quota, even on the day when the clocks go back."""
_LEAST_MINUTES = (0, 4, 8, 16, 32, 60, 60, 60, 60, 60)
"""Pauses with no answer between them last at least this long, and there are no more of them."""
_NAP_SECONDS = 30
_SERVER_FAULT = 500


@record
class _Streak:
    """The pauses that one model has caused since it last answered."""

    pauses: int = 0
    seconds: float = 0


@record
class _RunPauses:
    streaks: dict[str, _Streak] = field(default_factory=dict)
    timer: asyncio.Task[None] | None = None
    """The timer of the latest pause. It is done once that pause is over."""
    line: str = ""
    answering: set[str] = field(default_factory=set)
    """These models have answered since the latest pause."""
    going_first: dict[str, asyncio.Event] = field(default_factory=dict)
    """For each model that has yet to, this tells when the one request on its way has ended."""


class Pause:
    def __init__(self, session: Session, project: Project, clock: Clock, dock: Dock) -> None:
        self._session, self._project, self._clock, self._dock = session, project, clock, dock
        self._run = _RunPauses()
        session.listeners.append(self._follow)

    @property
    def is_on(self) -> bool:
        return self._run.timer is not None and not self._run.timer.done()

    @asynccontextmanager
    async def sending(self, agent_id: str, model: str) -> AsyncIterator[bool]:
        """Wait until a request may go, and tell whether it was held back. Send it in the block.

        After a pause, a model gets one request at a time until it has answered.
        """
        run, was_held = self._run, False
        while True:
            if run.timer and self.is_on:
                self._dock.agent(agent_id, run.line, "waiting")
                await asyncio.wait([run.timer])
                self._dock.agent(agent_id, "Thinking")
            elif model in run.going_first:
                await run.going_first[model].wait()
            else:
                break
            was_held = True
        if not run.timer or model in run.answering:
            yield was_held
            return
        run.going_first[model] = asyncio.Event()
        try:
            yield was_held
        finally:
            run.going_first.pop(model).set()

    def note_an_answer(self, model: str) -> None:
        # An answer that comes during a pause was asked for before it, and so proves nothing.
        if not self.is_on:
            self._run.answering.add(model)
            self._run.streaks.pop(model, None)

    def begin(self, model: str, error: ProviderError, seconds: float) -> float:
        """Pause the run for a quota that is reset in `seconds`, unless it is paused already.

        Returns when the pause ends. Raises `Stop` if the reset is not to be waited for.
        """
        run, now = self._run, self._clock.now()
        if self.is_on and (under_way := self._session.state.pause):
            self._require_in_reach(model, error, seconds, _Streak())
            return under_way["until"]
        streak = run.streaks.get(model, _Streak())
        seconds = max(seconds, 60 * max(_LEAST_MINUTES[: streak.pauses + 1]))
        self._require_in_reach(model, error, seconds, streak)
        run.streaks[model] = _Streak(streak.pauses + 1, streak.seconds + seconds)
        until = now + seconds
        is_down = (error.status or 0) >= _SERVER_FAULT
        cause = f"{model} is out of service" if is_down else f"the quota of {model} is spent"
        run.line = f"{cause} — paused until {local_time(until, now)}"
        run.answering.clear()
        run.timer = asyncio.create_task(self._end_at(until))
        self._session.record({"type": "paused", "until": until, "line": run.line})
        return until

    def _require_in_reach(
        self, model: str, error: ProviderError, seconds: float, streak: _Streak
    ) -> None:
        now, settings = self._clock.now(), self._project.settings
        until, in_all = now + seconds, streak.seconds + seconds
        said = f"{model}: {str(error).rstrip('. ')}"
        reset = f"{said}; it takes no requests until {local_time(until, now)}"
        others = ", or ".join(filter(None, [error.remedy, "use another model"]))
        patience, bound = settings.retry.give_up_seconds, settings.bounds.max_seconds
        is_too_long = in_all > _LONGEST_HOURS * 3600
        if streak.pauses >= len(_LEAST_MINUTES) or (streak.pauses and is_too_long):
            waited = f"it still takes no requests after {format_duration(streak.seconds)}"
            raise Stop("failed", f"{said}; {waited}; resume the session later, or {others}")
        if is_too_long:
            far = f"which is over {_LONGEST_HOURS} hours away"
            raise Stop("failed", f"{reset}, {far}; resume the session then, or {others}")
        # Whoever has lowered this setting wants a quick failure more than an answer.
        if patience < RetrySettings().give_up_seconds and in_all > patience:
            raise Stop("failed", "; ".join(filter(None, [reset, OUTLASTED, error.remedy])))
        if bound is not None and until >= self._session.state.run.started + bound:
            late = f"which is past the time bound of {format_duration(bound)}"
            remedy = f"resume the session with a longer --max-time, or {others}"
            raise Stop("time-exceeded", f"{reset}, {late}; {remedy}")

    async def _end_at(self, until: float) -> None:
        await self._clock.sleep_until(until, _NAP_SECONDS)
        self._session.record({"type": "unpaused"})

    def _follow(self, event: Event) -> None:
        if event["type"] == "result":  # The next run may have another model, key or plan.
            if self._run.timer:
                self._run.timer.cancel()
            self._run = _RunPauses()


def local_time(moment: float, now: float) -> str:
    """Write a time of day, with its date unless that is today."""
    then, today = (datetime.fromtimestamp(each).astimezone() for each in (moment, now))
    day = "" if then.date() == today.date() else f" on {then:%a} {then.day} {then:%b %Y}"
    return f"{then:%H:%M}{day}"
