"""The lead's side of a run: turn after turn, until nothing is left open or awaited."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable
from typing import Literal

from oceancode.clock import Clock
from oceancode.engine.agent.guards import NoProgressGuard
from oceancode.engine.agent.run_hooks import RunHooks
from oceancode.engine.run.briefing import BriefedSteps
from oceancode.engine.run.policy import RunRequest, Script
from oceancode.engine.run.tree import AgentTree
from oceancode.engine.services import plan
from oceancode.engine.services.mail import Mail
from oceancode.engine.services.profiles import prompt_text
from oceancode.engine.tasks import cancel
from oceancode.errors import Stop
from oceancode.protocol.events import LEAD
from oceancode.session.session import Session
from oceancode.text import count, format_duration

MOST_CORRECTIONS = 3
_NO_PROGRESS = "no plan row moved in the last two turns"


class LeadLoop:
    def __init__(
        self,
        session: Session,
        clock: Clock,
        mail: Mail,
        steps: BriefedSteps,
        hooks: RunHooks,
        interactive: bool,
        tree: AgentTree,
    ) -> None:
        self._session, self._state, self._clock = session, session.state, clock
        self._mail, self._steps, self._interactive = mail, steps, interactive
        self._hooks, self._tree, self._lead = hooks, tree, tree.lead
        self._guard = NoProgressGuard()
        self._turn_began = clock.now()

    async def run(self, request: RunRequest, script: Script | None) -> object:
        """Hand the prompt to the lead or the script. Raises `Stop` unless the work gets done.

        Returns the answer as data, if the run has an output schema.
        """
        schema = self._state.run.output_schema
        if schema and self._state.owes_output:  # A resume must not do the work all over again.
            script = None
        await self._work(request, script, schema)
        return await self._fitting_output(schema, was_told=not script) if schema else None

    async def _work(self, request: RunRequest, script: Script | None, schema: str | None) -> None:
        mail, tree, state = self._mail, self._tree, self._state
        if request.text or request.images:
            mail.deliver_waiting(LEAD, before=request.mail_id)
            mail.deliver(LEAD, "user", request.text, request.images, request.mail_id)
        if request.side_work:
            await request.side_work(tree)
            await self._take_turns(wait_first=True)
        elif script and not request.started_by_job:
            await self._run_script(script(tree))
            if mail.has_news(LEAD) or tree.awaited(self._lead, watches=False):
                await self._take_turns(wait_first=True)
            elif reason := await self._hooks.objection(self._lead, 0):
                self._session.warn(f"a hook objects, but the workflow has ended: {reason}")
        else:
            if not (request.text or request.images or request.started_by_job):
                mail.deliver(LEAD, "engine", prompt_text("resumed"))
                self._session.record({"type": "plan", "rows": []})
            elif request.text and state.open_rows and not state.plan_touched:
                mail.deliver(LEAD, "engine", plan.left_over_prompt(state))
            if schema and not request.started_by_job:
                mail.deliver(LEAD, "engine", prompt_text("output_schema").format(schema=schema))
            await self._take_turns(wait_first=False)

    async def _fitting_output(self, schema: str, *, was_told: bool) -> object:
        """Ask until the answer fits. A script's agents never see the schema; the lead does."""
        from oceancode.output_schema import DoesNotFit, OutputSchema

        wanted = OutputSchema(json.loads(schema))
        asks = ["output_of_script"] * (not was_told) + ["output_does_not_fit"] * MOST_CORRECTIONS
        while True:
            try:
                return wanted.output_in(self._session.redacted(self._lead.answer))
            except DoesNotFit as fault:
                if not asks:
                    detail = f"after {MOST_CORRECTIONS} corrections, the answer does not fit"
                    raise Stop("check-failed", f"{detail} the schema: {fault}") from None
                self._session.record({"type": "output_wanted"})
                words = prompt_text(asks.pop(0)).format(schema=schema, fault=fault)
                self._mail.deliver(LEAD, "engine", words)
            await self._take_turns(wait_first=False)

    async def _take_turns(self, *, wait_first: bool) -> None:
        """Give the lead turns until nothing is left open or awaited.

        `watches` says whether a turn also waits for jobs such as monitors, which need never end.
        """
        lead, tree = self._lead, self._tree
        continued, sent_back = False, 0
        if wait_first and not await self._wait(watches=not self._interactive):
            return
        while True:
            moves = self._state.plan_moves
            settled = await self._turn(continued)
            was_in_vain = continued and moves == self._state.plan_moves
            continued = False
            rows_open = self._state.plan_touched and self._state.open_rows
            # A watch may stay silent for ever, so open rows come first while they still move.
            watches = self._guard.tripped if rows_open else not self._interactive
            # The user may stay silent too, and some rows may not depend on their answer.
            goes_on = rows_open and tree.awaits_only_the_user(lead) and not was_in_vain
            if self._mail.has_news(LEAD):
                self._end_turn("continuing")
            elif settled and tree.awaited(lead, watches=watches) and not goes_on:
                if not await self._wait(watches=watches):
                    return
            elif rows_open and self._guard.tripped and not goes_on:
                self._end_turn("stopped", _NO_PROGRESS)
                raise Stop("no-progress", _NO_PROGRESS)
            elif lead.conclusion is None and (rows_open or not settled):
                self._end_turn("continuing", "" if settled else "step cap reached")
                if rows_open:
                    self._mail.deliver(LEAD, "engine", plan.work_off_prompt(self._state))
                else:
                    self._mail.deliver(LEAD, "engine", prompt_text("after_step_cap"))
                continued = True
            elif await self._hooks.sends_back(lead, sent_back):
                self._end_turn("continuing", "a hook sent it back")
                sent_back += 1
            elif self._mail.has_news(LEAD):  # The user may have written while a hook ran.
                self._end_turn("continuing")
            else:
                self._end_turn("settled")
                return

    async def _run_script(self, script: Awaitable[str]) -> None:
        """Run the script. The lead answers the user meanwhile, and then gives the result."""
        workflow = asyncio.ensure_future(script)
        workflow.add_done_callback(lambda _: self._mail.wake(LEAD))
        try:
            while not workflow.done():
                if self._mail.has_news(LEAD):
                    await self._answer_during_script()
                else:
                    await self._mail.sleep(LEAD)
            self._conclude(workflow.result())
        except Stop as stop:
            self._conclude(f"Stopped ({stop.reason}): {stop.detail}\n\n{stop.account}".strip())
            raise
        finally:
            await cancel([workflow])

    async def _answer_during_script(self) -> None:
        """Give the lead a turn, whose failure is no reason to lose the workflow."""
        try:
            await self._turn(continued=False)
        except Stop as stop:
            self._session.warn(f"the lead stopped: {stop}")
        else:
            self._end_turn("settled")

    async def _turn(self, continued: bool) -> bool:
        """Take a turn, and return whether it settled. A `continued` turn must move the plan on."""
        moves = self._state.plan_moves
        self._turn_began = self._clock.now()
        self._tree.admissions.new_turn()
        self._session.emit({"type": "turn_started", "agent": LEAD})
        try:
            settled = await self._steps.take_turn(self._lead)
        except (Stop, asyncio.CancelledError):
            self._end_turn("stopped")
            raise
        # A turn is not idle if it waits for work, or met the step cap while changing files.
        waits = settled and self._tree.awaited(self._lead, watches=False)
        busy = not settled and await self._lead.run.undo.recorder.changed_since_last_call()
        counts = continued and not (waits or busy) and bool(self._state.open_rows)
        self._guard.observe(moved=self._state.plan_moves > moves, counts=counts)
        return settled

    async def _wait(self, *, watches: bool) -> bool:
        """Wait for background work. Return False if it ended silently, as the user stopped it."""
        if work := self._tree.awaited(self._lead, watches=watches):
            others = f" and {len(work) - 1} more" if work[1:] else ""
            self._end_turn("waiting", f"waiting for {work[0]}{others}")
        if await self._tree.wait_for_mail(self._lead, watches=watches):
            return True
        if self._state.plan_touched and self._state.open_rows:
            raise Stop("interrupted", "the user stopped the work that the run was waiting for")
        return False

    def _conclude(self, text: str) -> None:
        self._lead.answer = text
        parts = [{"kind": "text", "text": text}]
        self._session.record(
            {"type": "response", "agent": LEAD, "model": "", "parts": parts, "context": 0}
        )

    def _end_turn(
        self, state: Literal["settled", "waiting", "continuing", "stopped"], note: str = ""
    ) -> None:
        words = [f"Worked for {format_duration(self._clock.now() - self._turn_began)}"]
        if note:
            words.append(note)
        if rows := len(self._state.open_rows):
            words.append(f"{count(rows, 'plan row')} open")
        if state == "waiting":
            words.append("continues when it lands")
        self._session.record(
            {"type": "turn_ended", "agent": LEAD, "state": state, "line": " · ".join(words)}
        )
