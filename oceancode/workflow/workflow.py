"""One workflow from its start, or its resume, to its end."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from oceancode.engine.services.mail import Mail
from oceancode.errors import Reason, Stop, ToolError
from oceancode.protocol.events import ImageData, WorkState
from oceancode.session.session import Session
from oceancode.text import headline, is_question
from oceancode.workflow.account import account, open_gaps, progress
from oceancode.workflow.context import WorkflowContext
from oceancode.workflow.preflight import Preflight
from oceancode.workflow.scope import CheckFailed, FinalStop, Handoff
from oceancode.workflow.walk import Walk
from oceancode.workspace.generated import is_test_output
from oceancode.workspace.local.git import GitError

_ROW_STATES: dict[Reason, WorkState] = {
    "done": "completed",
    "failed": "failed",
    "refused": "failed",
}


class Workflow:
    def __init__(
        self,
        session: Session,
        mail: Mail,
        preflight: Preflight,
        context: WorkflowContext,
        walk: Walk,
    ) -> None:
        self._session, self._mail, self._preflight = session, mail, preflight
        self._context, self.journal, self._walk = context, context.journal, walk
        self._run = context.caller.run
        self._task: asyncio.Task[str] | None = None

    async def run(self) -> str:
        """Return the final answer. Raises `Stop` for any other ending, with its `account` set."""
        self._context.display.say("Starting")
        self._task = asyncio.create_task(self._work())
        ending = Stop("failed")
        try:
            answer = await self._task
            ending = FinalStop("done")
            return answer
        except Stop as stop:
            ending = stop
            stop.account = await self._account(())
            raise
        except asyncio.CancelledError:
            ending = self._run.stopped or Stop("interrupted", "stopped by the user")
            waiter = asyncio.current_task()
            if self._run.stopped or (waiter and waiter.cancelling()):
                await self._leave_word(ending)
                raise
            ending.account = await self._account(())
            raise ending from None
        finally:
            self._end(ending)

    def stop_for_user(self) -> None:
        if self._task:
            self._task.cancel()

    def steer(self, text: str, images: Sequence[ImageData]) -> str:
        """Pass the user's words to the agents, and return how far the workflow is."""
        self._context.agents.steer(text, images)
        now = f"it is at work ({self._context.display.activity}), and has the user's next words"
        return progress(self.journal, self._session.state, now)

    async def _work(self) -> str:
        await self._preflight.make_ready()
        try:
            results = await self._walk.whole()
        except CheckFailed as failure:
            raise await self._without_copies(FinalStop("check-failed", str(failure))) from None
        except FinalStop as final:
            raise await self._without_copies(final) from None
        except GitError as error:
            raise Stop("failed", str(error)) from None
        self._warn_of_unheard_guidance()
        return await self._account(results)

    async def _without_copies(self, ending: FinalStop) -> FinalStop:
        kept = "".join(copies.where_kept() for copies in self._walk.copies)
        for copies in reversed(self._walk.copies):
            await copies.remove()
        return FinalStop(ending.reason, ending.detail + kept)

    def _warn_of_unheard_guidance(self) -> None:
        unheard = self.journal.guidance[max(self.journal.collect("heard"), default=0) :]
        late = (headline(each, 200) for each in unheard if not is_question(each))
        self.journal.warn("guidance", [f'"{each}" came too late for any agent' for each in late])

    async def _account(self, results: Sequence[Handoff]) -> str:
        files: list[str] = []
        base, backend = self.journal.get("base"), self._context.caller.backend
        # What copies brought is named already, and anything else there is the user's own.
        if base and base["tree"] and any(self.journal.collect("writes_at_home")):
            with suppress(ToolError):
                changes = await backend.changes(base["tree"], await backend.snapshot())
                files = [path for path in changes if not is_test_output(path)]
        return account(self.journal, results, files)

    async def _leave_word(self, ending: Stop) -> None:
        """The run is ending, so the caller hears of the work only at its next step."""
        if not self._run.quitting and (told := await self._account(())):
            words = f"[The workflow stopped: {ending}]\n{told}"
            self._mail.send(self._context.caller.id, "report", words, quiet=True, keep="report")

    def _end(self, ending: Stop) -> None:
        for copies in self._walk.copies:
            copies.release()
        if self._run.quitting and not isinstance(ending, FinalStop):
            return  # The log leaves the workflow running, so that the next opening carries it on.
        for warning in self.journal.warnings:
            self._session.warn(warning)
        for gap in open_gaps(self.journal) if ending.reason != "done" else ():
            if gap.partition(": ")[2] not in ending.detail:
                self._session.warn(f"left open by {gap}")
        self.journal.end(ending.reason, resumable=not isinstance(ending, FinalStop))
        self._context.display.say("", _ROW_STATES.get(ending.reason, "stopped"))
