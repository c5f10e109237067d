"""Runs the tool calls of one answer. Whatever happens, each gets exactly one result."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import field, replace
from itertools import groupby
from typing import TYPE_CHECKING

from oceancode.clock import Clock
from oceancode.engine.agent.agent import ToolUse
from oceancode.engine.agent.guards import DoomLoopGuard
from oceancode.engine.agent.local_instructions import visited_through
from oceancode.engine.agent.offering import Offering
from oceancode.engine.agent.stuck_calls import Stuck, ended_if_stuck
from oceancode.engine.agent.turn import Turn
from oceancode.engine.services.cards import Cards
from oceancode.engine.services.gate import NotPermitted
from oceancode.engine.services.parking import HELD_BACK, Parked
from oceancode.engine.services.toolbox import Toolbox, ToolOutput
from oceancode.engine.tasks import plugin_code, together
from oceancode.errors import PLUGIN_FAULTS, Stop, ToolError, describe_fault
from oceancode.model.messages import Json, ToolCall, parse_arguments
from oceancode.protocol.events import CallEnded
from oceancode.records import record
from oceancode.redaction import all_text
from oceancode.session.context import stored_image
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.text import clip

if TYPE_CHECKING:
    from oceancode.engine.agent.call_hooks import CallHooks
    from oceancode.engine.agent.tool_context import Tool, ToolContext

INTERRUPTED = "Interrupted: its outcome is unknown. Check before you run it again."
_NOT_RUN = "This call was not run: the turn ended first."
_UNANSWERED = "This call was not run: the turn ended while it waited for the user's answer."
_CUT_OFF = (
    "This call was not executed: the output limit cut it off. Send it again, in smaller pieces."
)
_MOST_SHOWN = 60_000
_LEAST_SHOWN = 1500
_MOST_STORED = 2_000_000
_LAST_LOOK_SECONDS = 0.5
"""An interrupt waits at most this long to learn what its command had changed."""
_STEP_SHARE = 0.45
"""One step's results may take this share of the room for history."""


@record
class _Refusal(ToolOutput):
    """The result of a call that was denied or made no sense, and so did nothing."""

    is_error: bool = True


class _NotPermitted(_Refusal):
    """The result of a call to which a rule, a hook or the user has not agreed."""


class _Parked(_NotPermitted):
    """The result of a call that waits for the user, as the calls after it then must."""


def _refusal(error: ToolError) -> ToolOutput:
    if isinstance(error, Parked):
        return _Parked(str(error))
    return (_NotPermitted if isinstance(error, NotPermitted) else _Refusal)(str(error))


@record
class _Running:
    title: str
    began: float
    output_so_far: Callable[[], str] = str
    diff_so_far: str = ""


@record
class _Step:
    turn: Turn
    guard: DoomLoopGuard
    room: int
    """The characters that the step's remaining results may show to the model."""
    started: dict[str, _Running] = field(default_factory=dict)
    """The calls that have started, by their ids."""
    is_held_up: bool = False


