"""One line above the prompt stands for the cards that the user has put aside."""

from textual.strip import Strip

from oceancode_pager.drawing import figures
from oceancode_pager.drawing.lines import fit, line
from oceancode_pager.widgets.card import CardPane
from oceancode_pager.widgets.panel import Panel


class AsideLine(Panel):
    def __init__(self, cards: CardPane) -> None:
        super().__init__()
        self._cards = cards

    def draw(self, width: int) -> list[Strip]:
        if not (aside := self._cards.queue.aside):
            return []
        number = figures.count(len(aside), "parked card")
        title = " ".join(aside[0].content["title"][:width].split())
        way_back = [("Tab", "sky"), (" answer", "quiet")]
        return [fit(line((f"? {number}  ", "yellow"), *way_back, (f" · {title}", "quiet")), width)]

    def on_click(self) -> None:
        self._cards.bring_back()
