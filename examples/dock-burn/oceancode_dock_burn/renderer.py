import time

from rich.text import Text

from oceancode import DockRenderer, DockRow, printable

COLOURS = {"running": "sky_blue1", "completed": "green", "stopped": "yellow", "failed": "red"}


class Burn(DockRenderer):
    def render(self, row: DockRow, width: int) -> Text:
        seconds = max(1, (row["ended"] or time.time()) - row["started"])
        rate = row["tokens"] * 60 / seconds / 1000
        bar = ("█" * min(8, round(rate / 25))).ljust(8, "░")
        gauge = (f" {bar} {rate:4.0f}k tok/min ", COLOURS.get(row["state"], "dim"))
        line = Text.assemble(gauge, printable(row["title"]))
        line.truncate(width, overflow="ellipsis")
        return line
