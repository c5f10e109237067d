"""Dialogs and cards take typed text in a single line."""

from textual import events
from textual.widgets import Input

from oceancode_pager.drawing.lines import clean


def in_one_line(pasted: str) -> str:
    return " ".join(clean(pasted.replace("\r", "\n")).split())


class LineInput(Input):
    def __init__(self, placeholder: str = "", value: str = "", *, secret: bool = False) -> None:
        super().__init__(clean(value), placeholder, password=secret, compact=True)
        self.cursor_blink = False

    def on_paste(self, event: events.Paste) -> None:
        """Paste as one clean line. Textual would keep only the first, with its escape codes."""
        event.stop()
        event.prevent_default()
        self.replace(in_one_line(event.text), *self.selection)
