"""Markdown is split into passages, each of which can be drawn alone."""

import re
from collections.abc import Iterator

from oceancode_pager.drawing.lines import clean

Passage = tuple[str | None, str]
"""A passage holds the language of its fenced code, or None for prose, and then its text."""
_FENCE = re.compile(r"( *)(`{3,}+(?=[^`]*$)|~{3,}) *(\S*)")
_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) ")
_SECTION_CHARACTERS = 2000
_LIST_LINES = 50


def sections(text: str) -> list[list[Passage]]:
    """Return the text's passages in groups of about a screenful each."""
    found: list[list[Passage]] = []
    room = 0
    for passage in _passages(clean(text)):
        if passage[1].strip():
            if room <= 0:
                found.append([])
                room = _SECTION_CHARACTERS
            found[-1].append(passage)
            room -= len(passage[1])
    return found


def _passages(text: str) -> Iterator[Passage]:
    """Yield each piece of prose between blank lines, and each fenced block of code."""
    held: list[str] = []
    fence, language = "", None
    for text_line in text.split("\n"):
        if fence:
            closes = text_line.strip().startswith(fence) and not text_line.strip(f" {fence[0]}")
            fence = "" if closes else fence
            if closes and language is not None:
                yield language, "\n".join(held)
                held, language = [], None
                continue
        elif opening := _FENCE.match(text_line):
            fence = opening[2]
            # An indented fence belongs to a list, and stays in that list's passage.
            if not opening[1]:
                yield None, "\n".join(held)
                held, language = [], opening[3]
                continue
        elif held and _begins_passage(text_line, held):
            yield None, "\n".join(held)
            held = []
        held.append(text_line)
    yield language and f"{language} unfinished", "\n".join(held)


def _begins_passage(text_line: str, held: list[str]) -> bool:
    after_a_blank = not held[-1].strip() and bool(text_line[:1].strip())
    return after_a_blank or (len(held) >= _LIST_LINES and bool(_ITEM.match(text_line)))
