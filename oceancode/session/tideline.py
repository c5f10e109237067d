"""Decides where the tideline falls and what is left of the entries below it. Sizes are in bytes."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace

from oceancode.model.messages import Content, Image, Text, ToolCall, ToolResult, parse_arguments
from oceancode.protocol.events import StoredEvent
from oceancode.records import record
from oceancode.session.quotes import is_own_words
from oceancode.text import clip

DEFAULT_MARK = 120_000
BYTES_PER_TOKEN = 3.6
"""This is low for code and prose, so that an estimate of tokens errs on the high side."""
IMAGE_SIZE = 8000
LONG_SHARE = 0.1
"""A message of the user's that takes more of the room for history than this is long."""

_FRAMING = 120
_STUB = 160
_FOLDED_TEXT = 1200

# These are shares of the room for history. A cut leaves much of it free, so that cuts are rare.
_UNTOUCHED_SHARE = 0.2
_LAST_STEP_SHARE = 0.55
_FOLDED_SHARE = 0.5


@record
class Entry:
    event: StoredEvent
    parts: list[Content]


def mark(setting: int | None, window: int) -> int:
    """Return the context size, in tokens, at which history is cut."""
    return min(setting or DEFAULT_MARK, int(window * 0.7))


def size(parts: Iterable[Content]) -> int:
    total = 0
    for part in parts:
        if isinstance(part, Image):
            total += IMAGE_SIZE
            continue
        text = part.arguments if isinstance(part, ToolCall) else part.text
        total += _FRAMING + len(text.encode(errors="replace")) + text.count("\n") + text.count('"')
        if isinstance(part, ToolResult):
            total += IMAGE_SIZE * len(part.images)
    return total


def fold_line(entries: Sequence[Entry], room: float, end: int) -> tuple[int, int]:
    """Return the offset from which `entries` stay as they are, and the size of those.

    The line falls at one of the model's answers, so that no result loses its call.
    """
    line, newest, untouched = end, 0, 0
    for entry in reversed(entries):
        newest += size(entry.parts)
        if entry.event["type"] == "response":
            if newest > room * (_LAST_STEP_SHARE if line == end else _UNTOUCHED_SHARE):
                break
            line, untouched = entry.event["at"], newest
    return line, untouched


def folding_is_enough(older: Iterable[Entry], others: int, room: float) -> bool:
    """Whether the `older` entries can stay, folded, beside `others` bytes."""
    stubs = sum(size(folded(each.event, each.parts)) for each in older)
    return stubs + others <= room * _FOLDED_SHARE


def folded(event: StoredEvent, parts: list[Content]) -> list[Content]:
    """Return an entry's parts with their bulk left out. The user's words stay whole."""
    if is_own_words(event):
        return parts
    kept: list[Content] = []
    for part in parts:
        if isinstance(part, ToolResult) and (part.images or len(part.text) > _STUB * 2):
            stub = f"{part.text[:_STUB]}\n[Folded; `recall` searches the rest.]"
            kept.append(replace(part, text=stub, images=()))
        elif isinstance(part, ToolCall) and len(part.arguments) > _STUB * 4:
            short = {key: _short(value) for key, value in parse_arguments(part.arguments).items()}
            kept.append(replace(part, arguments=json.dumps(short)))
        elif isinstance(part, Text):
            kept.append(Text(clip(part.text, _FOLDED_TEXT)))
        elif isinstance(part, ToolCall | ToolResult):
            kept.append(part)
    return kept


def _short(value: object) -> object:
    text = value if isinstance(value, str) else json.dumps(value)
    return value if len(text) <= _STUB * 2 else clip(text, _STUB)
