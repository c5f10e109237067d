"""What a call changed is drawn below its row: the start of the diff, which unfolds to all of it."""

from collections.abc import Sequence

from textual.strip import Strip

from oceancode_pager.drawing import diff, figures
from oceancode_pager.drawing.lines import Piece, indented, line

_ROWS = 14


def facts(rows: Sequence[diff.Row]) -> list[Piece]:
    """Return the figures for the call's own row."""
    files = sum(row.kind == "file" for row in rows)
    counted: list[Piece] = [(f"{figures.count(files, 'file')} ", "quiet")] if files > 1 else []
    return counted + (diff.tally(rows) if any(row.kind in ("+", "-") for row in rows) else [])


def draw(rows: Sequence[diff.Row], title: str, width: int, unfolded: bool) -> list[Strip]:
    names = [row.text for row in rows if row.kind == "file"]
    # The row of an edit has already named its file.
    if len(names) == 1 and f"/{title}".endswith(f"/{names[0]}"):
        rows = [row for row in rows if row.kind != "file"]
    shown = list(rows if unfolded or len(rows) <= _ROWS + 1 else rows[:_ROWS])
    if shown and shown[-1].kind == "file" and len(shown) < len(rows):
        shown.pop()
    drawn, hidden = diff.draw(shown, width - 2), rows[len(shown) :]
    if not unfolded and (hidden or len(drawn) > 2 * _ROWS):
        files = sum(row.kind == "file" for row in hidden)
        rest = figures.count(len(hidden) - files, "more line") if hidden else "more"
        rest += f", {figures.count(files, 'more file')}" if files else ""
        drawn[2 * _ROWS :] = []
        drawn.append(line((f"… {rest} ▸", "quiet")))
    return indented(drawn)
