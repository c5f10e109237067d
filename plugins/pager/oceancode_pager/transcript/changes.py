"""What a call changed is drawn below its row: the start of the diff, which unfolds to all of it."""

import re
from collections.abc import Sequence

from textual.strip import Strip

from oceancode_pager.drawing import diff, figures
from oceancode_pager.drawing.lines import Piece, fit, indented, line

_ROWS = 14
_MOST_LISTED = 5
_MORE_FILES = re.compile(r"\[(\d{1,9}) more files? changed")


def facts(rows: Sequence[diff.Row]) -> list[Piece]:
    """Return the figures for the call's own row."""
    files, tally = _count_files(rows), _tally(rows)
    counted = figures.count(files, "file") + " " * bool(tally)
    return [(counted, "quiet"), *tally] if files > 1 else tally


def draw(rows: Sequence[diff.Row], title: str, width: int, unfolded: bool) -> list[Strip]:
    """Draw a diff. Its one file is not named again if the row's `title` names it."""
    names = [row.text for row in rows if row.kind == "file"]
    if len(names) == 1 and f"/{title}".endswith(f"/{names[0]}"):
        rows = [row for row in rows if row.kind != "file"]
    width -= 2
    if unfolded:
        return indented(diff.draw(rows, width))
    shown = len(rows) if len(rows) <= _ROWS + 1 else _ROWS - (rows[_ROWS - 1].kind == "file")
    drawn = diff.draw(rows[:shown], width)
    if shown == len(rows) and len(drawn) <= 2 * _ROWS:
        return indented(drawn)
    rest, *later = _by_file(rows[shown:])
    listed = [
        fit(line((file[0].text, "strong"), "  ", *_tally(file)), width)
        for file in later[:_MOST_LISTED]
    ]
    unlisted = _count_files(rows[shown:]) - len(listed)
    return indented(
        [
            *drawn[: 2 * _ROWS],
            *([_more(len(rest), "more line")] if rest or not later else []),
            *listed,
            *([_more(unlisted, "more file")] if later and (unlisted or not rest) else []),
        ]
    )


def _by_file(rows: Sequence[diff.Row]) -> list[list[diff.Row]]:
    """Split rows at each file. The first part has those before any file, and may be empty."""
    parts: list[list[diff.Row]] = [[]]
    for row in rows:
        parts += [[]] if row.kind == "file" else []
        parts[-1].append(row)
    return parts


def _count_files(rows: Sequence[diff.Row]) -> int:
    notes = (_MORE_FILES.match(row.text) for row in rows if row.kind == "note")
    return sum(row.kind == "file" for row in rows) + sum(int(each[1]) for each in notes if each)


def _tally(rows: Sequence[diff.Row]) -> list[Piece]:
    """Count the lines, unless a note in brackets says that some are left out."""
    is_whole = not any(row.kind == "note" and row.text.startswith("[") for row in rows)
    return diff.tally(rows) if is_whole and any(row.kind in ("+", "-") for row in rows) else []


def _more(number: int, noun: str) -> Strip:
    return line((f"… {figures.count(number, noun) if number else 'more'} ▸", "quiet"))
