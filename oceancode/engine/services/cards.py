"""Puts questions to the user. A card goes out as an event, and its answer comes as a command."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from oceancode.errors import CannotRun
from oceancode.protocol.cards import Answer, CardFormat, Option
from oceancode.protocol.events import Card, CardClosed
from oceancode.session.session import Session


class Asker(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def label(self) -> str: ...


class Cards:
    def __init__(self, session: Session, *, interactive: bool) -> None:
        self.interactive = interactive
        """Someone is there to answer. Otherwise no card may be shown."""
        self._session = session
        self._answers: dict[str, asyncio.Future[Answer]] = {}

    async def ask(
        self,
        kind: str,
        asker: Asker,
        title: str,
        options: Sequence[Option],
        *,
        call: str | None = None,
        body: str = "",
        format: CardFormat = "text",
        free_text: bool = False,
        file: Path | None = None,
    ) -> Answer:
        card_id = self._session.next_id("k", "ask")
        answered = self._answers[card_id] = asyncio.Future[Answer]()
        closed: CardClosed = {"type": "ask_closed", "id": card_id}
        # A diff may quote a private file, which must not reach the log if the user says no.
        is_diff = format == "diff"
        card: Card = {
            "type": "ask",
            "id": card_id,
            "kind": kind,
            "agent": asker.id,
            "call": call,
            "who": asker.label,
            "title": title,
            "body": "" if is_diff else body,
            "format": format,
            "options": [{"kind": "choice", **option} for option in options],
            "free_text": free_text,
        }
        if file:
            card["file"] = str(file)
        try:
            self._session.record(card, only_shown={"body": body} if is_diff else None)
            closed["answer"] = await answered
            return answered.result()
        finally:
            del self._answers[card_id]
            self._session.record(closed)

    def answer(self, card_id: str, choice: int | None, text: str) -> None:
        """Settle a card. The first answer wins, and a later one is dropped."""
        if (answered := self._answers.get(card_id)) is None or answered.done():
            return
        options = self._session.state.cards[card_id]["options"]
        if choice is not None and choice not in range(len(options)):
            raise CannotRun(f"card {card_id} has {len(options)} options, and no option {choice}")
        answered.set_result({"choice": choice, "text": text.strip()})
