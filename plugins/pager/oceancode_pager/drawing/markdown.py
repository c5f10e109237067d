"""Markdown is drawn by passages, so only the last is drawn again while an answer streams."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import (
    BlockQuote,
    CodeBlock,
    Heading,
    ListItem,
    Markdown,
    MarkdownElement,
    Paragraph,
)
from rich.segment import Segment
from textual.strip import Strip

from oceancode_pager import themes
from oceancode_pager.drawing.code import coloured, folded
from oceancode_pager.drawing.lines import BLANK, indented, paragraph, rendered, wrapped
from oceancode_pager.drawing.literals import keep_literal
from oceancode_pager.drawing.passages import Passage
from oceancode_pager.drawing.seams import seam

_TASK = re.compile(r"^( *[-*+] )\[([ xX])\] ", re.M)
_CODE_LINES = 40
_LONGEST_PASSAGE = 20_000
# HTML is switched off, or `List<int>` would lose its `<int>`.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
# A line of `=` in a command's output, or one such as `[1]: text`, would vanish.
_PARSER.disable(["lheading", "reference"])
_PARSER.inline.ruler.before("escape", "literal", keep_literal)


def markdown(passages: Iterable[Passage], width: int) -> list[Strip]:
    lines: list[Strip] = []
    for language, passage in passages:
        if language is None:
            drawn = _prose(passage, width, themes.current)
        else:
            drawn = _drawn_diagram(passage, language, width) or _code(passage, language, width)
        lines += [BLANK, *drawn] if lines and drawn else drawn
    return lines


@lru_cache(128)
def _prose(passage: str, width: int, _theme: str) -> list[Strip]:
    if len(passage) > _LONGEST_PASSAGE:
        return paragraph(passage.rstrip(), width)
    ticked = _TASK.sub(lambda task: task[1] + ("☐ " if task[2] == " " else "☑ "), passage)
    # Rich draws nothing for some passages, such as an empty heading.
    lines = rendered(_Markdown(ticked), width) or paragraph(passage, width)
    filled = [index for index, each in enumerate(lines) if each.text.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _code(code: str, language: str, width: int) -> list[Strip]:
    name, _, unfinished = language.partition(" ")
    lines = code.split("\n")
    # A string may be coloured wrongly across two parts, so finished code is kept whole.
    size = _CODE_LINES if unfinished else 10 * _CODE_LINES
    parts = ("\n".join(lines[start : start + size]) for start in range(0, len(lines), size))
    return [each for part in parts for each in _code_part(part, name, width, themes.current)]


@lru_cache(64)
def _code_part(code: str, language: str, width: int, _theme: str) -> list[Strip]:
    return indented(part for each in coloured(code, language) for part in folded(each, width - 2))


def _drawn_diagram(source: str, language: str, width: int) -> list[Strip]:
    if language.lower() != "mermaid":
        return []
    from oceancode_pager.drawing.mermaid import diagram

    return (
        indented(paragraph(drawn, width - 2, "cyan"))
        if (drawn := diagram(source, width - 2))
        else []
    )


def _segments(lines: Iterable[Strip]) -> RenderResult:
    for each in lines:
        yield from each
        yield Segment.line()


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return _segments(_code(self.text.plain.rstrip(), self.lexer_name, options.max_width))


class _Paragraph(Paragraph):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return _segments(wrapped(self.text, options.max_width))


class _Quote(BlockQuote):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        inner = options.update(width=options.max_width - 4)
        bar = Strip([Segment("▌ ", self.style), seam()])
        quoted = console.render_lines(self.elements, inner, style=self.style)
        return _segments(bar + Strip(each) for each in quoted)


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return _segments(wrapped(self.text, options.max_width))


class _Item(ListItem):
    def render_number(
        self, console: Console, options: ConsoleOptions, number: int, last_number: int
    ) -> RenderResult:
        """Draw the item's number with its dot, or `2 files` would read as a count."""
        parts = iter(super().render_number(console, options, number, last_number))
        if isinstance(numeral := next(parts, None), Segment):
            yield Segment(f"{numeral.text[1:-1]}. ", numeral.style)
        yield from parts


class _Markdown(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {
        **Markdown.elements,
        "paragraph_open": _Paragraph,
        "blockquote_open": _Quote,
        "fence": _Code,
        "code_block": _Code,
        "heading_open": _Heading,
        "list_item_open": _Item,
    }

    def __init__(self, text: str) -> None:
        # A link's address is always shown, and never hidden behind its text.
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(text)
        for token in (child for block in self.parsed for child in block.children or ()):
            # Models break lines on purpose, so every break is kept.
            if token.type == "softbreak":
                token.type = "hardbreak"
