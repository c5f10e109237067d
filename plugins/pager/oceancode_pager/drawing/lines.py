"""All text becomes lines of cells here, and is cleaned so that it cannot act on the terminal."""

import re
from collections.abc import Iterable, Sequence

from rich.console import RenderableType
from rich.segment import Segment
from rich.text import Text
from textual.strip import Strip

from oceancode import printable
from oceancode_pager.drawing.seams import Seam, seam, seamed, start_of
from oceancode_pager.themes import console

Piece = str | tuple[str, str]
"""A piece is text, alone or with the name of its style."""
BLANK = Strip([], 0)
_OVERWRITTEN = re.compile(r"^[^\n]*\r(?=[^\r\n])", re.M)
_BREAKS = str.maketrans("\u2028\u2029", "  ")


def clean(text: str) -> str:
    return printable(text).translate(_BREAKS).expandtabs(4)


def as_on_a_terminal(output: str) -> str:
    """Return the output as a terminal leaves it: a progress bar shows only its last state."""
    return clean(_OVERWRITTEN.sub("", output).rstrip())


def with_visible_escapes(text: str) -> str:
    """Make escape sequences visible, so nothing can hide in text that the user must approve."""
    return clean(text.replace("\x1b", "␛"))


def styled(*pieces: Piece) -> Text:
    text = Text()
    for piece in pieces:
        words, style = (piece, "") if isinstance(piece, str) else piece
        text.append(clean(words), style)
    return text


def line(*pieces: Piece) -> Strip:
    pairs = ((piece, "") if isinstance(piece, str) else piece for piece in pieces)
    return Strip(
        Segment(clean(words).replace("\n", " "), console.get_style(style, default="none"))
        for words, style in pairs
        if words
    )


def gutter(*pieces: Piece) -> Strip:
    """Return a line's start that is no part of its text, and so is never copied."""
    return Strip([*line(*pieces), seam()])


def fit(strip: Strip, width: int) -> Strip:
    if strip.cell_length <= width:
        return strip
    return strip.crop(0, width - 1) + line(("…", "quiet")) if width > 0 else BLANK


def padded(strip: Strip, width: int) -> Strip:
    strip = fit(strip, width)
    return strip + line(" " * (width - strip.cell_length))


def spread(left: Strip, right: Strip, width: int) -> Strip:
    """Put one strip at each end of a line, and shorten the left one if they do not fit."""
    if not right.cell_length:
        return fit(left, width)
    return fit(padded(left, width - right.cell_length - 1) + line(" ") + right, width)


def tinted(strip: Strip, style: str, width: int) -> Strip:
    return padded(strip, width).apply_style(console.get_style(style))


def wrapped(text: Text, width: int) -> list[Strip]:
    lines: list[Strip] = []
    for whole in text.split(allow_blank=True):
        parts = whole.wrap(console, max(2, width), overflow="fold")
        lines += seamed([Strip(part.render(console)) for part in parts], whole.plain)
    return lines


def paragraph(words: str, width: int, style: str = "") -> list[Strip]:
    return wrapped(styled((words, style)), width)


def hanging(head: Strip, lines: Iterable[Strip], below: Strip | None = None) -> list[Strip]:
    """Put `head` before the first line, and `below`, or as much space, before the others."""
    below = below or (gutter if start_of(head).column else line)(" " * head.cell_length)
    return [(below if index else head) + each for index, each in enumerate(lines)]


def indented(lines: Iterable[Strip], margin: Piece = "  ") -> list[Strip]:
    head = gutter(margin)
    return [head + each for each in lines]


def rendered(renderable: RenderableType, width: int) -> list[Strip]:
    options = console.options.update(width=max(2, width), height=None, highlight=False)
    return [
        Strip(
            Segment(
                text if isinstance(text, Seam) else clean(text),
                style and style.clear_meta_and_links(),
            )
            for text, style, control in segments
            if not control
        )
        for segments in console.render_lines(renderable, options, pad=False)
    ]


def picture(lines: Iterable[Sequence[Sequence[str]]], width: int) -> list[Strip]:
    """Convert a diagram from the engine's form, which is lines of (text, style) pairs."""
    return [fit(line(*((text, style) for text, style in pieces)), width) for pieces in lines]


def hints(*pairs: tuple[str, str], width: int) -> Strip:
    """Return a line of keys and what they do, leaving out the last ones if they do not fit."""
    strip = BLANK
    for key, effect in pairs:
        longer = strip + line(
            "  " if strip.cell_length else "", (key, "sky"), (f" {effect}", "quiet")
        )
        if longer.cell_length > width:
            break
        strip = longer
    return strip
