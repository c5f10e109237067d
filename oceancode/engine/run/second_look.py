"""When a lead's tests pass after it has changed them, runs the original ones too."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from functools import partial

from oceancode.clock import Clock
from oceancode.engine.agent.agent import Agent
from oceancode.engine.services.dock import Dock
from oceancode.engine.services.gate import Gate
from oceancode.engine.services.trials import Trials
from oceancode.errors import ToolError
from oceancode.proof.originals import OriginalRun, Originals
from oceancode.proof.runners import without_change_of_folder
from oceancode.protocol.events import WorkState
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.text import format_duration, name_files

_LEAST_SECONDS = 60
_SLOWER = 5
"""A copy must be made and built first, so the originals get this many times the tests' time."""


class SecondLook:
    """The second look asks nothing and fails no run. It only decides what the result may claim."""

    def __init__(
        self, session: Session, project: Project, clock: Clock, dock: Dock, gate: Gate
    ) -> None:
        self._session, self._project, self._clock = session, project, clock
        self._dock, self._gate, self._trials = dock, gate, Trials(project, gate)

    async def take(self, lead: Agent) -> None:
        witness, backend = lead.run.witness, lead.backend
        tests = (await witness.proof(backend))["tests"]
        line, seconds = witness.last_pass or (witness.test_command, 0)
        if tests == "not-run" or not line or (before := await lead.run.undo.as_they_were()) is None:
            return
        command = without_change_of_folder(line) if line != witness.test_command else line
        with suppress(ToolError):
            names = await backend.names(await backend.snapshot(ignored=True)) if before else set()
            originals = await Originals.find(backend, before, names, command)
            if not originals.changes:
                await witness.note(backend, "original_tests", tests == "passed")
            elif tests == "passed" and originals.had_tests:
                await witness.note(backend, "original_tests", None)
                found = OriginalRun("not-run", doubt="they were stopped")
                try:
                    limit = max(_LEAST_SECONDS, _SLOWER * seconds)
                    found = await self._run(lead, originals, command, limit)
                finally:
                    self._warn(originals, found)
                await witness.note(backend, "original_tests", found.passed)

    async def _run(
        self, lead: Agent, originals: Originals, command: str, limit: float
    ) -> OriginalRun:
        for line in filter(None, (command, self._project.settings.copies.setup)):
            if self._gate.needs_consent(line, lead.backend.at_root().place):
                return OriginalRun("not-run", doubt=f"`{line}` would need your permission")
        row = partial(self._dock.show, "originals", "command", "The original tests, in a copy")
        row("running", began := self._clock.now())
        state: WorkState = "stopped"
        try:
            async with asyncio.timeout(limit):
                run = partial(self._trials.in_a_copy, lead.run, lead.backend, command, limit)
                found = await originals.run(run)
            state = "completed"
            return found
        except TimeoutError:
            return OriginalRun("not-run", doubt=f"they took over {format_duration(limit)}")
        finally:
            row(state, began)

    def _warn(self, originals: Originals, found: OriginalRun) -> None:
        changed = name_files([each.path for each in originals.changes], 10)
        if found.outcome == "failed":
            self._session.warn(f"the tests pass only with the run's changes to {changed}")
        elif found.doubt:
            self._session.warn(
                f"{changed} changed, and the original tests prove nothing: {found.doubt}"
            )
