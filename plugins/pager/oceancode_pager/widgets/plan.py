"""These panes show the plan, and the diagram of the running workflow."""

from textual.strip import Strip

from oceancode import PlanRow
from oceancode_pager.drawing import lines
from oceancode_pager.drawing.lines import Piece, fit, line
from oceancode_pager.session import Session
from oceancode_pager.widgets.panel import Panel

_MARKS = {
    "done": ("✓", "green", "quiet"),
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
        done = states.count("done")
        full = _BAR * done // max(1, len(rows) - states.count("dropped"))
        left = [state for state in ("active", "open", "blocked") if state in states]
        limit = min(8, self.app.size.height // 7) if left and not self.folded else 0
        head = line(
            ("▾ " if limit else "▸ ", "quiet"),
            ("Plan", "bold"),
            (f" {done}/{len(rows)}  ", "quiet"),
            ("━" * full, "green"),
            ("─" * (_BAR - full), "rule"),
        )
        current = states.index(left[0]) if left else 0
        if left and not limit:
            head += line("  ", *plan_row(rows[current]))
        first = max(0, min(current - (limit > 1), len(rows) - limit))
        shown = [line(" ", *plan_row(row)) for row in rows[first : first + limit]]
        return [*(fit(each, width) for each in (head, *shown)), *_gap(self.app.size.height)]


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
