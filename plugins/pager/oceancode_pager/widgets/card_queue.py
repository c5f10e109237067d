"""The open cards wait in a queue, whose first card is the one that is shown."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from oceancode import Answer, Option


@dataclass
class Card:
    content: dict[str, Any]
    """The content has the shape of an `ask` event."""
    answer: Callable[[Answer], None]
    is_parked: bool = False
    """Nothing waits for this card, so Esc puts it aside and does not say no."""

    @property
    def id(self) -> str:
        return str(self.content["id"])

    @property
    def options(self) -> list[Option]:
        options: list[Option] = self.content["options"]
        return options

    @property
    def is_the_pagers(self) -> bool:
        """Return whether the pager itself asks, as about trust, and not the session."""
        return "agent" not in self.content

    def option_numbered(self, text: str) -> int | None:
        """Return the index of the option whose number is this text."""
        numbers = [str(index + 1) for index in range(len(self.options))]
        return numbers.index(text) if text in numbers else None


class CardQueue:
    def __init__(self) -> None:
        self.waiting: list[Card] = []
        self.aside: list[Card] = []
        """The user has put these parked cards out of sight. They are still open."""

    @property
    def first(self) -> Card | None:
        return self.waiting[0] if self.waiting else None

    @property
    def shows_parked(self) -> bool:
        return bool(self.first and self.first.is_parked)

    @property
    def can_turn(self) -> bool:
        """A card of the pager's own must be answered before any other is shown."""
        return len(self.waiting) > 1 and not self.waiting[0].is_the_pagers

    def find(self, card_id: str) -> Card | None:
        cards = (*self.waiting, *self.aside)
        return next((each for each in cards if each.id == card_id), None)

    def put(self, card: Card, *, first: bool = False) -> None:
        place = len(self.waiting)
        # One that holds up work passes the parked ones, but never the one that is being read.
        while place > 1 and self.waiting[place - 1].is_parked and not card.is_parked:
            place -= 1
        self.waiting.insert(0 if first else place, card)

    def withdraw(self, card_id: str) -> None:
        self.waiting = [each for each in self.waiting if each.id != card_id]
        self.aside = [each for each in self.aside if each.id != card_id]

    def park(self, card_ids: Collection[str]) -> None:
        for card in self.waiting:
            card.is_parked = card.id in card_ids

    def put_aside(self) -> None:
        """Put all parked cards aside at once. One Esc too many for each would interrupt the run."""
        self.aside += [each for each in self.waiting if each.is_parked]
        self.waiting = [each for each in self.waiting if not each.is_parked]

    def bring_back(self) -> None:
        self.waiting, self.aside = [*self.waiting, *self.aside], []

    def turn(self, step: int) -> None:
        self.waiting = [*self.waiting[step:], *self.waiting[:step]]
