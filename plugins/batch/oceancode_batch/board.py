"""Shows how far a batch is: a live table on a terminal, and plain lines anywhere else."""

import asyncio
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from oceancode import Json, format_duration, printable
from oceancode_batch.tasks import Entry

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

_MOST_WARNINGS = 20


@dataclass(eq=False)
class Row:
    task: Entry
    stage: str
    doing: str = ""
    steps: int = 0
    cost: float = 0
    began: float = field(default_factory=time.monotonic)


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def one_line(text: str, width: int = 300) -> str:
    line = " ".join(printable(text[: width * 4]).split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def verdict(result: Json) -> str:
    if result.get("left"):
        return f"left ({result['reason']})"
    if result["verified"]:
        return "solved"
    if result["verified"] is False and result["reason"] == "done":
        return 'false "done"'
    return str(result["reason"])


def say(text: str) -> None:
    with suppress(OSError):  # A closed terminal must not cost the results.
        print(printable(text), file=sys.stderr, flush=True)


class Board:
    def __init__(self, total: int, done: int, cap: float | None, spent: Callable[[], float]):
        self._total, self._done, self._cap, self._spent = total, done, cap, spent
        self._rows: list[Row] = []
        self._warned: set[str] = set()
        self._tally = Counter[str]()
        self._began = time.monotonic()
        self._live: Live | None = None

    @contextmanager
    def row(self, task: Entry, stage: str) -> Iterator[Row]:
        self._rows.append(row := Row(task, stage))
        try:
            yield row
        finally:
            self._rows.remove(row)

    def finished(self, result: Json) -> None:
        self._done += 1
        self._tally[verdict(result).partition(" (")[0]] += 1
        words = [verdict(result), dollars(result["cost"]), one_line(result["detail"])]
        self.note(f"[{self._done}/{self._total}] {result['id']}: {' · '.join(filter(None, words))}")
        for warning in result["warnings"]:
            if warning not in self._warned and len(self._warned) < _MOST_WARNINGS:
                self._warned.add(warning)
                self.note(f"warning: {one_line(warning)}")

    def note(self, text: str) -> None:
        if self._live:
            with suppress(OSError):
                self._live.console.out(printable(text), highlight=False)
        else:
            say(text)

    async def show(self) -> None:
        """Keep the table fresh until this is cancelled."""
        if not sys.stderr.isatty():
            return
        from rich.console import Console
        from rich.live import Live

        console = Console(stderr=True)
        live = Live(console=console, auto_refresh=False, transient=True, redirect_stderr=False)
        try:
            with suppress(OSError), live:
                self._live = live
                while True:
                    live.update(self._drawn(console.height), refresh=True)
                    await asyncio.sleep(0.25)
        finally:
            self._live = None

    def _drawn(self, height: int) -> "RenderableType":
        from rich.console import Group
        from rich.table import Column, Table
        from rich.text import Text

        now, shown = time.monotonic(), self._rows[: max(1, height - 4)]
        table = Table(
            Column("task", style="bold", no_wrap=True, max_width=32),
            Column("stage", no_wrap=True),
            *(Column(name, justify="right", no_wrap=True) for name in ("steps", "cost", "time")),
            Column("now", no_wrap=True, ratio=1),
            box=None,
            pad_edge=False,
            expand=True,
            header_style="dim",
        )
        for row in shown:
            figures = str(row.steps), dollars(row.cost), format_duration(now - row.began)
            table.add_row(
                *(Text(one_line(c)) for c in (row.task.id, row.stage, *figures, row.doing))
            )
        hidden = len(self._rows) - len(shown)
        words = [
            f"{self._done} of {self._total} tasks",
            *(f"{count} {name}" for name, count in self._tally.items()),
            dollars(self._spent()) + ("" if self._cap is None else f" of {dollars(self._cap)}"),
            format_duration(now - self._began),
            f"{hidden} more at work" if hidden else "" if shown else "waiting for a worker",
        ]
        return Group(table, Text(" · ".join(filter(None, words)), style="bold"))
