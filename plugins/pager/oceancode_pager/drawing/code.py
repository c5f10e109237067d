"""Source code is coloured with Pygments."""

from functools import lru_cache
from itertools import accumulate

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, String, is_token_subtype
from pygments.util import ClassNotFound
from rich.cells import cell_len, chop_cells
from textual.strip import Strip

from oceancode_pager.drawing.lines import Piece, line
from oceancode_pager.drawing.seams import seamed

_STYLES = {
    Comment: "quiet",
    Keyword: "magenta",
    String: "green",
    Number: "yellow",
    Name.Function: "blue",
    Name.Class: "blue",
    Name.Tag: "blue",
    Name.Builtin: "cyan",
    Name.Decorator: "cyan",
    Generic.Inserted: "green",
    Generic.Deleted: "magenta",
}
_LONGEST_COLOURED = 20_000
"""Longer code stays plain, because some lexers are slow and the screen waits for them."""


def coloured(code: str, language: str) -> list[Strip]:
    """Return one coloured strip for each line of the code, without wrapping."""
    lexer = _lexer(language.lower()) if language and len(code) <= _LONGEST_COLOURED else None
    if lexer is None:
        return [line(text) for text in code.split("\n")]
    lines: list[list[Piece]] = [[]]
    for _, kind, text in lexer.get_tokens_unprocessed(code + "\n"):
        families = (family for family in _STYLES if is_token_subtype(kind, family))
        style = next((_STYLES[family] for family in families), "")
        first, *others = text.split("\n")
        lines[-1].append((first, style))
        lines += [[(other, style)] for other in others]
    return [line(*pieces).simplify() for pieces in lines[:-1]]


def folded(strip: Strip, width: int) -> list[Strip]:
    """Wrap a strip at the edge, not between words, so that every space is kept."""
    width = max(2, width)
    if strip.cell_length <= width:
        return [strip]
    parts = strip.divide(accumulate(map(cell_len, chop_cells(strip.text, width))))
    return list(seamed(parts, strip.text))


@lru_cache(64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None
