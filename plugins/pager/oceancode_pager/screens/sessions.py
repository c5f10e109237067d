"""This dialog lists the project's sessions, and searches what was said in them."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence

from oceancode import SessionSummary
from oceancode_pager.drawing import figures
from oceancode_pager.screens.dialog import Chooser
from oceancode_pager.session import Session
from oceancode_pager.tasks import attempt
from oceancode_pager.widgets.menu import Item

_PAUSE_SECONDS = 0.15
"""A search reads every log, so it waits for a pause in the typing."""


class SessionPicker(Chooser):
    """The titles are narrowed at once. What was said is searched meanwhile, and added below."""

    PLACEHOLDER = "Type to search the titles, and all that was said"

    def __init__(
        self,
        session: Session,
        stored: Sequence[SessionSummary],
        marks: Mapping[str, str],
        search: str,
    ) -> None:
        """`marks` has, by id, the words that stand in place of a live session's age."""
        self._session, self._marks = session, marks
        self._is_searching = self._enter_waits = False
        self._searching = asyncio.Lock()
        super().__init__("Sessions", list(map(self._item, stored)), typed=search)

    def narrow(self, typed: str) -> None:
        super().narrow(typed)
        self._is_searching, self._enter_waits = bool(typed), False
        self.explain_emptiness("Searching…")
        if typed:
            attempt(self.app, self._search(typed))

    def choose(self) -> None:
        self._enter_waits = self._is_searching and not self.menu.items
        super().choose()

    async def _search(self, typed: str) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        async with self._searching:
            if typed != self.typed or not self.is_attached:
                return
            found = await self._session.client.query("sessions", search=typed)
        if typed == self.typed:
            self._is_searching, listed = False, {item.value for item in self.menu.items}
            more = [self._item(each) for each in found if each["id"] not in listed]
            self.menu.show([*self.menu.items, *more], self.menu.index)
            self.explain_emptiness("No session has all of these words.")
            if self._enter_waits and len(more) == 1:
                self.choose()

    def _item(self, stored: SessionSummary) -> Item:
        facts = [
            self._marks.get(stored["id"]) or figures.ago(self._session.now() - stored["updated"]),
            *(["fork"] if stored["forked_from"] else []),
            figures.count(stored["steps"], "step"),
            figures.dollars(stored["cost"]),
            *([stored["reason"]] if stored["reason"] not in ("done", None) else []),
        ]
        title = stored["title"] or stored["id"]
        return Item([title], stored["id"], " · ".join(filter(None, facts)), stored["found"])

    def searchable_text(self, item: Item) -> str:
        """The ages and counts are left out, or `step` and `ago` would find every session."""
        return f"{item.label[0]} {item.value}"
