"""Shows progress on a terminal: coloured lines, and below them what is happening now."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import TextIO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from oceancode.cli.progress import Progress
from oceancode.protocol.events import LEAD
from oceancode.protocol.live import Event
from oceancode.text import format_duration, printable

_MOST_ROWS = 6
_TAIL = 300


class LiveProgress(Progress):
    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream)
        self._console = Console(file=stream, highlight=False)
        self._began, self._doing, self._streamed, self._totals = time.time(), "Starting", "", ""
        self._download: tuple[int, int] | None = None
        self._rows: dict[str, str] = {}
        self._step = ""
        """The step that the running workflow has reached, or empty if no workflow is running."""
        self._spinner = Spinner("dots", style="sky_blue1")
        self._live = Live(
            console=self._console,
            get_renderable=self._draw,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=8,
        )
        self._live.start()

    def show(self, event: Event) -> None:
        if event["type"] == "progress":
            self._doing = event["label"]
            self._download = (event["done"], event["total"]) if event["total"] else None
            return
        super().show(event)
        if event["type"] == "row" and event["row"]["kind"] == "workflow":
            self._step = self._doing = event["row"]["activity"]
        elif event["type"] == "row":
            row = event["row"]
            if self._step:  # A download may have taken the step's place on the screen.
                self._doing, self._download = self._step, None
            self._rows[row["id"]] = " — ".join(filter(None, [row["title"], row["activity"]]))
            if row["ended"]:
                del self._rows[row["id"]]
        elif event["type"] == "status":
            cost = f" · ${event['run_cost']:.2f}" if event["run_cost"] else ""
            self._totals = f" · step {event['run_steps'] + 1}{cost}"
        elif event.get("agent") == LEAD:
            self._follow_lead(event)

    def line(self, mark: str, text: str, style: str) -> None:
        body = style if style in ("dim", "yellow", "red") else ""
        with suppress(OSError):
            self._console.print(Text.assemble((mark, style), " ", (printable(text), body)))

    def close(self) -> None:
        with suppress(OSError):
            self._live.stop()

    def _follow_lead(self, event: Event) -> None:
        self._download = None
        if event["type"] == "delta":
            self._doing = "Thinking" if event["kind"] == "thinking" else "Writing"
            self._streamed = (self._streamed + event["text"])[-_TAIL:]
            return
        if event["type"] == "tool_output":
            self._streamed = event["text"].rpartition("\n")[2]
            return
        self._doing, self._streamed = "Working", ""
        if event["type"] == "tool_started":
            self._doing = f"{event['name']} {event['title']}"
        elif event["type"] == "turn_ended":
            self._doing = "Waiting"

    def _draw(self) -> RenderableType:
        facts = f"{format_duration(time.time() - self._began)}{self._totals}"
        head = Table.grid(padding=(0, 1))
        doing = _one_line(self._doing[: max(10, self._console.width - len(facts) - 28)], "")
        bar = [ProgressBar(self._download[1], self._download[0], 20)] if self._download else []
        head.add_row(self._spinner, doing, *bar, Text(facts, "dim"))
        tail = " ".join(self._streamed.split())[-(self._console.width - 4) :]
        below = [f"  ⸬ {row}" for row in list(self._rows.values())[:_MOST_ROWS]]
        return Group(
            head, *(_one_line(line, "dim") for line in ([f"  {tail}"] if tail else []) + below)
        )


def _one_line(text: str, style: str) -> Text:
    return Text(printable(text).replace("\n", " "), style, no_wrap=True, overflow="ellipsis")
