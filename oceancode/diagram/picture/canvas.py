"""A sparse grid of terminal cells, on which lines that meet join by themselves."""

from __future__ import annotations

from dataclasses import field
from itertools import groupby, pairwise
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from oceancode.records import record
from oceancode.text import printable

Piece = tuple[str, str]
"""Text and its Rich style."""
Line = list[Piece]
Point = tuple[int, int]

# A glyph's index is the sum of the sides that it touches.
_UP, _RIGHT, _DOWN, _LEFT = 1, 2, 4, 8
_SIDES = {(0, -1): _UP, (1, 0): _RIGHT, (0, 1): _DOWN, (-1, 0): _LEFT}
ROUND = " │─╰││╭├─╯─┴╮┤┬┼"
SQUARE = " │─└││┌├─┘─┴┐┤┬┼"
HEAVY = " ┃━┗┃┃┏┠━┛━┷┓┨┯╋"
DASHED = " ╎╌╰╎╎╭├╌╯╌┴╮┤┬┼"


class Pen(NamedTuple):
    glyphs: str
    style: str


def fit(text: str, width: int) -> str:
    """Return `text` as one printable line of at most `width` cells."""
    text = "".join(char if char.isprintable() else " " for char in printable(text))
    if cell_len(text) <= width:
        return text
    return set_cell_size(text, width - 1).rstrip() + "…" if width > 0 else ""


def cells(line: Line) -> int:
    return sum(cell_len(text) for text, _ in line)


def cut(line: Line, width: int) -> Line:
    kept: Line = []
    for text, style in line:
        if text := fit(text, width - cells(kept)):
            kept.append((text, style))
    return kept


@record
class Block:
    """A part of a picture. The flow enters at (0, 0), so the rows above the entry are negative."""

    exit: Point = (0, 0)
    width: int = 0
    top: int = 0
    bottom: int = 0
    _texts: dict[Point, Piece] = field(default_factory=dict)
    _strokes: dict[Point, tuple[int, Pen]] = field(default_factory=dict)

    def write(self, x: int, y: int, line: Line) -> None:
        """Write `line` starting at (x, y). Text hides any stroke beneath it."""
        for text, style in line:
            if size := cell_len(text):
                self._texts[x, y] = text, style
                x += size
                self._cover(x - 1, y)

    def stroke(self, pen: Pen, *corners: Point) -> None:
        """Draw straight lines from each corner to the next.

        A cell keeps the first pen used on it.
        """
        for (x, y), (to_x, to_y) in pairwise(corners):
            assert x == to_x or y == to_y
            dx, dy = (to_x > x) - (to_x < x), (to_y > y) - (to_y < y)
            while (x, y) != (to_x, to_y):
                self._touch(x, y, _SIDES[dx, dy], pen)
                x, y = x + dx, y + dy
                self._touch(x, y, _SIDES[-dx, -dy], pen)

    def put(self, other: Block, x: int, y: int) -> Point:
        """Draw `other` with its entry at (x, y), and return where its exit now is."""
        for (dx, dy), piece in other._texts.items():
            self._texts[x + dx, y + dy] = piece
        for (dx, dy), (sides, pen) in other._strokes.items():
            self._touch(x + dx, y + dy, sides, pen)
        self._cover(x + other.width - 1, y + other.top)
        self._cover(x, y + other.bottom)
        return x + other.exit[0], y + other.exit[1]

    @property
    def starts_with_wire(self) -> bool:
        return (0, 0) not in self._texts

    def lines(self) -> list[Line]:
        return [self._line(y) for y in range(self.top, self.bottom + 1)]

    def _line(self, y: int) -> Line:
        pieces, x = [], 0
        while x < self.width:
            sides, pen = self._strokes.get((x, y), (0, Pen(" ", "")))
            pieces.append(self._texts.get((x, y), (pen.glyphs[sides], pen.style)))
            x += cell_len(pieces[-1][0])
        while pieces and pieces[-1][0].isspace():
            pieces.pop()
        runs = groupby(pieces, key=lambda piece: piece[1])
        return [("".join(text for text, _ in run), style) for style, run in runs]

    def _touch(self, x: int, y: int, sides: int, pen: Pen) -> None:
        before, pen = self._strokes.get((x, y), (0, pen))
        self._strokes[x, y] = before | sides, pen
        self._cover(x, y)

    def _cover(self, x: int, y: int) -> None:
        self.width = max(self.width, x + 1)
        self.top, self.bottom = min(self.top, y), max(self.bottom, y)
