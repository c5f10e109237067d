"""Runs the tool calls of one answer. Whatever happens, each gets exactly one result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

from oceancode.engine.agent.guards import DoomLoopGuard
from oceancode.engine.agent.tool_context import ToolContext
from oceancode.engine.services.toolbox import ToolOutput
from oceancode.engine.tasks import together
from oceancode.errors import PLUGIN_FAULTS, Stop, ToolError, describe, unknown
from oceancode.model.messages import Json, ToolCall, parse_arguments
from oceancode.protocol.events import CallEnded
from oceancode.schemas import schema_fault, without_nulls
from oceancode.session.context import stored_image
from oceancode.text import clip, headline

if TYPE_CHECKING:
    from oceancode.engine.agent.agent import Agent

INTERRUPTED = "Interrupted: its outcome is unknown. Check before you run it again."
_NOT_RUN = "This call was not run: the turn ended first."
_CUT_OFF = (
    "This call was not executed: the output limit cut it off. Send it again, in smaller pieces."
)
_MOST_SHOWN = 60_000
_LEAST_SHOWN = 1500
_MOST_STORED = 2_000_000
_STEP_SHARE = 0.45
"""Of the room for history: what one step's results may take."""


async def run_calls(agent: Agent, calls: Sequence[ToolCall], guard: DoomLoopGuard) -> None:
    step = _Step(agent, guard)
    specs = agent.engine.toolbox.specs

    def is_parallel(call: ToolCall) -> bool:
        return call.name in specs and specs[call.name].parallel

    try:
        for parallel, group in groupby(calls, is_parallel):
            batch = list(group)
            if parallel and len(batch) > 1:
                await together(step.run(call) for call in batch)
            else:
                for call in batch:
                    await step.run(call)
    finally:
        for call in calls:
            if call.id in agent.record.unanswered:
                text = INTERRUPTED if call.id in step.started else _NOT_RUN
                step.answer(call, ToolOutput(text, is_error=True), 0)
    guard.end_step()


async def use_tool(agent: Agent, name: str, arguments: Json) -> ToolOutput:
    """Every failure of the tool itself comes back as an error result."""
    ctx = ToolContext(agent, name, arguments)
    try:
        output = await _use_tool(agent, ctx, name, arguments)
    finally:
        ctx._is_over = True
    await agent.engine.runs.settle()
    return output


async def _use_tool(agent: Agent, ctx: ToolContext, name: str, arguments: Json) -> ToolOutput:
    toolbox = agent.engine.toolbox
    try:
        schema = _offered(agent, name)["parameters"]
        arguments = without_nulls(schema, arguments)
        if fault := schema_fault(schema, arguments):
            raise ToolError(f"Invalid arguments for {name}: {fault}")
        if toolbox.specs[name].writes and (refusal := agent.write_refusal()):
            raise ToolError(f"Refused: {refusal}.")
        output = await toolbox.instance(name).run(ctx, arguments)
        return output if isinstance(output, ToolOutput) else ToolOutput(str(output))
    except ToolError as error:
        return ToolOutput(str(error), is_error=True)
    except Stop:
        raise
    except PLUGIN_FAULTS as error:
        agent.engine.session.warn(f"the tool {name} failed: {describe(error)}")
        return ToolOutput(f"{name} failed: {describe(error)}", is_error=True)


def _offered(agent: Agent, name: str) -> Json:
    if offered := agent.requester.tools.get(name):
        return offered
    if (spec := agent.engine.toolbox.specs.get(name)) is None:
        raise ToolError(unknown("tool", name, agent.requester.tools))
    why = "this mode does not give it to you"
    if spec.writes and not agent.profile.write:
        why = "you are read-only"
    elif spec.needs in ("agents", "workflows") and not agent.engine.tree.has_room_below(agent):
        why = "the limits on sub-agents (depth, at once) allow none below you"
    raise ToolError(f"The tool {name} is not available: {why}.")


class _Step:
    def __init__(self, agent: Agent, guard: DoomLoopGuard) -> None:
        self.started: set[str] = set()
        self._agent, self._engine, self._guard = agent, agent.engine, guard
        self._room = int(agent.requester.room * _STEP_SHARE)
        self._titles: dict[str, str] = {}

    async def run(self, call: ToolCall) -> None:
        engine = self._engine
        engine.runs.check()
        await engine.slots.hold(self._agent)
        began = engine.clock.now()
        output = await self._output(call)
        seconds = engine.clock.now() - began
        warning = self._guard.observe(call, output.text, seconds)
        self.answer(call, replace(output, text=output.text + warning), seconds)

    def answer(self, call: ToolCall, output: ToolOutput, seconds: float) -> None:
        event: CallEnded = {
            "type": "tool_result",
            "agent": self._agent.id,
            "id": call.id,
            "name": call.name,
            "title": self._titles.get(call.id, ""),
            "text": clip(output.text, _MOST_STORED),
            "is_error": output.is_error,
            "seconds": round(seconds, 3),
        }
        limit = max(_LEAST_SHOWN, min(_MOST_SHOWN, self._room))
        self._room -= min(limit, len(output.text))
        if len(output.text) > limit:
            event["shown"] = limit
        if output.images:
            event["images"] = [stored_image(image) for image in output.images]
        if output.diff:
            event["diff"] = clip(output.diff, _MOST_SHOWN)
        root = self._engine.project.root
        if files := [str(p.relative_to(root)) for p in output.files if p.is_relative_to(root)]:
            event["files"] = files
        self._engine.session.record(event)

    async def _output(self, call: ToolCall) -> ToolOutput:
        if not call.complete:
            return ToolOutput(_CUT_OFF, is_error=True)
        try:
            arguments = parse_arguments(call.arguments)
        except ValueError as error:
            message = f"The arguments for {call.name} are not a valid JSON object: {error}."
            return ToolOutput(message, is_error=True)
        title = self._titles[call.id] = self._title(call.name, arguments)
        self.started.add(call.id)
        self._engine.session.emit(
            {
                "type": "tool_started",
                "agent": self._agent.id,
                "id": call.id,
                "name": call.name,
                "title": title,
            }
        )
        return await use_tool(self._agent, call.name, arguments)

    def _title(self, name: str, arguments: Json) -> str:
        """The first argument that is text, a required one if there is any."""
        spec = self._engine.toolbox.specs.get(name)
        keys = [*(spec.parameters.get("required", ()) if spec else ()), *arguments]
        texts = (value for key in keys if isinstance(value := arguments.get(key), str))
        return headline(next(texts, ""), 200)
