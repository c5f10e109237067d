"""Seams are marks in a drawn line that take no room. They let a copy be the text as it was written.

A seam says that what stands before it in its line is only a gutter. In a line that was wrapped, it
also holds the spaces, if any, that join this part to the one above.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.segment import Segment
from textual.strip import Strip


class Seam(str):
    """This is an empty text, so it passes through whatever styles, pads and joins lines."""

    joint: str | None = None


class Start(NamedTuple):
    column: int
    """The line's own text starts here."""
    joint: str | None
    """What joins it to the line above, or None if it is a line of its own."""


def seam(joint: str | None = None) -> Segment:
    """Put this in a strip that has text, since joining strips drops the empty ones."""
    mark = Seam()
    mark.joint = joint
    return Segment(mark)


def seamed(parts: Sequence[Strip], source: str) -> Iterator[Strip]:
    """Mark the parts into which the one line `source` was wrapped."""
    done = 0
    for index, part in enumerate(parts):
        words = part.text.rstrip()
        at = max(done, source.find(words, done))
        yield Strip([seam(source[done:at]), *part]) if index else part
        done = at + len(words)


def start_of(strip: Strip) -> Start:
    start, column = Start(0, None), 0
    for segment in strip:
        if isinstance(mark := segment.text, Seam):
            start = Start(column, start.joint if mark.joint is None else mark.joint)
        column += segment.cell_length
    return start
