"""A bracketed paste is read as one piece, whatever it holds.

Textual's own parser turns an escape sequence inside a paste, as in a coloured log, into key
presses, Enter among them, and can swallow the end of the paste. That parser is private and has no
public hook, which is one reason why Textual is pinned to a minor version.
"""

from collections.abc import Iterator

from textual import events
from textual._xterm_parser import XTermParser
from textual.message import Message

_START, _END = "\x1b[200~", "\x1b[201~"


class WholePastes(XTermParser):
    _pasted: list[str] | None = None

    @property
    def is_pasting(self) -> bool:
        return self._pasted is not None

    def feed(self, data: str) -> Iterator[Message]:
        # Empty data means that the input has ended.
        if not data:
            yield from super().feed(data)
        while data:
            if self._pasted is None:
                typed, start, data = data.partition(_START)
                yield from super().feed(typed) if typed else ()
                self._pasted = [""] if start else None
                continue
            text, end, data = (self._pasted.pop() + data).partition(_END)
            # The end marker may span two reads, so the last few characters are searched again.
            self._pasted += [text[: -len(_END)], text[-len(_END) :]]
            if end:
                whole, self._pasted = "".join(self._pasted), None
                yield events.Paste(whole.replace("\0", ""))
