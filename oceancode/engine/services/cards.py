"""Puts questions to the user. A card goes out as an event, and its answer comes as a command.

A card can outlast whoever asked: it may be parked, or the process may be killed. Its answer is then
kept in the log under the card's key, and is given to the next one who asks the very same thing.
"""

from __future__ import annotations

import asyncio
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from oceancode.clock import Clock
from oceancode.engine.services import parking
from oceancode.engine.services.mail import Mail
from oceancode.engine.services.waits import Waits
from oceancode.errors import CannotRun
from oceancode.paths import replace_file
from oceancode.protocol.cards import Answer, CardFormat, Option
from oceancode.protocol.events import Card, Consent
from oceancode.session.session import Session
from oceancode.session.store import diff_file
from oceancode.settings.project import Project
from oceancode.text import parse_duration


class Asker(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def label(self) -> str: ...


class Cards:
    def __init__(
        self, session: Session, project: Project, clock: Clock, mail: Mail, *, interactive: bool
    ) -> None:
        self.interactive = interactive
        """Someone can answer, now or later. Otherwise no card may be shown."""
        self.late_listeners: list[Callable[[Card, Answer], None]] = []
        """These are called with each answer to a card that was parked."""
        self.waits = Waits(clock)
        self._session, self._state = session, session.state
        self._project, self._clock, self._mail = project, clock, mail
        self._waiters: dict[str, asyncio.Future[Answer]] = {}
        self._in_use: set[str] = set()
        """The keys of the answers that `replay`, and that this run has been given."""
        self._never_ran: set[tuple[str, str | None]] = set()

    async def ask(
        self,
        kind: str,
        asker: Asker,
        title: str,
        options: Sequence[Option],
        *,
        identity: object,
        call: str | None = None,
        parks: bool = False,
        replays: bool = False,
        consent: Consent | None = None,
        body: str = "",
        format: CardFormat = "text",
        free_text: bool = False,
        file: Path | None = None,
    ) -> Answer:
        """Wait for the answer. If the card `parks` and none comes in time, raise `Parked`.

        `identity` is plain data that, with the options, tells this question from any other. An
        answer is given out once. One that `replays` is given again if a kill undoes its effect.
        """
        labels = [option["label"] for option in options]
        key = hashlib.sha256(ascii([kind, asker.id, labels, identity]).encode()).hexdigest()[:32]
        if answer := self._kept_answer(key):
            self._use(key, replays)
            return answer
        card = next((each for each in self._unattended() if each.get("key") == key), None)
        if card is None:
            card = {
                "type": "ask",
                "id": self._session.next_id("k", "ask"),
                "kind": kind,
                "agent": asker.id,
                "call": call,
                "who": asker.label,
                "title": title,
                "body": body,
                "format": format,
                "options": [{"kind": "choice", **option} for option in options],
                "free_text": free_text,
                "key": key,
                "parks": parks,
            }
            if file:
                card["file"] = str(file)
            if consent:
                card["consent"] = consent
            self._show(card)
        elif card["id"] in self._state.parked:
            raise parking.Parked(card)
        with self.waits.waiting(asker.id, call):
            answer = await self._wait(card)
        self._use(key, replays)
        return answer

    def answer(self, card_id: str, choice: int | None, text: str) -> None:
        """Settle a card. The first answer wins, and a later one is dropped."""
        if (card := self._state.cards.get(card_id)) is None:
            return
        if choice is not None and choice not in range(count := len(card["options"])):
            raise CannotRun(f"card {card_id} has {count} options, and no option {choice}")
        answer: Answer = {"choice": choice, "text": text.strip()}
        is_late = card_id in self._state.parked
        self._close(card_id, answer)
        if waiter := self._waiters.get(card_id):
            waiter.set_result(answer)
        elif is_late:
            for listener in self.late_listeners:
                listener(card, answer)
            parking.tell_answer(self._state, self._mail, card, answer)

    def parked_for(self, agent: str) -> list[Card]:
        """List the parked cards whose answer this agent would hear."""
        parked = (self._state.cards[each] for each in self._state.parked if self.interactive)
        return [card for card in parked if parking.listener(self._state, card) == agent]

    def was_shown(self, kind: str) -> bool:
        """Whether such a card is open, or was answered in this run."""
        answered = (each.card for each in self._state.answers.values())
        return any(card["kind"] == kind for card in (*self._state.cards.values(), *answered))

    @contextmanager
    def holding_up(self, asker: Asker, call: str | None) -> Iterator[None]:
        """The call waits for the user. If this block is cancelled, the call has never run."""
        try:
            with self.waits.waiting(asker.id, call):
                yield
        except asyncio.CancelledError:
            self._never_ran.add((asker.id, call))
            raise

    def never_ran(self, agent: str, call: str) -> bool:
        """Tell this once, since a call's id may come again."""
        found = (agent, call) in self._never_ran
        self._never_ran.discard((agent, call))
        return found

    def leave_open(self) -> None:
        """The session is closing. The cards stay in the log, for whoever opens it next."""
        self._waiters.clear()

    def end_run(self) -> None:
        """The answers that this run was given have had their effect."""
        while self._in_use:
            self._use(self._in_use.pop(), replays=False)

    def withdraw_unattended(self) -> None:
        """The work is over, and so is the need for these answers."""
        for card in self._unattended():
            if consent := card.get("consent"):
                self._session.refuse(consent["action"], consent["subject"])
            if card["id"] in self._state.parked:
                parking.tell_withdrawn(self._mail, card)
            self._close(card["id"])

    def _kept_answer(self, key: str) -> Answer | None:
        kept = self._state.answers.get(key)
        if kept is None or kept.is_used or key in self._in_use:
            return None
        is_a_cancel = kept.answer["choice"] is None and not kept.answer["text"]
        return None if is_a_cancel else kept.answer

    def _use(self, key: str, replays: bool) -> None:
        if replays:
            self._in_use.add(key)
        elif kept := self._state.answers.get(key):
            self._session.record({"type": "answer_used", "key": key})
            # Word of the answer would now only invite the agent to make the call once more.
            unread = [
                m["id"] for m in self._state.mail.values() if m.get("card") == kept.card["id"]
            ]
            for mail_id in unread:
                self._session.record({"type": "unqueued", "id": mail_id})

    def _unattended(self) -> list[Card]:
        return [card for card in self._state.cards.values() if card["id"] not in self._waiters]

    def _show(self, card: Card) -> None:
        for old in self._unattended():  # What it asked about has changed since a kill.
            if not old.get("parks") and all(old.get(k) == card.get(k) for k in ("kind", "title")):
                self._close(old["id"])
        if card["format"] != "diff":
            self._session.record(card)
            return
        # A diff may quote a private file, which must not reach the log if the user says no.
        secrets, diff = self._session.secrets, card["body"]
        secrets.source.refresh(diff)
        with suppress(OSError):
            kept = secrets.redact(diff).encode(errors="replace")
            replace_file(diff_file(self._session.folder, card["id"]), kept)
        self._session.record({**card, "body": ""}, only_shown={"body": diff})

    async def _wait(self, card: Card) -> Answer:
        card_id, patience = card["id"], self._project.settings.away.park_after
        answered = self._waiters[card_id] = asyncio.Future[Answer]()
        try:
            if card.get("parks") and patience and len(self._state.parked) < parking.MOST_PARKED:
                await self._clock.finishes(answered, parse_duration(patience))
            else:
                await asyncio.wait([answered])
        except asyncio.CancelledError:
            if card_id in self._waiters and not answered.done():
                self._close(card_id)
            raise
        finally:
            self._waiters.pop(card_id, None)
        if not answered.done():
            self._session.record({"type": "ask_parked", "id": card_id})
            raise parking.Parked(card)
        return answered.result()

    def _close(self, card_id: str, answer: Answer | None = None) -> None:
        has_diff = self._state.cards[card_id]["format"] == "diff"
        if answer:
            self._session.record({"type": "ask_closed", "id": card_id, "answer": answer})
        else:
            self._session.record({"type": "ask_closed", "id": card_id})
        if has_diff:
            with suppress(OSError):
                diff_file(self._session.folder, card_id).unlink()
