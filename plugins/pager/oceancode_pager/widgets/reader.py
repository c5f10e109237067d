"""A reader scrolls through a document. Its work depends only on the visible lines."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from textwrap import dedent
from typing import NamedTuple

from rich.style import Style
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.timer import Timer
from textual.widget import Widget

from oceancode_pager.drawing.lines import BLANK, line
from oceancode_pager.drawing.seams import start_of
from oceancode_pager.transcript.blocks import Block, Document, Key
from oceancode_pager.widgets.panel import filled

_WHEEL_LINES = 3
_TICK_SECONDS = 0.5
_SELECTED = Style(reverse=True)


class Position(NamedTuple):
    block: Key
    line: int
    column: int = 0


class Line(NamedTuple):
    position: Position
    strip: Strip


class Reader(Widget):
    # Textual's own selection needs line numbers, which a document does not have.
    ALLOW_SELECT = False

    @dataclass
    class Opened(Message):
        agent: str

    def __init__(
        self, document: Document | None = None, id: str | None = None, *, follows: bool = False
    ) -> None:
        """A reader that `follows` stays at the end until the user scrolls up."""
        super().__init__(id=id)
        self._follows, self._all_unfolded = follows, False
        self._next_tick: Timer | None = None
        self.load(document or Document())

    def load(self, document: Document) -> None:
        self.document = document
        self._toggled: set[Key] = set()
        self._pressed: Position | None = None
        self._selected: tuple[Position, Position] | None = None
        self._scroll_to_position(None if self._follows else Position((-1, 0), 0))

    def replace(self, document: Document) -> None:
        """Show a new version of the document, scrolled as far as the old one was."""
        top = self._top
        self.load(document)
        self._scroll_to_position(top)

    def redraw(self) -> None:
        self._visible_cache: list[Line] | None = None
        self.refresh()

    def catch_up(self) -> None:
        """Repaint only the lines that changed, which is mostly one while an answer streams."""
        before, self._visible_cache = self._visible_cache, None
        # A full repaint is already due.
        if before is None:
            return
        for y, (old, new) in enumerate(zip_longest(before, self._visible_lines())):
            if old != new:
                self.refresh(Region(0, y, self.size.width, 1))

    def measure(self, width: int, limit: int) -> int:
        """Return the document's height in lines, but at most `limit`."""
        first = self.document.first()
        return len(list(islice(self._lines_from(first, 0, width), limit)))

    def scroll_lines(self, count: int) -> None:
        if visible := self._visible_lines():
            self._scroll_to_position(self._moved(visible[0].position, count))

    def action_page(self, pages: int) -> None:
        self.scroll_lines(pages * max(1, self.size.height - 2))

    def to_start(self) -> None:
        if first := self.document.first():
            self._scroll_to_position(Position(first.key, 0))

    def to_end(self) -> None:
        self._scroll_to_position(None)

    def toggle_all(self) -> None:
        self._all_unfolded, self._toggled = not self._all_unfolded, set()
        self.redraw()

    def render_line(self, y: int) -> Strip:
        visible = self._visible_lines()
        if y >= len(visible):
            return filled(self, BLANK)
        position, strip = visible[y]
        if span := self._span(position, strip):
            start, end = span
            middle = strip.crop(start, end).apply_style(_SELECTED)
            strip = Strip.join([strip.crop(0, start), middle, strip.crop(end)])
        return filled(self, strip)

    def on_resize(self) -> None:
        self.redraw()

    def on_mouse_scroll_down(self, event: events.MouseEvent) -> None:
        event.stop()
        self.scroll_lines(_WHEEL_LINES)

    def on_mouse_scroll_up(self, event: events.MouseEvent) -> None:
        event.stop()
        self.scroll_lines(-_WHEEL_LINES)

    # A drag selects and copies text, and a click folds or unfolds a block.

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._selected = None
        self._pressed = self._position_of(event) if event.button == 1 else None
        if self._pressed:
            self.capture_mouse()
        self.refresh()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._pressed is None:
            return
        y = event.screen_y - self.content_region.y
        if not 0 < y < self.size.height - 1 and self._selected:
            self.scroll_lines(1 if y > 0 else -1)
        if (position := self._position_of(event)) and (position != self._pressed or self._selected):
            self._selected = min(position, self._pressed), max(position, self._pressed)
            self.refresh()

    def on_mouse_up(self, event: events.MouseUp) -> None:
        self.release_mouse()
        pressed, self._pressed = self._pressed, None
        if self._selected:
            self.app.copy_to_clipboard(self._selected_text(*self._selected))
        elif pressed and (block := self.document.at(pressed.block)):
            self._click(block)

    def _click(self, block: Block) -> None:
        if block.opens:
            self.post_message(self.Opened(block.opens))
            return
        top, before = self._visible_lines()[0].position, self._lines_of(block, self.size.width)
        self._toggled ^= {block.key}
        # The block unfolds downwards, so its first line must stay visible.
        if self._lines_of(block, self.size.width) != before:
            self._scroll_to_position(min(top, Position(block.key, 0)))

    def _position_of(self, event: events.MouseEvent) -> Position | None:
        x, y = event.screen_offset - self.content_region.offset
        if not (visible := self._visible_lines()):
            return None
        return visible[max(0, min(y, len(visible) - 1))].position._replace(column=max(0, x))

    def _span(self, position: Position, strip: Strip) -> tuple[int, int] | None:
        if self._selected is None:
            return None
        start, end = self._selected
        if not start[:2] <= position[:2] <= end[:2]:
            return None
        last = end.column + 1 if position[:2] == end[:2] else strip.cell_length
        first = max(start_of(strip).column, start.column if position[:2] == start[:2] else 0)
        return first, max(first, last)

    def _selected_text(self, start: Position, end: Position) -> str:
        taken: list[str] = []
        for position, strip in self._lines_from(
            self.document.at(start.block), start.line, self.size.width
        ):
            if position > end:
                break
            span = self._span(position, strip) or (0, 0)
            text, (column, joint) = strip.crop(*span).text.rstrip(), start_of(strip)
            if taken and joint is not None:
                taken[-1] += joint + text
            else:
                taken.append(" " * (span[0] - column) + text)
        return dedent("\n".join(taken)).strip()

    # The methods below work out which lines are visible.

    def _scroll_to_position(self, top: Position | None) -> None:
        self._top = top
        self.document.following = top is None
        self.redraw()

    def _visible_lines(self) -> list[Line]:
        if self._visible_cache is None:
            self._visible_cache = self._find_visible_lines(*self.size) if self.size.area else []
        return self._visible_cache

    def _find_visible_lines(self, width: int, height: int) -> list[Line]:
        if self._top is not None:
            below = self._lines_from(self.document.at(self._top.block), self._top.line, width)
            visible = list(islice(below, height + 1))
            if len(visible) > height:
                return _with_sign(
                    visible[:height], width, "↓ Ctrl+End" if self._follows else "↓ more"
                )
            if self._follows:
                self._top, self.document.following = None, True
        if (last := self.document.last()) is None:
            return []
        top = self._moved(Position(last.key, len(self._lines_of(last, width))), -height)
        return list(islice(self._lines_from(self.document.at(top.block), top.line, width), height))

    def _moved(self, position: Position, count: int) -> Position:
        block, number, width = (
            self.document.at(position.block),
            position.line + count,
            self.size.width,
        )
        if block is None:
            return position
        while number < 0 and (earlier := self.document.before(block)):
            number += len(self._lines_of(earlier, width)) + _gap(earlier, block)
            block = earlier
        return Position(block.key, max(0, number))

    def _lines_from(self, block: Block | None, number: int, width: int) -> Iterator[Line]:
        while block:
            lines = self._lines_of(block, width)
            for each in range(number, len(lines)):
                yield Line(Position(block.key, each), lines[each])
            later = self.document.after(block)
            gap = bool(later and _gap(block, later))
            if gap and number <= len(lines):
                yield Line(Position(block.key, len(lines)), BLANK)
            block, number = later, max(0, number - len(lines) - gap)

    def _lines_of(self, block: Block, width: int) -> list[Strip]:
        if block.ticks and not self._next_tick:
            self._next_tick = self.set_timer(_TICK_SECONDS, self._tick)
        return block.lines(width, self._all_unfolded != (block.key in self._toggled))

    def _tick(self) -> None:
        self._next_tick = None
        self.catch_up()


def _gap(block: Block, later: Block) -> bool:
    return not (block.tight and later.tight)


def _with_sign(visible: list[Line], width: int, text: str) -> list[Line]:
    """Replace the last line with a sign that more follows, so no line is shown in part."""
    sign = line((f" {text} ", "sky")).apply_style(_SELECTED)
    position, strip = visible[-1]
    rest = (BLANK if len(visible) > 2 else strip).adjust_cell_length(
        max(0, width - sign.cell_length)
    )
    return [*visible[:-1], Line(position, rest + sign)]
