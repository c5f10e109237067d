"""A document is made of blocks, each of which is drawn only when it becomes visible."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path

from textual.strip import Strip

from oceancode_pager import themes
from oceancode_pager.drawing import lines
from oceancode_pager.drawing.lines import BLANK
from oceancode_pager.drawing.passages import Passage, sections

Key = tuple[float, int]
Draw = Callable[[int, bool], list[Strip]]
"""A drawing function takes the width, and whether the block is unfolded."""
_key = attrgetter("key")
_DIFF_ROWS = 50
_MAX_FILE_CHARACTERS = 1_000_000


@dataclass(eq=False)
class Block:
    draw: Draw
    tight: bool = False
    """No blank line comes between two tight blocks."""
    opens: str = ""
    """A click on the block opens the sub-agent with this id."""
    key: Key = (0, 0)
    """The key orders the block within its document."""
    ticks: Callable[[], object] | None = None
    """A block that shows a time is drawn again whenever this gives another value."""
    _drawn: tuple[object, list[Strip]] | None = None

    def lines(self, width: int, unfolded: bool) -> list[Strip]:
        conditions = width, unfolded, themes.current, self.ticks and self.ticks()
        if self._drawn is None or self._drawn[0] != conditions:
            try:
                drawn = self.draw(width, unfolded)
            except Exception as error:
                # One malformed entry must not end a session that has run for days.
                drawn = lines.paragraph(f"This cannot be shown: {error!r}", width, "quiet")
            self._drawn = conditions, drawn or [BLANK]
        return self._drawn[1]


class Document:
    def __init__(self, blocks: Iterable[Block] = ()) -> None:
        self.blocks = list(blocks)
        self.following = False
        """This is true while the reader stays scrolled to the end."""
        for index, block in enumerate(self.blocks):
            block.key = index, 0

    def first(self) -> Block | None:
        return self.blocks[0] if self.blocks else None

    def last(self) -> Block | None:
        return self.blocks[-1] if self.blocks else None

    def at(self, key: Key) -> Block | None:
        """Return the block with this key or, if that is gone, the next one."""
        index = bisect_left(self.blocks, key, key=_key)
        return self.blocks[index] if index < len(self.blocks) else None

    def before(self, block: Block) -> Block | None:
        index = bisect_left(self.blocks, block.key, key=_key)
        return self.blocks[index - 1] if index else None

    def after(self, block: Block) -> Block | None:
        index = bisect_right(self.blocks, block.key, key=_key)
        return self.blocks[index] if index < len(self.blocks) else None


def prose(text: str, margin: str = "") -> list[Block]:
    """Split Markdown of any length into blocks that are small enough to draw at once."""

    def draw(section: list[Passage], width: int, _: bool) -> list[Strip]:
        # The Markdown renderer is slow to import, so it loads on first use.
        from oceancode_pager.drawing.markdown import markdown

        return lines.indented(markdown(section, width - len(margin)), margin)

    return [Block(partial(draw, section)) for section in sections(text)]


def file(path: Path) -> list[Block]:
    """Return the blocks of a Markdown file, or one that says why it cannot be read."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as opened:
            return prose(opened.read(_MAX_FILE_CHARACTERS))
    except OSError as error:
        return [plain(f"{path} cannot be read: {error.strerror}.", "yellow")]


def plain(text: str, style: str = "") -> Block:
    return Block(lambda width, _: lines.paragraph(text, width, style))


def command(text: str) -> Block:
    def draw(width: int, _: bool) -> list[Strip]:
        from oceancode_pager.drawing.code import coloured, folded

        code = coloured(lines.with_visible_escapes(text), "bash")
        parts = (part for each in code for part in folded(each, width - 2))
        return lines.hanging(lines.gutter(("$ ", "quiet")), parts)

    return Block(draw)


def changes(text: str) -> list[Block]:
    """Split a diff of any length into blocks that are small enough to draw at once."""
    from oceancode_pager.drawing import diff

    parts: list[list[diff.Row]] = []
    for row in diff.parse(text):
        if not parts or row.kind == "file" or len(parts[-1]) == _DIFF_ROWS:
            parts.append([])
        parts[-1].append(row)

    def block(rows: list[diff.Row]) -> Block:
        space = [BLANK] if rows[0].kind == "file" and rows is not parts[0] else []
        return Block(lambda width, _: space + diff.draw(rows, width), tight=True)

    return [block(rows) for rows in parts]
