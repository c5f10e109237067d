"""Redacts a text that arrives in pieces, wherever those split a secret."""

from oceancode.redaction import private_keys
from oceancode.redaction.secrets import Secrets, Span

_CONTEXT = 300
"""This is enough for the name before a value."""
_SHORTEST_HELD = 4
"""A glimpse shows an end that is shorter than this, since any text may end like that."""


class RedactedStream:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._before = ""
        self._held = ""

    def add(self, piece: str) -> str:
        """Return what can be shown now. What may be the start of a secret is held back."""
        text, start = self._before + self._held + piece, len(self._before)
        spans = self._secrets.spans(text)
        stop = len(text) - self._secrets.begun(text[start:])
        stop = max(start, min([stop, *(begin for begin, end in spans if begin < stop < end)]))
        self._before, self._held = text[_context_start(text, stop) : stop], text[stop:]
        return self._shown(text, spans, start, stop)

    def glimpse(self, ending: str = "", *, is_last: bool = False) -> str:
        """Return what would be shown if `ending` came next, and change nothing."""
        text, start = self._before + self._held + ending, len(self._before)
        spans, stop = self._secrets.spans(text), len(text)
        if not is_last and (begun := self._secrets.begun(text[start:])) >= _SHORTEST_HELD:
            stop = max(stop - begun, spans[-1][1] if spans else 0)
        return self._shown(text, spans, start, stop)

    def end(self, ending: str = "") -> str:
        """Return all that is left."""
        rest = self.glimpse(ending, is_last=True)
        self._before = self._held = ""
        return rest

    def _shown(self, text: str, spans: list[Span], start: int, stop: int) -> str:
        inside = ((max(0, a - start), b - start) for a, b in spans if start < b <= stop)
        return self._secrets.replace(text[start:stop], inside)


def _context_start(text: str, stop: int) -> int:
    """The lines of a private key are known by its header, however far back that is."""
    opened = text.rfind(private_keys.BEGIN, max(0, stop - private_keys.LONGEST), stop)
    usual = max(0, stop - _CONTEXT)
    is_open = opened >= 0 and text.find(private_keys.END, opened, stop) < 0
    return min(opened, usual) if is_open else usual
