"""This module turns a request into the bytes that are sent."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from oceancode.model.messages import Json, Message
from oceancode.records import record

_as_json = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


@record
class HttpRequest:
    """A request that is about to be sent. Use `dataclasses.replace` to change it."""

    method: str
    url: str
    headers: dict[str, str]
    body: Json | None = None

    @cached_property
    def content(self) -> bytes:
        """The very bytes of the body that are sent, which a signature may have to cover."""
        return b"" if self.body is None else _encode_body(self.body)


def wire_items(
    messages: Iterable[Message], convert: Callable[[Message], list[Json]]
) -> list[bytes]:
    """Return the history as encoded items, for a list at the top level of a request's body.

    Each message is converted once per `convert`, so a step costs no more late in a long session.
    """

    def encode(message: Message) -> bytes:
        encoded = message._encoded[convert] = _encode(convert(message))[1:-1]
        return encoded

    items = [message._encoded.get(convert) or encode(message) for message in messages]
    joined = b",".join(filter(None, items))
    return [joined] if joined else []


def _encode(value: object) -> bytes:
    """Services refuse a lone surrogate, which is what a name that is not UTF-8 turns into."""
    return _as_json(value).encode(errors="replace")


def _encode_body(body: Json) -> bytes:
    def value(item: Any) -> bytes:
        if isinstance(item, list) and any(isinstance(each, bytes) for each in item):
            parts = [each if isinstance(each, bytes) else _encode(each) for each in item]
            return b"[%b]" % b",".join(parts)
        return _encode(item)

    return b"{%b}" % b",".join(b"%b:%b" % (value(key), value(item)) for key, item in body.items())
