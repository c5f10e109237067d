"""A card's body is what stands above its options: the title, the text and an option's details."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from textual.strip import Strip

from oceancode import Option
from oceancode_pager.drawing import lines
from oceancode_pager.transcript import blocks
from oceancode_pager.transcript.blocks import Block

_ROW = re.compile(r"(.{8}  )(.*)")
"""A line of the pre-flight card has its heading, or spaces, in the first ten columns."""
_HEADING_COLUMNS = 10
Row = tuple[str, str]


def head_and_text(card: dict[str, Any]) -> list[Block]:
    title = blocks.plain(lines.with_visible_escapes(card["title"]), "bold")
    if path := card.get("file"):
        return [_tight(title), _tight(blocks.plain(path, "quiet")), *blocks.file(Path(path))]
    if card["kind"] == "preflight":
        return [title, *_preflight(lines.with_visible_escapes(card["body"]))]
    return [title, *_formatted(card["body"], card["format"])]


def details(option: Option) -> list[Block]:
    words = _formatted(option.get("detail", ""), "markdown")
    return words + _formatted(option.get("diff", ""), "diff")


def is_compared(option: Option) -> bool:
    """Return whether the option has details to weigh against those of the others."""
    return not option.get("takes_text") and bool(details(option))


def file_version(card: dict[str, Any]) -> tuple[int, ...]:
    """Return a value that changes whenever the card's file is saved, replaced or deleted."""
    try:
        status = Path(card["file"]).stat()
    except (KeyError, OSError):
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _tight(block: Block) -> Block:
    block.tight = True
    return block


def _formatted(text: str, format: str) -> list[Block]:
    if not text.strip():
        return []
    if format == "diff":
        return blocks.changes(text)
    if format == "markdown":
        return blocks.prose(text)
    if format == "command":
        return [blocks.command(text)]
    return [blocks.plain(lines.with_visible_escapes(text))]


def _preflight(text: str) -> list[Block]:
    """Draw the rows so that each wraps under its own column, below any objection."""
    objection, gap, rows = text.partition("\n\n")
    if not gap or _ROW.fullmatch(text.partition("\n")[0]):
        objection, rows = "", text
    table = list(map(_row, rows.split("\n")))

    def draw(width: int, _: bool) -> list[Strip]:
        drawn: list[Strip] = []
        for heading, words in table:
            head = lines.line((heading.ljust(_HEADING_COLUMNS), "sky"))
            wrapped = lines.paragraph(words, width - _HEADING_COLUMNS)
            drawn += lines.hanging(head, wrapped)
        return drawn

    return [*([blocks.plain(objection, "yellow")] if objection else []), Block(draw)]


def _row(text: str) -> Row:
    return (found[1].strip(), found[2]) if (found := _ROW.fullmatch(text)) else ("", text)
