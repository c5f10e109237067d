"""Shows a running workflow: its dock row, and its picture with the live blocks lit."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from oceancode.diagram.tree import Diagram
from oceancode.engine.agent.agent import Agent
from oceancode.protocol.events import WorkState
from oceancode.text import headline
from oceancode.workflow.journal import Journal

_WIDTH = 76
"""Leaves room for a frame on a screen of 80 columns."""


class Display:
    def __init__(self, caller: Agent, diagram: Diagram, journal: Journal) -> None:
        self._engine, self._parent = caller.engine, caller.id
        self._diagram, self._id = diagram, journal.id
        self._title = f"{diagram.name}: {headline(journal.task)}"
        self._started = self._engine.clock.now()
        self._live: set[str] = set()
        self._passes: dict[str, int] = {}
        self._lap = ""

    def say(self, activity: str, state: WorkState = "running") -> None:
        words = " · ".join(filter(None, [self._lap, activity])) if activity else ""
        self._engine.dock.show(
            self._id, "workflow", self._title, state, self._started, words, self._parent
        )

    def count(self, loop: str, number: int | None) -> None:
        """The pass that the loop at this position is in; None once it has ended."""
        if number is None:
            self._passes.pop(loop, None)
        else:
            self._passes[loop] = number

    @contextmanager
    def lit(self, position: str, lap: str) -> Iterator[None]:
        self._live.add(position)
        self._lap = lap
        self._draw()
        try:
            yield
        finally:
            self._live.discard(position)
            self._draw()

    def _draw(self) -> None:
        if not self._engine.interactive:
            return
        from oceancode.diagram.picture import draw

        checks = self._engine.registry.checks
        picture = draw(self._diagram, checks, width=_WIDTH, live=self._live, passes=self._passes)
        self._engine.session.emit({"type": "workflow_picture", "id": self._id, "picture": picture})
