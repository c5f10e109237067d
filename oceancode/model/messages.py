"""A conversation is held in this one form, which every provider translates from and to.

A part's `echo` is whatever its provider must be sent back: a signature, encrypted reasoning, an
item id. It is JSON, stored as given, and returned only to the same model under the same prefix.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import field
from typing import Any, Literal

from oceancode.records import record

Json = dict[str, Any]
"""A JSON object."""


@record(slots=True)
class Text:
    """Words in a message. A part's `echo` is JSON that its provider wants back, such as a
    signature. It is returned only to the same model.
    """

    text: str
    echo: Json | None = None


@record(slots=True)
class Thinking:
    """A model's reasoning. It is sent back, with its `echo`, on later requests."""

    text: str
    echo: Json | None = None


@record(slots=True)
class Image:
    """An image in a message or in a tool's result."""

    media_type: str
    data: str = field(repr=False)
    """The image's bytes are encoded as Base64."""


@record(slots=True)
class ToolCall:
    """A model's call of a tool."""

    id: str
    name: str
    arguments: str
    """The arguments are JSON text. A provider's may be broken; a request's are always an object."""
    echo: Json | None = None
    complete: bool = True
    """A call is incomplete if the output limit cut it short."""


@record(slots=True)
class ToolResult:
    """The answer to the `ToolCall` whose id is `call_id`."""

    call_id: str
    name: str
    text: str
    is_error: bool = False
    images: tuple[Image, ...] = ()


Content = Text | Thinking | Image | ToolCall | ToolResult


@record(slots=True)
class Message:
    """A message is never changed once it is made, so that its encoding for a wire can be kept."""

    role: Literal["user", "assistant"]
    parts: tuple[Content, ...]
    _encoded: dict[object, bytes] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )
    _changed: dict[object, Sequence[Message]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.parts if isinstance(part, Text) and part.text)

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @property
    def results(self) -> list[ToolResult]:
        return [part for part in self.parts if isinstance(part, ToolResult)]


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


_ARGUMENTS = json.JSONDecoder(parse_constant=_refuse_constant)


def parse_arguments(text: str) -> Json:
    """Parse a call's arguments, or raise ValueError unless they are a JSON object or empty."""
    try:
        value = _ARGUMENTS.decode(text.strip() or "{}")
    except RecursionError:
        raise ValueError("they are nested too deeply") from None
    if not isinstance(value, dict):
        raise ValueError("they are not an object")
    return value
