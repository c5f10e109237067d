"""Cards: a question goes out as an event, and its answer comes back as a command."""

from __future__ import annotations

import asyncio
from itertools import count
from typing import TYPE_CHECKING, Literal

from oceancode.protocol.live import Answer, Option
from oceancode.session.session import Session

if TYPE_CHECKING:
    from oceancode.engine.services.gate import Actor


class Cards:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._numbers = count(1)
        self._open: dict[str, asyncio.Future[Answer]] = {}

    async def ask(
        self,
        kind: str,
        asker: Actor,
        title: str,
        options: list[Option],
        *,
        body: str = "",
        format: Literal["text", "markdown", "command", "diff"] = "text",
        free_text: bool = False,
    ) -> Answer:
        """Only for an interactive session: headless, nobody would answer."""
        ask_id = f"k{next(self._numbers)}"
        self._open[ask_id] = asyncio.get_running_loop().create_future()
        try:
            self._session.emit(
                {
                    "type": "ask",
                    "id": ask_id,
                    "kind": kind,
                    "agent": asker.id,
                    "who": asker.label,
                    "title": title,
                    "body": body,
                    "format": format,
                    "options": options,
                    "free_text": free_text,
                }
            )
            answer = await self._open[ask_id]
        finally:
            del self._open[ask_id]
            self._session.emit({"type": "ask_closed", "id": ask_id})
        choice = answer["choice"] if answer["choice"] in range(len(options)) else None
        return {"choice": choice, "text": answer["text"].strip()}

    def answer(self, ask_id: str, answer: Answer) -> None:
        """A late answer, to a card that has closed, is dropped."""
        if (waiting := self._open.get(ask_id)) and not waiting.done():
            waiting.set_result(answer)
