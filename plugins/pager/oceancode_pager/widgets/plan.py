"""These panes show the plan, and the diagram of the running workflow."""

from textual.strip import Strip

from oceancode import PlanRow
from oceancode_pager.drawing import lines
from oceancode_pager.drawing.lines import Piece, fit, line
from oceancode_pager.session import Session
from oceancode_pager.widgets.panel import Panel

# A row is done on its owner's word alone, so nothing here is green.
_MARKS = {
    "done": ("✓", "quiet", "quiet"),
    "active": ("▸", "sky", "bold"),
    "open": ("○", "quiet", ""),
    "blocked": ("!", "yellow", ""),
    "dropped": ("–", "quiet", "quiet"),
}
_BAR = 12
_TALL = 32
_ROOM_BESIDE_A_DIAGRAM = 26


def plan_row(row: PlanRow) -> list[Piece]:
    mark, colour, style = _MARKS[row["status"]]
    return [(mark, colour), " ", (row["text"], style)]


class PlanPane(Panel):
    """This pane shows the plan's progress, and the rows around the current one."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.folded = False

    def toggle(self) -> None:
        self.folded = not self.folded
        self.redraw()

    def on_click(self) -> None:
        self.toggle()

    def draw(self, width: int) -> list[Strip]:
        if not (rows := list(self._session.activity.plan.values())):
            return []
        states = [row["status"] for row in rows]
        full = _BAR * states.count("done") // max(1, len(rows) - states.count("dropped"))
        current, groups = _current(rows), self._session.activity.plan_groups()
        height = self.app.size.height
        limit = min(8 if len(groups) == 1 else 12, height // 7) if current else 0
        limit = 0 if self.folded else limit
        head = line(
            ("▾ " if limit else "▸ ", "quiet"),
            ("Plan", "bold"),
            (f" {_tally(rows)}  ", "quiet"),
            ("━" * full, "sky"),
            ("─" * (_BAR - full), "rule"),
        )
        if current and not limit:
            head += line("  ", *plan_row(current))
        if len(groups) > 1 and limit:
            shown = _by_owner(groups, limit)
        else:
            shown = [line(" ", *plan_row(row)) for row in _around_current(rows, limit)]
        return [*(fit(each, width) for each in (head, *shown)), *_gap(height)]


def _tally(rows: list[PlanRow]) -> str:
    return f"{sum(row['status'] == 'done' for row in rows)}/{len(rows)}"


def _current(rows: list[PlanRow]) -> PlanRow | None:
    left = (
        row for state in ("active", "open", "blocked") for row in rows if row["status"] == state
    )
    return next(left, None)


def _around_current(rows: list[PlanRow], limit: int) -> list[PlanRow]:
    index = rows.index(_current(rows) or rows[-1])
    first = max(0, min(index - (limit > 1), len(rows) - limit))
    return rows[first : first + limit]


def _by_owner(groups: list[tuple[str, list[PlanRow]]], limit: int) -> list[Strip]:
    """Share the lines among the owners. If there are too few, those at work come first."""
    hidden = len(groups) - max(1, limit - 1) if len(groups) > limit else 0
    if hidden:
        groups = sorted(groups, key=lambda group: not _current(group[1]))[:-hidden]
    heads = [line(" ", (name, "bold"), (f" {_tally(rows)} ", "quiet")) for name, rows in groups]
    column, drawn = max(head.cell_length for head in heads) + 1, []
    for head, (_, rows) in zip(heads, groups, strict=True):
        shown = _around_current(rows, limit // len(groups))
        drawn += lines.hanging(lines.padded(head, column), (line(*plan_row(row)) for row in shown))
    return drawn + [line((f" … {hidden} more · Ctrl+T", "quiet"))] * bool(hidden)


class DiagramPane(Panel):
    """This pane appears by itself if the window has room for it, and otherwise on request."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._wanted: bool | None = None

    def toggle(self) -> None:
        self._wanted = not self.lines
        self.redraw()

    def draw(self, width: int) -> list[Strip]:
        if not (pictures := list(self._session.activity.pictures.values())):
            return []
        fits = len(pictures[-1]) + _ROOM_BESIDE_A_DIAGRAM <= self.app.size.height
        if not (fits if self._wanted is None else self._wanted):
            return []
        drawn = lines.indented(lines.picture(pictures[-1], width - 2))
        return [*drawn, *_gap(self.app.size.height)]


def _gap(height: int) -> list[Strip]:
    return [lines.BLANK] if height >= _TALL else []
