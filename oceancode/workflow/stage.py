"""What every step of one workflow works with."""

from __future__ import annotations

from oceancode.diagram.tree import Diagram
from oceancode.engine.agent.agent import Agent
from oceancode.workflow.crew import Crew
from oceancode.workflow.display import Display
from oceancode.workflow.journal import Journal
from oceancode.workspace.local.git import GitError
from oceancode.workspace.place import Place


class Stage:
    def __init__(self, caller: Agent, diagram: Diagram, journal: Journal) -> None:
        self.engine, self.caller = caller.engine, caller
        self.diagram, self.journal = diagram, journal
        self.checks = self.engine.registry.checks
        self.display = Display(caller, diagram, journal)
        self.crew = Crew(caller, diagram, journal, self.display)

    async def snapshot(self, key: str, place: Place) -> str | None:
        """The files as they were when the walk first came here; None if that cannot be known."""
        if not (noted := self.journal.get(key)):
            try:
                tree = await self.engine.snapshots(place).take()
            except GitError as error:
                self.journal.warn("snapshots", [f"changes cannot be followed: {error}"])
                tree = None
            noted = self.journal.note(key, tree=tree)
        return str(noted["tree"]) if noted["tree"] else None
