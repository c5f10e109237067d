"""Defines what the scripted server needs from each wire."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.message import Message as Headers

from oceancode.model.messages import Json
from oceancode.model.provider import Usage
from oceancode.testing.script import Reply, Seen
from oceancode.testing.server.history import History, Rejected


@dataclass
class ParsedRequest:
    """A request that broke no rule."""

    seen: Seen
    history: History
    settings: object = None
    """What a cache entry depends on, besides the model and the conversation."""
    cache_seconds: float = 300
    """How long the cache entry that the request writes will last, or 0 if it writes none."""
    is_refresh: bool = False


@dataclass
class Stream:
    content: list[Json]
    ending: list[Json]
    """The closing events, which a fault in the middle of the answer replaces."""


@dataclass
class Failure:
    status: int
    body: Json
    headers: dict[str, str] = field(default_factory=dict)


class Wire(ABC):
    route: str
    """A pattern for the end of the request's path and query."""
    model: str
    key_variable: str
    url_variable: str
    url_suffix = ""
    needs_key = True
    closing_frame = b""
    long_cache_seconds: float | None = None
    """The lifetime of the wire's long-lived cache, or None if it never bills for cache writes."""
    faults: Mapping[str, Failure]
    """The response for each fault that is an HTTP error. `{key}` stands for the caller's key."""

    def key(self, headers: Headers) -> str:
        return headers.get("authorization", "").removeprefix("Bearer ")

    @abstractmethod
    def read(self, path: str, headers: Headers, body: Json) -> ParsedRequest:
        """Parse and check a request.

        Raises `Rejected` for a broken rule. A malformed body may raise an ordinary error such as
        `KeyError`.
        """

    @abstractmethod
    def stream(self, parsed: ParsedRequest, reply: Reply, usage: Usage) -> Stream: ...

    @abstractmethod
    def rejection(self, rejected: Rejected) -> Failure: ...

    def refreshed(self, parsed: ParsedRequest, usage: Usage) -> Json:
        raise NotImplementedError

    def with_wait(self, failure: Failure, seconds: float) -> Failure:
        return Failure(failure.status, failure.body, {"retry-after": f"{seconds:g}"})

    def frame(self, event: Json) -> bytes:
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n".encode()

    def bad_call(self, stream: Stream) -> bytes:
        """Return the ending of an answer whose call the server itself has found faulty."""
        return b"data: {\n\n"

    def late_overload(self) -> bytes:
        return self.frame(self.faults["overload"].body)


def pieces(text: str) -> list[str]:
    """Split `text` into up to three deltas, so that a client has to join them."""
    size = len(text) // 3 + 1
    return [text[start : start + size] for start in range(0, len(text), size)]


def is_object(arguments: str) -> bool:
    try:
        return isinstance(json.loads(arguments), dict)
    except ValueError:
        return False
