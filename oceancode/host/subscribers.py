"""Feeds a session's events to any number of subscribers, none of which can hold up a run."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, takewhile

from oceancode.host.subscription import Subscription
from oceancode.protocol.events import LEAD
from oceancode.protocol.live import Event
from oceancode.session.log import Log
from oceancode.session.session import Session
from oceancode.session.store import open_cards

MOST_WAITING = 5000
"""A subscriber with this many unread events is behind, and will catch up from the log."""

Subject = tuple[str, str]


class EventQueue(Subscription):
    """The events that wait for one reader in this process.

    A reader that falls far behind still gets every stored event, the notices, and the latest
    status, rows and pictures. It misses the other events, which only described a moment.
    """

    def __init__(
        self,
        log: Log,
        first: Iterable[Event],
        types: Collection[str] | None,
        leave: Callable[[EventQueue], None],
    ) -> None:
        self.offset: int = log.end
        self._log, self._types, self._leave = log, types, leave
        self._waiting = deque(first)
        self._behind_from: int | None = None
        self._latest_missed: dict[Subject, Event] = {}
        self._catching_up: Iterator[Event] = iter(())
        self._arrived = asyncio.Event()
        self._closed_at: int | None = None

    async def __anext__(self) -> Event:
        while True:
            if missed := next(self._catching_up, None):
                return missed
            if self._waiting:
                return self._waiting.popleft()
            if self._behind_from is not None:
                self._catch_up(self._behind_from)
            elif self._closed_at is not None:
                raise StopAsyncIteration
            else:
                self._arrived.clear()
                await self._arrived.wait()

    def close(self) -> None:
        if self._closed_at is None:
            self._closed_at = self._log.end
            self._leave(self)
            self._arrived.set()

    def _offer(self, event: Event) -> None:
        if not self._wants(event):
            return
        if self._behind_from is None and len(self._waiting) < MOST_WAITING:
            self._waiting.append(event)
            self._arrived.set()
            return
        if self._behind_from is None:
            self._behind_from = event.get("at", self._log.end)
        if subject := _subject(event):
            self._latest_missed[subject] = event

    def _catch_up(self, start: int) -> None:
        end = self._log.end if self._closed_at is None else self._closed_at
        stored = takewhile(lambda event: event["at"] < end, _read(self._log, start))
        missed = self._latest_missed
        # A card takes the place of its stored twin, which may lack its body.
        in_order = (_take_twin(each, missed) for each in stored if self._wants(each))
        self._catching_up = chain(in_order, missed.values())
        self._behind_from, self._latest_missed = None, {}

    def _wants(self, event: Event) -> bool:
        return self._types is None or event["type"] in self._types


class Subscribers:
    """Sends each event to every subscription. It listens first, so causes come before effects."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._subscriptions: list[EventQueue] = []
        left_open = session.secrets.redact_data(open_cards(session.folder, session.state))
        self._standing: dict[Subject, Event] = {("ask", card["id"]): card for card in left_open}
        """The open cards, the status, the turn, calls with their output, rows and pictures."""
        self._closed = False
        session.listeners.append(self._publish)

    def subscribe(self, since: int | None = None) -> EventQueue:
        """Begin with how things stand: the open cards, the status, and the dock's rows.

        With `since`, the offset at which the session was opened, the stored events come first.
        """
        stored = () if since is None else self._session.log.forward(since)
        standing = dict(self._standing)
        first = [_take_twin(each, standing) for each in stored]
        return self._add([*first, *standing.values()], None)

    def subscribe_to(self, types: Collection[str], since: int | None) -> EventQueue:
        """Take only the events of these types, from the offset `since` or else from now."""
        stored = () if since is None else self._session.log.forward(since)
        return self._add([event for event in stored if event["type"] in types], types)

    def close(self) -> None:
        self._closed = True
        for subscription in list(self._subscriptions):
            subscription.close()

    def _add(self, first: Iterable[Event], types: Collection[str] | None) -> EventQueue:
        subscription = EventQueue(self._session.log, first, types, self._subscriptions.remove)
        self._subscriptions.append(subscription)
        if self._closed:
            subscription.close()
        return subscription

    def _publish(self, event: Event) -> None:
        self._keep_standing(event)
        for subscription in self._subscriptions:
            subscription._offer(event)

    def _keep_standing(self, event: Event) -> None:
        if event["type"] == "row" and event["row"]["ended"] is not None:
            self._standing.pop((f"output of {LEAD}", event["row"]["id"]), None)
            for kind in ("row", "workflow_picture"):
                self._standing.pop((kind, event["row"]["id"]), None)
        elif event["type"] == "ask_closed":
            if ("ask", event["id"]) in self._standing:
                self._discount_wait(self._standing.pop(("ask", event["id"])), event["t"])
        elif event["type"] == "tool_started":
            self._standing[event["agent"], event["id"]] = event
        elif event["type"] == "tool_output":
            self._standing[f"output of {event['agent']}", event["id"]] = event
        elif event["type"] == "tool_result":
            self._standing.pop((f"output of {event['agent']}", event["id"]), None)
            self._standing.pop((event["agent"], event["id"]), None)
        elif event["type"] == "turn_started":
            self._standing["turn", ""] = event
        elif event["type"] == "turn_ended":
            self._standing.pop(("turn", ""), None)
        elif event["type"] != "notice" and (subject := _subject(event)):
            self._standing[subject] = event

    def _discount_wait(self, card: Event, now: float) -> None:
        """Whoever comes later never sees this card, and yet must get the call's own time right."""
        if card["type"] == "ask":
            call = card["agent"], card.get("call") or ""
            if (started := self._standing.get(call)) and started["type"] == "tool_started":
                self._standing[call] = later = started.copy()
                later["t"] += now - max(card["t"], started["t"])


def _subject(event: Event) -> Subject | None:
    """Name what an event describes, if a later event about the same thing replaces it."""
    if event["type"] == "row":
        return "row", event["row"]["id"]
    if event["type"] == "workflow_picture" or event["type"] == "ask":
        return event["type"], event["id"]
    if event["type"] == "notice":
        return "notice", event["text"]
    return (event["type"], "") if event["type"] in ("status", "wants_money") else None


def _take_twin(event: Event, twins: dict[Subject, Event]) -> Event:
    """Remove and return the event about the same subject, or else return this one."""
    # Given the event as a default, `pop` would cost mypy two minutes.
    subject = _subject(event)
    return twins.pop(subject) if subject and subject in twins else event


def _read(log: Log, start: int) -> Iterator[Event]:
    with suppress(FileNotFoundError):  # A session in which nothing was said is deleted on closing.
        yield from log.forward(start)
