"""What a sub-agent hands back, with the evidence that the engine itself attaches."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oceancode.engine.agent.agent import Agent
from oceancode.engine.services.gate import EngineActor, Gate
from oceancode.errors import Stop, ToolError
from oceancode.model.messages import Json
from oceancode.protocol.events import WorkState
from oceancode.records import record
from oceancode.text import clip

if TYPE_CHECKING:
    from oceancode.workspace.workspace import Workspace

_LONGEST_DIFF = 30_000
_LONGEST_OUTPUT = 8000
TESTS_SECONDS = 3600

Baseline = str | ToolError | None
"""The snapshot from before an agent's work, why there is none, or None if no diff is wanted."""


@record
class Report:
    agent: str
    state: WorkState
    text: str
    note: str
    """How the agent ended, in words."""
    conclusion: Json | None = None
    capped: bool = False
    stop: Stop | None = None
    """Why the agent failed, if it did."""

    def __str__(self) -> str:
        return f"[agent {self.agent} {self.note}]\n{self.text}".strip()


class Attachments:
    """Gathers the diff and the test result that an agent's profile asks to have attached."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    async def baseline(self, agent: Agent) -> Baseline:
        if "diff" not in agent.profile.attach:
            return None
        try:
            return await self._workspace(agent).snapshot()
        except ToolError as error:
            return error

    async def text(self, agent: Agent, baseline: Baseline) -> str:
        # The diff comes first, since the tests may leave files behind.
        diff = await self._diff(agent, baseline) if baseline else ""
        tests = await self._tests(agent) if "tests" in agent.profile.attach else ""
        return "\n\n".join(filter(None, [diff, tests]))

    async def _diff(self, agent: Agent, baseline: str | ToolError) -> str:
        try:
            if isinstance(baseline, ToolError):
                raise baseline
            diff = clip(await self._workspace(agent).diff(baseline), _LONGEST_DIFF)
        except ToolError as error:
            return f"[No diff could be taken: {error}]"
        return f"[The diff, attached by the engine]\n{diff or 'No file changed.'}"

    async def _tests(self, agent: Agent) -> str:
        if not (command := agent.run.witness.test_command):
            return ""
        try:
            code, output = await self._workspace(agent).run(command, timeout=TESTS_SECONDS)
        except ToolError as error:
            return f"[`{command}` was not run: {error}]"
        from oceancode.excerpts import excerpt  # No first request needs this.

        shown = excerpt(output, _LONGEST_OUTPUT)
        return f"[`{command}`, run by the engine, exited {code}]\n{shown}"

    def _workspace(self, agent: Agent) -> Workspace:
        from oceancode.engine.services.access import CallAccess  # No first request needs this.

        return CallAccess(
            self._gate, EngineActor("the tests", agent.backend, agent.run)
        ).workspace()
