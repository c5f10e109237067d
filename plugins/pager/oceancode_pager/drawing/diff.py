"""Unified diffs are drawn with line numbers and colour."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from textual.strip import Strip

from oceancode_pager import themes
from oceancode_pager.drawing.code import coloured, folded
from oceancode_pager.drawing.lines import (
    BLANK,
    Piece,
    fit,
    gutter,
    hanging,
    line,
    tinted,
    with_visible_escapes,
)

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_SIGNS = {"+": ("added", "green"), "-": ("removed", "magenta")}


class Row(NamedTuple):
    kind: str
    """The kind is `+`, `-` or a space for a line of a file, or else `file`, `gap` or `note`."""
    text: str
    number: int = 0
    language: str = ""


def parse(diff: str) -> list[Row]:
    return list(_rows(with_visible_escapes(diff.replace("\t\n", "\n")).rstrip("\n").split("\n")))


def tally(rows: Sequence[Row]) -> list[Piece]:
    added, removed = (sum(row.kind == sign for row in rows) for sign in "+-")
    return [(f"+{added}", "green"), " ", (f"−{removed}", "magenta")]


def draw(rows: Sequence[Row], width: int) -> list[Strip]:
    digits = max(3, len(str(max((row.number for row in rows), default=0))))
    lines: list[Strip] = []
    for row in rows:
        if row.kind == "file":
            lines += [*([BLANK] if lines else []), fit(line((row.text, "strong")), width)]
        elif row.kind == "gap":
            lines.append(gutter((f"{'⋮':>{digits}}", "quiet")))
        elif row.kind == "note":
            lines += folded(line((row.text, "quiet")), width)
        else:
            tint, colour = _SIGNS.get(row.kind, ("", ""))
            head = gutter((f"{row.number:>{digits}} ", "quiet"), (f"{row.kind} ", colour))
            # The terminal theme marks changes by text colour, which syntax colours would hide.
            language = "" if themes.current == "terminal" else row.language
            code = folded(coloured(row.text, language)[0], width - head.cell_length)
            lines += [tinted(each, tint, width) if tint else each for each in hanging(head, code)]
    return lines


def _rows(lines: list[str]) -> Iterator[Row]:
    old = new = old_left = new_left = 0
    name, earlier_name, in_file = "", "", False
    for text in lines:
        sign = text[:1] or " "
        if (old_left > 0 or new_left > 0) and sign in "+- ":
            yield Row(sign, text[1:], old if sign == "-" else new, name.rpartition(".")[2])
            old, old_left = old + (sign != "+"), old_left - (sign != "+")
            new, new_left = new + (sign != "-"), new_left - (sign != "-")
        elif hunk := _HUNK.match(text):
            old, old_left, new, new_left = (int(number or 1) for number in hunk.groups())
            yield from [Row("gap", "")] if in_file else []
            in_file = True
        elif text.startswith("diff --git "):
            name, in_file, old_left, new_left = text.rpartition(" b/")[2], False, 0, 0
            yield Row("file", name or text)
        elif text.startswith("--- "):
            earlier_name = text[4:].removeprefix("a/")
        elif text.startswith("+++ "):
            named = earlier_name if text == "+++ /dev/null" else text[4:].removeprefix("b/")
            yield from [Row("file", named)] if named != name else []
            name, in_file = named, False
        elif text.startswith(("new file mode ", "deleted file mode ")):
            yield Row("note", text.partition(" mode ")[0])
        elif not text.startswith(("index ", "rename to ")):
            yield Row("note", text)