class ToolCalls:
    def __init__(
        self,
        session: Session,
        project: Project,
        clock: Clock,
        toolbox: Toolbox,
        cards: Cards,
        offering: Offering,
        make_context: Callable[[ToolUse], ToolContext],
        make_call_hooks: Callable[[ToolUse], CallHooks | None],
    ) -> None:
        self._offering, self._make_call_hooks = offering, make_call_hooks
        self._session, self._project, self._clock = session, project, clock
        self._toolbox, self._cards, self._make_context = toolbox, cards, make_context

    async def use_for_the_user(self, use: ToolUse) -> ToolOutput:
        return await self.use(use, await self._offering.tools_for(use.agent))

    async def run(self, turn: Turn, calls: Sequence[ToolCall], guard: DoomLoopGuard) -> None:
        step, specs = _Step(turn, guard, int(turn.room * _STEP_SHARE)), self._toolbox.specs

        def is_parallel(call: ToolCall) -> bool:
            return call.name in specs and specs[call.name].parallel

        try:
            for parallel, group in groupby(calls, is_parallel):
                batch = list(group)
                if parallel and len(batch) > 1:
                    await together(self._run_one(step, call) for call in batch)
                else:
                    for call in batch:
                        await self._run_one(step, call)
        finally:
            for call in calls:
                if call.id in turn.agent.state.unanswered:
                    diff = step.started[call.id].diff_so_far if call.id in step.started else ""
                    output = ToolOutput(self._why_unfinished(step, call), is_error=True, diff=diff)
                    self._record_result(step, call, output, self._own_time(step, call))
        guard.end_step()

    async def use(self, use: ToolUse, offered: dict[str, Json], written: str = "") -> ToolOutput:
        """Use one tool. Every failure of the tool itself comes back as an error result.

        `written` is the JSON text of the arguments, if a model wrote them.
        """
        return await self._use(use, offered, written, None)

    async def _use(
        self, use: ToolUse, offered: dict[str, Json], written: str, running: _Running | None
    ) -> ToolOutput:
        if use.tool not in offered:
            use, offered = await self._offering.as_meant(use, offered)
        hooks = self._make_call_hooks(use)
        try:
            arguments = self._offering.checked_arguments(use, offered, written)
            if hooks:
                arguments = await hooks.before(arguments)
                use = replace(use, arguments=arguments, approver=hooks.approves, vet=hooks.later)
        except ToolError as error:
            output, was_made, began = _refusal(error), False, self._clock.now()
        else:
            if running and hooks:
                running.title = self._offering.title(use.tool, arguments)
            began = self._clock.now()
            output = await self._make(use, arguments, running)
            was_made = not isinstance(output, _NotPermitted)
        if running:  # A hook may be there to mask the output, and an interrupt must not undo that.
            running.output_so_far = str
        seconds = self._clock.now() - began
        return await hooks.after(output, seconds, was_made=was_made) if hooks else output

    async def _make(self, use: ToolUse, arguments: Json, running: _Running | None) -> ToolOutput:
        ctx = self._make_context(use)
        if running:
            running.output_so_far = ctx._output.so_far
        try:
            tool: Tool = self._toolbox.instance(use.tool)
            await self._session.secrets.source.prepare(all_text(arguments), ctx.root, ctx.cwd)
            with plugin_code(lambda: use.agent.run.stopped):
                async with ended_if_stuck(self._clock, ctx._sign_of_life):
                    result = await tool.run(ctx, arguments)
            output = result if isinstance(result, ToolOutput) else ToolOutput(str(result))
        except Stuck as stuck:
            self._session.warn(f"the tool {use.tool} {stuck}, so its call was ended")
            output = ToolOutput(f"It {stuck}. {INTERRUPTED}", is_error=True)
        except ToolError as error:
            output = _refusal(error)
        except Stop:
            raise
        except asyncio.CancelledError:
            if running and not use.agent.run.quitting:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LAST_LOOK_SECONDS):
                        running.diff_so_far = await ctx._access.diff_of_commands(interrupted=True)
            raise
        except PLUGIN_FAULTS as error:
            self._session.warn(f"the tool {use.tool} failed: {describe_fault(error)}")
            output = ToolOutput(f"{use.tool} failed: {describe_fault(error)}", is_error=True)
        finally:
            ctx._output.close()
            ctx._access.close()
        if not isinstance(output, _NotPermitted):
            use.agent.visited += visited_through(ctx.workspace)
        await ctx._access.settle()
        if running and not output.diff and (diff := await ctx._access.diff_of_commands()):
            output = replace(output, diff=diff)
        ctx._access.forget_commands()
        return output

    async def _run_one(self, step: _Step, call: ToolCall) -> None:
        agent = step.turn.agent
        agent.run.check()
        if step.is_held_up:
            return
        await agent.spawner.hold_slot(agent)
        at, ended = self._session.log.end, self._session.state.counts["agent_ended"]
        output = await self._output(step, call)
        parked = (each["call"] for each in self._cards.parked_for(agent.id) if each["at"] >= at)
        step.is_held_up |= isinstance(output, _Parked) or call.id in parked
        if self._session.state.counts["agent_ended"] > ended and self._delegates(call.name):
            output = replace(output, keep=output.keep or "report")
        seconds = self._own_time(step, call)
        warning = step.guard.observe(call, output.text, seconds, isinstance(output, _Refusal))
        self._record_result(step, call, replace(output, text=output.text + warning), seconds)

    def _own_time(self, step: _Step, call: ToolCall) -> float:
        waited = self._cards.waits.take(step.turn.agent.id, call.id)
        running = step.started.get(call.id)
        return max(0, self._clock.now() - running.began - waited) if running else 0

    def _why_unfinished(self, step: _Step, call: ToolCall) -> str:
        if call.id not in step.started:
            return HELD_BACK if step.is_held_up else _NOT_RUN
        agent = step.turn.agent
        if not self._cards.never_ran(agent.id, call.id):
            printed = step.started[call.id].output_so_far().rstrip()
            return f"{INTERRUPTED} Its output so far:\n{printed}" if printed else INTERRUPTED
        left_open = (c for c in self._session.state.cards.values() if c["call"] == call.id)
        return str(next(map(Parked, left_open), _UNANSWERED))

    async def _output(self, step: _Step, call: ToolCall) -> ToolOutput:
        if not call.complete:
            return _Refusal(_CUT_OFF)
        try:
            arguments = parse_arguments(call.arguments)
        except ValueError as error:
            message = f"The arguments for {call.name} are not a valid JSON object: {error}."
            return _Refusal(message)
        agent = step.turn.agent
        running = _Running(self._offering.title(call.name, arguments), self._clock.now())
        step.started[call.id] = running
        self._cards.waits.expect(agent.id, call.id)
        self._session.emit(
            {
                "type": "tool_started",
                "agent": agent.id,
                "id": call.id,
                "name": call.name,
                "title": running.title,
            }
        )
        use = ToolUse(agent, call.name, arguments, call.id)
        return await self._use(use, step.turn.tools, call.arguments, running)

    def _delegates(self, tool: str) -> bool:
        spec = self._toolbox.specs.get(tool)
        return spec is not None and spec.needs in ("agents", "workflows")

    def _record_result(
        self, step: _Step, call: ToolCall, output: ToolOutput, seconds: float
    ) -> None:
        event: CallEnded = {
            "type": "tool_result",
            "agent": step.turn.agent.id,
            "id": call.id,
            "name": call.name,
            "title": step.started[call.id].title if call.id in step.started else "",
            "text": clip(output.text, _MOST_STORED),
            "is_error": output.is_error,
            "seconds": round(seconds, 3),
        }
        if output.keep:  # A plugin may pass any value, and the log must stay well formed.
            event["keep"] = "instructions" if output.keep == "instructions" else "report"
        limit = max(_LEAST_SHOWN, step.room if output.keep else min(_MOST_SHOWN, step.room))
        step.room -= min(limit, len(output.text))
        if len(output.text) > limit:
            event["shown"] = limit
        if output.images:
            event["images"] = [stored_image(image) for image in output.images]
        if output.diff:
            event["diff"] = clip(output.diff, _MOST_SHOWN)
        root = self._project.root
        if files := [str(p.relative_to(root)) for p in output.files if p.is_relative_to(root)]:
            event["files"] = files
        self._session.record(event)
