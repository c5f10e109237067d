"""Draws one line for each piece of work: its state, task, current activity and figures."""

from time import time

from rich.text import Text

from oceancode import DockRenderer, DockRow, format_duration, printable

_MARKS = {
    "running": ("⸬", "sky_blue1"),
    "waiting": ("◌", "dim"),
    # Work that has ended is not thereby proven, so it gets no green tick.
    "completed": ("●", "none"),
    "stopped": ("■", "yellow"),
    "failed": ("✗", "red"),
}
_QUIET_SECONDS = 10
_WORRYING_SECONDS = 60
_LEAST_FOR_WORDS = 24


class RowRenderer(DockRenderer):
    def render(self, row: DockRow, width: int) -> Text:
        mark, colour = _MARKS[row["state"]]
        words = Text.assemble((mark, colour), " ")
        if row["kind"] != "agent":
            words.append(f"{row['kind']} ", "dim")
        figures = _figures(row, time())
        while figures and width - _joined(figures).cell_len < _LEAST_FOR_WORDS:
            figures.pop(len(figures) // 2 if len(figures) > 2 else -1)
        right = _joined(figures)
        room = max(1, width - right.cell_len - 2)

        title, activity = Text(_one_line(row["title"])), _one_line(row["activity"])
        if activity and not row["ended"]:
            # A long title is shortened, so that the current activity is always visible.
            spare = room - words.cell_len - 3
            title.truncate(max(spare - len(activity), spare // 2, 1), overflow="ellipsis")
            title.append(f" — {activity}", "dim")
        words.append(title).truncate(room, overflow="ellipsis", pad=True)
        return Text.assemble(words, "  ", right, no_wrap=True)


def _figures(row: DockRow, now: float) -> list[Text]:
    if row["kind"] == "queued":
        return []
    figures = []
    quiet = now - row["heard"]
    if row["kind"] == "agent" and row["state"] == "running" and quiet >= _QUIET_SECONDS:
        style = "orange1" if quiet >= _WORRYING_SECONDS else "dim"
        figures.append(Text(f"{format_duration(quiet)} silent", style))
    if tools := row["tools"]:
        figures.append(Text("1 tool" if tools == 1 else f"{tools} tools", "dim"))
    if tokens := row["tokens"]:
        figures.append(Text(f"{tokens} tok" if tokens < 1000 else f"{tokens // 1000}k tok", "dim"))
    return [*figures, Text(format_duration(max(0, (row["ended"] or now) - row["started"])), "dim")]


def _joined(figures: list[Text]) -> Text:
    return Text.assemble((" · ", "dim")).join(figures)


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())
