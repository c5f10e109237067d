"""A menu is a list with one highlighted item. The widget that owns it passes on the keys."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from textual import events
from textual.message import Message
from textual.strip import Strip

from oceancode_pager.drawing import lines
from oceancode_pager.drawing.lines import Piece, line
from oceancode_pager.widgets.panel import Panel

_MARGINS = 6
"""The cursor, the gap before a note and the arrows take this many columns."""


@dataclass
class Item:
    label: Sequence[Piece]
    value: Any
    """An item whose value is None is drawn as a divider."""
    note: str = ""
    detail: str = ""
    """This has a line of its own, below the label."""


class Menu(Panel):
    class Moved(Message):
        pass

    @dataclass
    class Clicked(Message):
        menu: "Menu"
        again: bool
        """This is true if the clicked item was already highlighted."""

    def __init__(self, id: str | None = None, *, max_lines: int = 8, wraps: bool = False) -> None:
        super().__init__(id)
        self.items: Sequence[Item] = ()
        self.index, self.max_lines = 0, max_lines
        self.has_cursor = True
        self._wraps, self._top = wraps, 0
        self._item_of_line: list[int] = []

    @property
    def value(self) -> Any:
        return self.items[self.index].value if self.items else None

    def show(self, items: Sequence[Item], index: int = 0) -> None:
        self.items, self.index = items, max(0, min(index, len(items) - 1))
        self.redraw()

    def move(self, step: int) -> None:
        for _ in self.items:
            self.index = (self.index + step) % len(self.items)
            if self.value is not None:
                break
        self.redraw()
        self.post_message(self.Moved())

    def page(self, pages: int) -> None:
        if self.items:
            self.index = max(0, min(self.index + pages * self.max_lines, len(self.items) - 1))
            self.move(pages if self.value is None else 0)

    def scroll_to_end(self) -> None:
        """Show as many of the last items as fit below the highlighted one."""
        self._top = len(self.items)

    def label(self, item: Item, width: int) -> Sequence[Piece]:
        """Return what stands for the item in this many columns."""
        return item.label

    def draw(self, width: int) -> list[Strip]:
        if not self.items:
            return []
        self._top = max(0, min(self._top, self.index, len(self.items) - self.max_lines))
        self._top = max(self._top, self.index - self.max_lines + 1)
        shown = range(self._top, min(len(self.items), self._top + self.max_lines))
        notes = max(line(self.items[n].note).cell_length for n in shown)
        room = max(width // 2, width - notes - _MARGINS)
        column = min(room, max(line(*self.items[n].label).cell_length for n in shown))
        drawn = [(n, each) for n in shown for each in self._item(n, column, width)]
        first = next(y for y, (n, _) in enumerate(drawn) if n == self.index)
        last = sum(n <= self.index for n, _ in drawn)
        drawn = drawn[min(first, max(0, last - self.max_lines)) :][: self.max_lines]
        self._item_of_line = [n for n, _ in drawn]
        strips = [each for _, each in drawn]
        for y, arrow, end in ((0, "↑", 0), (-1, "↓", len(self.items) - 1)):
            if self._item_of_line[y] != end:
                strips[y] = strips[y].crop(0, width - 2) + line((f" {arrow}", "sky"))
        return strips

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y >= len(self._item_of_line):
            return
        index = self._item_of_line[offset.y]
        if self.items[index].value is not None:
            again, self.index = self.has_cursor and index == self.index, index
            self.move(0)
            self.post_message(self.Clicked(self, again))

    def on_mouse_scroll_down(self) -> None:
        self.move(1)

    def on_mouse_scroll_up(self) -> None:
        self.move(-1)

    def _item(self, index: int, column: int, width: int) -> list[Strip]:
        item, chosen = self.items[index], self.has_cursor and index == self.index
        if item.value is None:
            return [line(("─" * width, "rule"))]
        if self._wraps:
            drawn = lines.wrapped(lines.styled(*item.label), width - 2)
        elif item.note:
            drawn = [lines.padded(line(*item.label), column) + line((f"  {item.note}", "quiet"))]
        else:
            drawn = [line(*self.label(item, width - 2))]
        if item.detail:
            drawn.append(line((f"  {item.detail}", "thought")))
        drawn = lines.hanging(line(("❯ ", "strong") if chosen else "  "), drawn)
        return [lines.tinted(each, "band" if chosen else "none", width) for each in drawn]
