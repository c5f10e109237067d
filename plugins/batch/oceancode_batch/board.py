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
from oceancode_batch.wording import dollars, ending, one_line

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

_MOST_WARNINGS = 20
_COLUMNS = {"task": 0, "stage": 45, "steps": 56, "cost": 0, "time": 0, "now": 70}
"""The narrowest terminal that has room for each column."""


@dataclass(eq=False)
class Row:
    task: Entry
    stage: str
    doing: str = ""
    steps: int = 0
    cost: float | None = 0
    began: float = field(default_factory=time.monotonic)

    def cells(self, id_width: int) -> dict[str, str]:
        id, half = self.task.id, (id_width - 1) // 2
        return {
            # Long ids tend to differ at their ends.
            "task": id if len(id) <= id_width else f"{id[:half]}…{id[-half:]}",
            "stage": self.stage,
            "steps": str(self.steps),
            "cost": dollars(self.cost),
            "time": format_duration(time.monotonic() - self.began),
            "now": one_line(self.doing),
        }


def say(text: str) -> None:
    with suppress(OSError):  # A closed terminal must not cost the results.
        print(printable(text), file=sys.stderr, flush=True)


class Board:
    def __init__(self, total: int, done: int, cap: float | None, spent: Callable[[], float]):
        self.is_priced = True
        """False once a model has worked whose price is not known."""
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
        self._tally[ending(result).partition(" (")[0]] += 1
        words = [ending(result), dollars(result["cost"]), one_line(result["detail"])]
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
                    live.update(self._drawn(*console.size), refresh=True)
                    await asyncio.sleep(0.25)
        finally:
            self._live = None

    def _spending(self) -> str:
        if not self.is_priced:
            return "cost unknown"
        return dollars(self._spent()) + ("" if self._cap is None else f" of {dollars(self._cap)}")

    def _drawn(self, width: int, height: int) -> "RenderableType":
        from rich.console import Group
        from rich.table import Column, Table
        from rich.text import Text

        shown = self._rows[: max(1, height - 4)]
        names = [name for name, least in _COLUMNS.items() if width >= least]
        table = Table(
            *(
                Column(
                    name,
                    style="bold" if name == "task" else "",
                    justify="right" if name in ("steps", "cost", "time") else "left",
                    no_wrap=True,
                    ratio=1 if name == "now" else None,
                )
                for name in names
            ),
            box=None,
            pad_edge=False,
            expand="now" in names,
            header_style="dim",
        )
        for row in shown:
            cells = row.cells(id_width=min(32, max(8, width // 3)))
            table.add_row(*(Text(cells[name]) for name in names))
        hidden = len(self._rows) - len(shown)
        words = [
            f"{self._done} of {self._total} tasks",
            *(f"{count} {name}" for name, count in self._tally.items()),
            self._spending(),
            format_duration(time.monotonic() - self._began),
            f"{hidden} more at work" if hidden else "" if shown else "waiting for a worker",
        ]
        return Group(table, Text(" · ".join(filter(None, words)), style="bold"))
