"""One workflow from its start, or its resume, to its end."""

from __future__ import annotations

import asyncio

from oceancode.engine.services.gate import EngineActor, Gate
from oceancode.errors import CannotRun, Reason, Stop, ToolError
from oceancode.protocol.events import WorkState
from oceancode.session.session import Session
from oceancode.text import headline
from oceancode.workflow.context import WorkflowContext
from oceancode.workflow.needs import Needs
from oceancode.workflow.scope import CheckFailed, FinalStop, Handoff, bullets, joined
from oceancode.workflow.walk import Walk
from oceancode.workspace.local.git import GitError

_ROW_STATES: dict[Reason, WorkState] = {
    "done": "completed",
    "failed": "failed",
    "refused": "failed",
}


class Workflow:
    def __init__(
        self, session: Session, gate: Gate, needs: Needs, context: WorkflowContext, walk: Walk
    ) -> None:
        self._session, self._gate, self._needs = session, gate, needs
        self._context, self._journal, self._walk = context, context.journal, walk
        self._run = context.caller.run
        self._task: asyncio.Task[str] | None = None

    async def run(self) -> str:
        """Return the final answer. Raises `Stop` for any other ending."""
        self._context.display.say("Starting")
        self._task = asyncio.create_task(self._work())
        ending = Stop("failed")
        try:
            answer = await self._task
            ending = FinalStop("done")
            return answer
        except Stop as stop:
            ending = stop
            raise
        except asyncio.CancelledError:
            ending = self._run.stopped or Stop("interrupted", "stopped by the user")
            waiter = asyncio.current_task()
            if self._run.stopped or (waiter and waiter.cancelling()):
                raise
            raise ending from None
        finally:
            self._end(ending)

    def stop_for_user(self) -> None:
        if self._task:
            self._task.cancel()

    async def _get_permission_for_commands(self) -> None:
        """Ask about commands while the user is still here, so as not to wait for them later."""
        diagram = self._context.diagram
        tests = self._journal.facts["test_command"]
        needed = self._needs.commands(diagram, tests)
        attached = [tests for agent in diagram.agents.values() if tests and "tests" in agent.attach]
        asker = diagram.name if self._journal.mode else "a workflow"
        actor = EngineActor(asker, self._context.caller.backend, self._run)
        for command in dict.fromkeys([*needed, *attached]):
            try:
                await self._gate.permit_for_the_run(actor, command)
            except ToolError as error:
                if command in needed:
                    shown = headline(command, 200)
                    raise CannotRun(f"{diagram.id} needs to run `{shown}`. {error}") from None

    async def _work(self) -> str:
        await self._get_permission_for_commands()
        try:
            return self._answer(await self._walk.whole())
        except CheckFailed as failure:
            raise await self._without_copies(FinalStop("check-failed", str(failure))) from None
        except FinalStop as final:
            raise await self._without_copies(final) from None
        except GitError as error:
            raise Stop("failed", str(error)) from None

    async def _without_copies(self, ending: FinalStop) -> FinalStop:
        kept = "".join(copies.where_kept() for copies in self._walk.copies)
        for copies in reversed(self._walk.copies):
            await copies.remove()
        return FinalStop(ending.reason, ending.detail + kept)

    def _answer(self, results: list[Handoff]) -> str:
        """Give the last agents' words, then what the engine itself knows."""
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
        if self._run.quitting and not isinstance(ending, FinalStop):
            return  # The log leaves the workflow running, so that the next opening carries it on.
        for warning in self._journal.warnings:
            self._session.warn(warning)
        self._journal.end(ending.reason, resumable=not isinstance(ending, FinalStop))
        self._context.display.say("", _ROW_STATES.get(ending.reason, "stopped"))
