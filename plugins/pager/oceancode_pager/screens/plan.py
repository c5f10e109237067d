"""In the plan viewer, the user approves, sends back or abandons what the plan agent wrote."""

from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType

from oceancode import CannotRun, Command
from oceancode_pager.screens.dialog import TextDialog, Viewer
from oceancode_pager.session import Session
from oceancode_pager.tasks import attempt
from oceancode_pager.terminal import Terminal
from oceancode_pager.transcript import blocks
from oceancode_pager.transcript.blocks import Document
from oceancode_pager.widgets import card


class PlanViewer(Viewer):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "approve"),
        Binding("s", "send_back"),
        Binding("q", "abandon"),
        Binding("e", "edit"),
    ]

    def __init__(
        self,
        path: Path,
        session: Session,
        terminal: Terminal,
        type_in_prompt: Callable[[str], None],
    ) -> None:
        super().__init__(f"Plan · {path.name}", blocks.file(path))
        self._session, self._terminal, self._type_in_prompt = session, terminal, type_in_prompt
        self._path, self._guarded_until = path, monotonic() + card.KEY_GUARD_SECONDS
        self._is_withdrawn = False
        self.hints.pairs = (
            ("a", "approve"),
            ("s", "send back with notes"),
            ("q", "abandon"),
            ("e", "edit"),
            ("Esc", "later"),
            ("↑↓", "scroll"),
        )

    def withdraw(self) -> None:
        """Close the viewer, once the notes that may lie over it are finished."""
        self._is_withdrawn = True
        self.finish(None)

    def on_screen_resume(self) -> None:
        if self._is_withdrawn:
            self.finish(None)

    async def on_key(self, event: events.Key) -> None:
        """Keep typing from approving the plan, since the viewer may open in mid-sentence."""
        if event.time < self._guarded_until and event.is_printable:
            event.stop()
            self._guarded_until = event.time + card.KEY_GUARD_SECONDS
            self._type_in_prompt(event.character or "")
        elif (event.character or "").isalpha() and event.key not in self.app.active_bindings:
            # The user has begun a sentence, so the next `a` in it must not approve the plan.
            event.stop()
            await self.action_send_back(event.character or "")

    def action_approve(self) -> None:
        attempt(self.app, self._review({"type": "review_plan", "decision": "approve"}))

    def action_abandon(self) -> None:
        attempt(self.app, self._review({"type": "review_plan", "decision": "abandon"}))

    async def action_send_back(self, begun: str = "") -> None:
        entry = TextDialog("Notes", "What should change in the plan?", begun)
        entry.input.select_on_focus = False
        await self.app.push_screen(entry, self._send_back)

    def action_edit(self) -> None:
        attempt(self.app, self._edit())

    async def _review(self, decision: Command) -> None:
        try:
            if self._is_withdrawn:
                raise CannotRun("This plan was reviewed elsewhere meanwhile")
            self._session.client.send(decision)
        except CannotRun:
            if decision["type"] == "review_plan" and (notes := decision.get("notes")):
                self._type_in_prompt(notes)
            raise
        self.finish(None)

    def _send_back(self, notes: str | None) -> None:
        if notes is not None:
            review = self._review({"type": "review_plan", "decision": "revise", "notes": notes})
            attempt(self.app, review)

    async def _edit(self) -> None:
        await self._terminal.edit(self._path)
        self.reader.load(Document(blocks.file(self._path)))
