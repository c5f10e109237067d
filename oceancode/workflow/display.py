"""Shows a running workflow: its dock row, and its picture with the live blocks lit."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from oceancode.diagram.facts import Checks
from oceancode.diagram.tree import Diagram
from oceancode.engine.services.dock import Dock
from oceancode.protocol.events import WorkState
from oceancode.session.session import Session
from oceancode.workflow.in_force import racing
from oceancode.workflow.journal import Journal
from oceancode.workflow.titles import subject

if TYPE_CHECKING:
    from oceancode.diagram.picture.labels import RunsOn

_WIDTH = 76
"""This leaves room for a frame on a screen of 80 columns."""


class Display:
    def __init__(
        self,
        session: Session,
        dock: Dock,
        checks: Checks,
        diagram: Diagram,
        journal: Journal,
        started: float,
        *,
        draws: bool,
    ) -> None:
        self._session, self._dock, self._checks, self._draws = session, dock, checks, draws
        self._diagram, self._id, self._parent = diagram, journal.id, journal.facts["caller"]
        self._journal, self._started = journal, started
        # A script's task is the prompt, which is on the screen already.
        self._title = diagram.name if journal.mode else subject(journal.task)
        self._live: set[str] = set()
        self._passes: dict[str, int] = {}
        self._pass_label = ""
        self.activity = ""
        """What the workflow is doing, as its row says."""

    def say(self, activity: str, state: WorkState = "running") -> None:
        words = " · ".join(filter(None, [self._pass_label, activity])) if activity else ""
        self.activity = words
        self._dock.show(
            self._id, "workflow", self._title, state, self._started, words, self._parent
        )

    def count(self, loop: str, number: int | None) -> None:
        """Note which pass the loop at this position is in, or with None that it has ended."""
        if number is None:
            self._passes.pop(loop, None)
        else:
            self._passes[loop] = number

    @contextmanager
    def lit(self, position: str, pass_label: str, runs_on: RunsOn) -> Iterator[None]:
        self._live.add(position)
        self._pass_label = pass_label
        self._draw(runs_on)
        try:
            yield
        finally:
            self._live.discard(position)
            self._draw(runs_on)

    def _draw(self, runs_on: RunsOn) -> None:
        if not self._draws:
            return
        from oceancode.diagram.picture import draw

        diagram = racing(self._diagram, self._journal.race_models)
        picture = draw(
            diagram,
            self._checks,
            width=_WIDTH,
            live=self._live,
            passes=self._passes,
            runs_on=runs_on,
        )
        self._session.emit({"type": "workflow_picture", "id": self._id, "picture": picture})
