"""One workflow from its start, or its resume, to its end."""

from __future__ import annotations

import asyncio

from oceancode.diagram.tree import Diagram
from oceancode.engine.agent.agent import Agent
from oceancode.errors import CannotRun, Reason, Stop, ToolError
from oceancode.protocol.events import WorkState
from oceancode.text import headline
from oceancode.workflow.journal import Journal
from oceancode.workflow.needs import needed_commands
from oceancode.workflow.scope import Final, Handoff, Unmet, bullets, joined
from oceancode.workflow.stage import Stage
from oceancode.workflow.walk import Walk
from oceancode.workspace.local.git import GitError

_ROW_STATES: dict[Reason, WorkState] = {
    "done": "completed",
    "failed": "failed",
    "refused": "failed",
}


class Workflow:
    def __init__(self, caller: Agent, diagram: Diagram, journal: Journal) -> None:
        self._engine, self._journal = caller.engine, journal
        self._stage = Stage(caller, diagram, journal)
        self._walk = Walk(self._stage)
        self._task: asyncio.Task[str] | None = None

    async def run(self) -> str:
        """The final answer. Raises `Stop` for any other ending."""
        self._stage.display.say("Starting")
        self._task = asyncio.create_task(self._work())
        ending = Stop("failed")
        try:
            answer = await self._task
            ending = Final("done")
            return answer
        except Stop as stop:
            ending = stop
            raise
        except asyncio.CancelledError:
            ending = self._engine.runs.stopped or Stop("interrupted", "stopped by the user")
            waiter = asyncio.current_task()
            if self._engine.runs.stopped or (waiter and waiter.cancelling()):
                raise
            raise ending from None
        finally:
            self._end(ending)

    def stop_for_user(self) -> None:
        if self._task:
            self._task.cancel()

    async def _ask_ahead(self) -> None:
        """While the user is still here, so that the workflow does not wait for them later."""
        gate, diagram = self._engine.gate, self._stage.diagram
        tests = self._journal.outset["test_command"]
        needed = needed_commands(self._engine, diagram, tests)
        attached = [tests for agent in diagram.agents.values() if tests and "tests" in agent.attach]
        asker = diagram.name if self._journal.mode else "a workflow"
        for command in dict.fromkeys([*needed, *attached]):
            try:
                await gate.ask_ahead(gate.errand(asker, self._stage.caller.place), command)
            except ToolError as error:
                if command in needed:
                    shown = headline(command, 200)
                    raise CannotRun(f"{diagram.id} needs to run `{shown}`. {error}") from None

    async def _work(self) -> str:
        await self._ask_ahead()
        try:
            return self._answer(await self._walk.whole())
        except Unmet as unmet:
            raise await self._without_copies(Final("check-failed", str(unmet))) from None
        except Final as final:
            raise await self._without_copies(final) from None
        except GitError as error:
            raise Stop("failed", str(error)) from None

    async def _without_copies(self, ending: Final) -> Final:
        kept = "".join(copies.where_kept() for copies in self._walk.copies)
        for copies in reversed(self._walk.copies):
            await copies.remove()
        return Final(ending.reason, ending.detail + kept)

    def _answer(self, results: list[Handoff]) -> str:
        """The last agents' words, then what the engine itself knows."""
        journal = self._journal
        reports = joined(each for each in results if each.kind == "report")
        facts = [*journal.collect("remark")]
        if checks := list(journal.collect("outcome")):
            facts.append(f"Checks: {' · '.join(checks)}")
        if journal.warnings:
            facts.append(f"Warnings:{bullets(journal.warnings)}")
        return "\n\n".join(filter(None, [reports, *facts]))

    def _end(self, ending: Stop) -> None:
        for copies in self._walk.copies:
            copies.release()
        if self._engine.closing and not isinstance(ending, Final):
            return  # left as running in the log, so that the next opening carries it on
        for warning in self._journal.warnings:
            self._engine.session.warn(warning)
        self._journal.end(ending.reason, resumable=not isinstance(ending, Final))
        self._stage.display.say("", _ROW_STATES.get(ending.reason, "stopped"))
