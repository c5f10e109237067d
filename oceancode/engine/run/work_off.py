"""The lead's side of a run: turn after turn, until nothing is left open or awaited."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from typing import TYPE_CHECKING, Literal

from oceancode.engine.agent.guards import NoProgressGuard
from oceancode.engine.services import plan
from oceancode.engine.tasks import cancel
from oceancode.errors import Stop
from oceancode.protocol.events import LEAD
from oceancode.text import count, format_duration

if TYPE_CHECKING:
    from oceancode.engine.engine import Engine

_AFTER_STEP_CAP = "That turn reached the step cap, and this is a fresh one. Go on."
_NO_PROGRESS = "no plan row moved in the last two turns"


class WorkOff:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._lead, self._state = engine, engine.lead, engine.state
        self._guard = NoProgressGuard()
        self._turn_began = engine.clock.now()

    async def run(self, *, wait_first: bool = False) -> None:
        """Raises `Stop` unless the work is done.

        `watches` says whether a turn also waits for jobs such as monitors, which need never end.
        """
        lead, tree = self._lead, self._engine.tree
        continued = False
        if wait_first and not await self._wait(watches=not self._engine.interactive):
            return
        while True:
            settled = await self._turn(continued)
            continued = False
            rows_open = self._state.plan_touched and self._state.open_rows
            # A watch may stay silent for ever, so open rows come first while they still move.
            watches = self._guard.tripped if rows_open else not self._engine.interactive
            if lead.has_mail:
                self._end_turn("continuing")
            elif settled and tree.awaited(lead, watches=watches):
                if not await self._wait(watches=watches):
                    return
            elif rows_open and self._guard.tripped:
                self._end_turn("stopped", _NO_PROGRESS)
                raise Stop("no-progress", _NO_PROGRESS)
            elif lead.conclusion is None and (rows_open or not settled):
                self._end_turn("continuing", "" if settled else "step cap reached")
                lead.tell(
                    "engine", plan.work_off_prompt(self._state) if rows_open else _AFTER_STEP_CAP
                )
                continued = True
            else:
                self._end_turn("settled")
                return

    async def beside(self, script: Awaitable[str]) -> None:
        """A workflow has the prompt. The lead answers the user meanwhile, and learns the result."""
        lead, workflow = self._lead, asyncio.ensure_future(script)
        workflow.add_done_callback(lambda _: lead.wake())
        try:
            while not workflow.done():
                if lead.has_mail:
                    await self._turn_beside()
                else:
                    await lead.woken()
            self._conclude(workflow.result())
        except Stop as stop:
            self._conclude(f"Stopped ({stop.reason}): {stop.detail}")
            raise
        finally:
            await cancel([workflow])

    async def _turn_beside(self) -> None:
        """A failure here is no reason to lose the workflow."""
        try:
            await self._turn(continued=False)
        except Stop as stop:
            self._engine.session.warn(f"the lead stopped: {stop}")
        else:
            self._end_turn("settled")

    async def _turn(self, continued: bool) -> bool:
        """As `Agent.turn`. A `continued` one was asked for by the engine, and must get on."""
        engine, moves = self._engine, self._state.plan_moves
        self._turn_began = engine.clock.now()
        engine.tree.limits.new_turn()
        engine.session.emit({"type": "turn_started", "agent": LEAD})
        try:
            settled = await self._lead.turn()
        except (Stop, asyncio.CancelledError):
            self._end_turn("stopped")
            raise
        # A turn is not idle if it waits for work, or met the step cap while changing files.
        waits = settled and engine.tree.awaited(self._lead, watches=False)
        busy = not settled and await engine.runs.changes.changed_since_last_asked()
        counts = continued and not (waits or busy) and bool(self._state.open_rows)
        self._guard.observe(moved=self._state.plan_moves > moves, counts=counts)
        return settled

    async def _wait(self, *, watches: bool) -> bool:
        """False if the work ended without a word, which means that the user stopped it."""
        if work := self._engine.tree.awaited(self._lead, watches=watches):
            others = f" and {len(work) - 1} more" if work[1:] else ""
            self._end_turn("waiting", f"waiting for {work[0]}{others}")
        if await self._engine.tree.wait_for_mail(self._lead, watches=watches):
            return True
        if self._state.plan_touched and self._state.open_rows:
            raise Stop("interrupted", "the user stopped the work that the run was waiting for")
        return False

    def _conclude(self, text: str) -> None:
        self._lead.answer = text
        parts = [{"kind": "text", "text": text}]
        self._engine.session.record(
            {"type": "response", "agent": LEAD, "model": "", "parts": parts, "context": 0}
        )

    def _end_turn(
        self, state: Literal["settled", "waiting", "continuing", "stopped"], note: str = ""
    ) -> None:
        words = [f"Worked for {format_duration(self._engine.clock.now() - self._turn_began)}"]
        if note:
            words.append(note)
        if rows := len(self._state.open_rows):
            words.append(f"{count(rows, 'plan row')} open")
        if state == "waiting":
            words.append("continues when it lands")
        self._engine.session.record(
            {"type": "turn_ended", "agent": LEAD, "state": state, "line": " · ".join(words)}
        )
