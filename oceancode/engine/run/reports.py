"""What a sub-agent hands back, with the evidence that the engine itself attaches."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oceancode.errors import Stop, ToolError
from oceancode.model.messages import Json
from oceancode.protocol.events import WorkState
from oceancode.records import record
from oceancode.text import clip
from oceancode.workspace.local.git import GitError

if TYPE_CHECKING:
    from oceancode.engine.agent.agent import Agent

_LONGEST_DIFF = 30_000
_LONGEST_OUTPUT = 8000


@record
class Report:
    agent: str
    state: WorkState
    text: str
    note: str
    """How it ended, in words."""
    conclusion: Json | None = None
    capped: bool = False
    stop: Stop | None = None
    """Why it failed."""

    def __str__(self) -> str:
        return f"[agent {self.agent} {self.note}]\n{self.text}".strip()


@record
class Attachments:
    agent: Agent
    before: str | GitError | None

    @classmethod
    async def begin(cls, agent: Agent) -> Attachments:
        if "diff" not in agent.profile.attach:
            return cls(agent, None)
        try:
            return cls(agent, await agent.engine.snapshots(agent.place).take())
        except GitError as error:
            return cls(agent, error)

    async def text(self) -> str:
        # The diff comes first, since the tests may leave files behind.
        diff = await self._diff() if self.before else ""
        tests = await self._tests() if "tests" in self.agent.profile.attach else ""
        return "\n\n".join(filter(None, [diff, tests]))

    async def _diff(self) -> str:
        snapshots = self.agent.engine.snapshots(self.agent.place)
        try:
            if not isinstance(self.before, str):
                return f"[No diff could be taken: {self.before}]"
            diff = await snapshots.diff(self.before, await snapshots.take())
        except GitError as error:
            return f"[No diff could be taken: {error}]"
        return (
            f"[The diff, attached by the engine]\n{clip(diff, _LONGEST_DIFF) or 'No file changed.'}"
        )

    async def _tests(self) -> str:
        if not (command := self.agent.engine.settings.test_command):
            return ""
        gate = self.agent.engine.gate
        try:
            code, output = await gate.run(gate.errand("the tests", self.agent.place), command)
        except ToolError as error:
            return f"[`{command}` was not run: {error}]"
        return f"[`{command}`, run by the engine, exited {code}]\n{clip(output, _LONGEST_OUTPUT)}"
