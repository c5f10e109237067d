"""The dock has a head for the run, and a row for each piece of work, which plugins draw."""

from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.message import Message
from textual.strip import Strip

from oceancode import DockRow, format_duration
from oceancode_pager.drawing import figures, lines
from oceancode_pager.drawing.lines import Piece, fit, line, padded, spread
from oceancode_pager.session import Session
from oceancode_pager.widgets.panel import Panel

_GROUPS = {"agent": "Agents", "workflow": "Workflows", "queued": "Queued"}
_STOP = "[stop]"
_BUTTONS = len(f" ↗ {_STOP}")
_MAX_LINES_A_ROW = 4


class Dock(Panel, can_focus=True):
    FOCUS_ON_CLICK = False
    BINDINGS: ClassVar[list[BindingType]] = [
        ("up", "move(-1)"),
        ("down", "move(1)"),
        ("enter,right", "open"),
        ("x,delete", "stop"),
        ("escape,backspace", "leave"),
    ]

    @dataclass
    class Opened(Message):
        row: DockRow

    @dataclass
    class Stopped(Message):
        row: DockRow | None
        """The row is None if the whole run is to stop."""

    @dataclass
    class Left(Message):
        typed: str = ""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.folded = False
        self._chosen = ""
        self._row_of_line: list[DockRow | None] = []
        self._broken: set[str] = set()

    def toggle(self) -> None:
        self.folded = not self.folded
        self.redraw()

    def enter(self) -> None:
        if rows := self._rows():
            self.folded, self._chosen = (
                False,
                next((r for r in rows if not r["ended"]), rows[0])["id"],
            )
            self.screen.set_focus(self)

    def draw(self, width: int) -> list[Strip]:
        rows = self._rows()
        if self.has_focus and (self.folded or not rows):
            self.action_leave()
        if not (rows or self._session.activity.running):
            return []
        shown = [] if self.folded else self._visible_rows(rows)
        drawn = [(row, each) for row in shown for each in self._row(row, width)]
        self._row_of_line = [None, *(row for row, _ in drawn)]
        foot = []
        if self.has_focus:
            keys = ("↑↓", "choose"), ("Enter", "open"), ("x", "stop"), ("Esc", "back")
            foot = [line("   ") + lines.hints(*keys, width=width - 3)]
        elif shown and any(not row["ended"] and row not in shown for row in rows):
            foot = [line((f"   … {len(rows) - len(shown)} more · ↓ to see them", "quiet"))]
        return [self._head(rows, width), *(each for _, each in drawn), *foot]

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y >= len(self._row_of_line):
            return
        row = self._row_of_line[offset.y]
        if self.lines[offset.y].text.endswith(_STOP) and offset.x >= self.size.width - len(_STOP):
            self.post_message(self.Stopped(row))
        elif row:
            self.post_message(self.Opened(row))
        else:
            self.toggle()

    def on_key(self, event: events.Key) -> None:
        if event.is_printable and event.key != "x":
            self.post_message(self.Left(event.character or ""))

    def on_paste(self, event: events.Paste) -> None:
        self.post_message(self.Left(event.text))

    def watch_has_focus(self, _: bool) -> None:
        self.redraw()

    def action_move(self, step: int) -> None:
        ids = [row["id"] for row in self._rows()]
        index = ids.index(self._chosen) + step if self._chosen in ids else 0
        if index in range(len(ids)):
            self._chosen = ids[index]
            self.redraw()
        else:
            self.action_leave()

    def action_open(self) -> None:
        if row := self._session.activity.rows.get(self._chosen):
            self.post_message(self.Opened(row))

    def action_stop(self) -> None:
        if (row := self._session.activity.rows.get(self._chosen)) and not row["ended"]:
            self.post_message(self.Stopped(row))

    def action_leave(self) -> None:
        self.post_message(self.Left())

    def _rows(self) -> list[DockRow]:
        """Return the rows in the order of display, each below the row that started it."""
        rows = self._session.activity.rows
        order = {row_id: index for index, row_id in enumerate(rows)}
        return sorted(rows.values(), key=lambda row: [order[i] for i in self._ancestry(row)])

    def _ancestry(self, row: DockRow) -> list[str]:
        parent = self._session.activity.rows.get(row["parent"])
        return [*(self._ancestry(parent) if parent else ()), row["id"]]

    def _visible_rows(self, rows: list[DockRow]) -> list[DockRow]:
        busy = self.has_focus or self._session.busy
        limit = max(1, min(10, self.app.size.height // (5 if busy else 8)))
        ids = [row["id"] for row in rows]
        if self.has_focus and self._chosen in ids:
            first = max(0, ids.index(self._chosen) - limit + 1)
            return rows[first : first + limit]
        urgent = sorted(rows, key=lambda r: (r["kind"] != "queued", -(r["ended"] or float("inf"))))
        return [row for row in rows if row in urgent[:limit]]

    def _head(self, rows: list[DockRow], width: int) -> Strip:
        activity, now = self._session.activity, self._session.now()
        left: list[Piece] = [("▸ " if self.folded else "▾ ", "quiet")] if rows else []
        groups = [_GROUPS.get(row["kind"], "Jobs") for row in rows]
        for group in dict.fromkeys(groups):
            left += [(group, "bold"), (f" {groups.count(group)}  ", "quiet")]
        if not activity.running:
            return fit(line(*left), width)
        doing = activity.progress or ("Waiting" if activity.waiting else "Working")
        elapsed = format_duration(max(0, now - (activity.status["run_started"] or now)))
        if until := activity.paused_until:
            left += [(f"◌ Paused until {figures.time_of_day(until, now)}", "yellow")]
        else:
            left += [(f"⸬ {doing} {elapsed}", "sky")]
        if activity.pictures:
            left += [("  F6 diagram", "quiet")]
        turn = format_duration(max(0, now - activity.turn_started)) if activity.turn_started else ""
        output_tokens = (
            f"⇣{figures.tokens(activity.output_tokens)}" if activity.output_tokens else ""
        )
        facts = " ".join(filter(None, [turn if turn != elapsed else "", output_tokens, _STOP]))
        return spread(line(*left), line((facts, "quiet")), width)

    def _row(self, row: DockRow, width: int) -> list[Strip]:
        chosen = self.has_focus and row["id"] == self._chosen
        depth = min(4, len(self._ancestry(row)) - 1)
        margin = line(("❯" if chosen else " ", "strong"), "  " * depth)
        room = max(2, width - margin.cell_length - _BUTTONS)
        first, *others = (padded(each, room) for each in self._by_plugin(row, room))
        stop = " " * len(_STOP) if row["ended"] else _STOP
        drawn = lines.hanging(margin, [first + line((" ↗ ", "sky"), (stop, "quiet")), *others])
        return [lines.tinted(each, "band" if chosen else "none", width) for each in drawn]

    def _by_plugin(self, row: DockRow, width: int) -> list[Strip]:
        renderers = self._session.client.dock_renderers
        for kind in (row["kind"], "*"):
            if kind in renderers and kind not in self._broken:
                try:
                    drawn = lines.rendered(renderers[kind].render(row.copy(), width), width)
                    return drawn[:_MAX_LINES_A_ROW] or [lines.BLANK]
                except (Exception, SystemExit) as error:
                    self._broken.add(kind)
                    warning = f"The dock renderer for {kind} failed, and is left out: {error!r}"
                    self.app.notify(warning, severity="warning", timeout=15)
        return [line(row["title"], (f" · {row['state']}", "quiet"))]
