"""An escape sequence is read as one piece, so that none of it is taken for typing.

Textual's parser gives up on a sequence that is long, unknown or slow to come, and passes its
characters on as keys. In the kitty protocol, the text of an input method is such a sequence.
"""

import re
import sys
from collections.abc import Iterator
from time import monotonic

from textual import events
from textual.constants import ESCAPE_DELAY
from textual.drivers import linux_driver
from textual.message import Message

from oceancode_pager.pastes import WholePastes

_ESC = "\x1b"
_WHOLE = re.compile(
    r"""\x1b(?:
        \[\[[A-E] | \[M... | \[\d+\$      # The Linux console, an old mouse report, and rxvt.
      | \[(?![\[M])[0-?]*[ -/]*[@-~]
      | O[@-~]
      | (?:\]\d+;|P[>\d][|$+!])[^\a\x1b]*(?:\a|\x1b\\)   # A terminal's reply.
    )""",
    re.X | re.S,
)
_BEGUN = re.compile(
    r"\x1b(?:\[(?:\[|M.{0,2}|[0-?]*[ -/]*)|O|\]\d*|(?:\]\d+;|P[>\d][|$+!])[^\a\x1b]*\x1b?)?", re.S
)
_KITTY_KEY = re.compile(r"\x1b\[(\d{0,7})[\d:]*(?:;(\d{0,3})[\d:]*(?:;([\d:]*))?)?u")
_SECONDS_FOR_THE_REST = 1
_LONGEST_FOR_TEXTUAL = 32
_FOCUS_REPORT = "\x1b[I"


class WholeSequences(WholePastes):
    _held = ""
    _held_until = 0.0

    def feed(self, data: str) -> Iterator[Message]:
        if not data:
            yield from super().feed(data)
        # A terminal sends Alt and its key together, so an Esc that came alone was that key.
        if self._held == _ESC and not data.startswith(("[", "O")):
            yield from self._give_up()
        data, self._held = self._held + data, ""
        while data:
            if self.is_pasting:
                # The paste can only end at a tilde.
                size = data.find("~") + 1 or len(data)
                yield from super().feed(data[:size])
            elif size := len(data.partition(_ESC)[0]):
                yield from super().feed(data[:size])
            elif whole := _WHOLE.match(data):
                size = whole.end()
                yield from self._sequence(whole[0])
            elif _BEGUN.fullmatch(data):
                patience = ESCAPE_DELAY if len(data) <= 2 else _SECONDS_FOR_THE_REST
                self._held, self._held_until = data, monotonic() + patience
                return
            elif data[1] == _ESC:
                size = 1
                yield events.Key("escape", _ESC)
            elif data[1] == "[" and (broken := _BEGUN.match(data)):
                size = broken.end()
            else:
                size = 2
                yield from self._known(data[:2]) or [_with_alt(data[1])]
            data = data[size:]

    def tick(self) -> Iterator[Message]:
        if self._held and monotonic() >= self._held_until:
            yield from self._give_up()
        yield from super().tick()

    def _give_up(self) -> Iterator[Message]:
        held, self._held = self._held, ""
        if held == _ESC:
            yield events.Key("escape", _ESC)

    def _sequence(self, sequence: str) -> list[Message]:
        if key := _KITTY_KEY.fullmatch(sequence):
            code, modifiers, points = key.groups("")
            text = _text(points)
            if ":" in points or not int(code or 0):
                return list(super().feed(text)) if text else []
            if int(code) > sys.maxunicode:
                return []
            # Textual fails on the fields' further parts, which it has no use for.
            sequence = f"\x1b[{code};{modifiers};{ord(text) if text else ''}".rstrip(";") + "u"
        elif ":" in sequence and not sequence.endswith("t"):
            sequence = re.sub(r":\d*", "", sequence)
        return self._known(sequence)

    def _known(self, sequence: str) -> list[Message]:
        """Return what Textual makes of the sequence, which is nothing if it does not know it."""
        if len(sequence) > _LONGEST_FOR_TEXTUAL or _ESC in sequence[1:]:
            return []
        if not (messages := list(super().feed(sequence))) and not self.is_pasting:
            # Textual may be waiting for more. Another sequence makes it let go of this one.
            list(super().feed(_FOCUS_REPORT))
        return messages


def _text(points: str) -> str:
    """Return the characters with these numbers. Controls are left out, as they would be keys."""
    numbers = (int(each) for each in points.split(":") if 0 < len(each) < 8)
    return "".join(
        chr(n) for n in numbers if 32 <= n < 127 or 160 <= n < 0xD800 or 0xE000 <= n <= 0x10FFFF
    )


def _with_alt(character: str) -> events.Key:
    if character == "\r":
        return events.Key("alt+enter", None)
    return events.Key(f"alt+{character}", character if character.isprintable() else None)


def install() -> None:
    vars(linux_driver)["XTermParser"] = WholeSequences
