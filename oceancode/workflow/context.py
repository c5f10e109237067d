"""What every step of one workflow works with."""

from __future__ import annotations

from contextlib import AbstractContextManager

from oceancode.diagram.facts import checks_in
from oceancode.diagram.tree import Diagram
from oceancode.engine.agent.agent import Agent
from oceancode.errors import ToolError
from oceancode.records import record
from oceancode.workflow.display import Display
from oceancode.workflow.journal import Journal
from oceancode.workflow.scope import Base, Scope
from oceancode.workflow.step_agents import StepAgents
from oceancode.workspace.backend import Backend


@record
class WorkflowContext:
    caller: Agent
    """The agent for which the workflow runs, and below which its agents start."""
    diagram: Diagram
    journal: Journal
    display: Display
    agents: StepAgents

    def lit(self, position: str, scope: Scope) -> AbstractContextManager[None]:
        """Light a step in the picture for the length of a `with`."""
        return self.display.lit(position, scope.pass_label, self.agents.runs_on)

    async def snapshot(self, key: str, backend: Backend, *, ignored: bool = False) -> str | None:
        """Return the snapshot from when the walk first came to `key`, if one could be taken."""
        if not (noted := self.journal.get(key)):
            try:
                tree = await backend.snapshot(ignored=ignored)
            except ToolError as error:
                self.journal.warn("snapshots", [f"changes cannot be followed: {error}"])
                tree = None
            noted = self.journal.note(key, tree=tree)
        return str(noted["tree"]) if noted["tree"] else None

    async def base(self, key: str, backend: Backend) -> Base:
        """Return the files as they were when the walk first came to `key`."""
        whole, whole_key = None, f"{key} with ignored"
        # A snapshot that was first taken after some work would pass that work off as original.
        if self.journal.get(whole_key) or (checks_in(self.diagram) and not self.journal.get(key)):
            whole = await self.snapshot(whole_key, backend, ignored=True)
        return Base(await self.snapshot(key, backend), whole)
