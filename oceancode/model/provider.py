"""The contract between the engine and a provider."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import field
from typing import Literal

from oceancode.errors import CannotRun
from oceancode.model.info import ModelInfo
from oceancode.model.info import Usage as Usage
from oceancode.model.messages import Json, Message, Text, Thinking, ToolCall
from oceancode.records import record


def _no_wire(prefix: str) -> Provider:
    raise CannotRun(f"no provider for {prefix}/ is installed")


@record
class Endpoint:
    prefix: str
    base_url: str = ""
    """Without a trailing slash."""
    key: str = field(default="", repr=False)
    key_variable: str = ""
    """Where the key came from, or should: for the remedy in an error."""
    stall_seconds: float = 300
    """A stream that is silent for this long has stalled."""
    wire: Callable[[str], Provider] = field(default=_no_wire, repr=False)
    """The installed provider of another prefix, for one that builds on its wire."""


@record
class Request:
    """One request. The engine has already fitted the history, so a provider only translates.

    Messages alternate, first and last from the user. Every call has its result in the next
    message, in order and ahead of any text. Call ids are unique and match `[A-Za-z0-9_-]{1,40}`.
    No message is empty, and text is blank only where it carries an `echo`.
    """

    model: str
    """The id, without the prefix."""
    info: ModelInfo
    endpoint: Endpoint
    system: str
    messages: Sequence[Message]
    tools: Sequence[Json] = ()
    """Each has `name`, `description` and `parameters`."""
    max_output: int = 8192
    """Thinking included. A money cap rests on it: never produce more."""
    effort: str | None = None
    """One of `info.efforts`, or None for the model's default."""
    cache_key: str = ""
    """The same for all requests that extend one another; empty if none will follow."""
    long_cache: bool = False
    """Write to the longest-lived cache, because it will be kept warm."""


@record(slots=True)
class TextDelta:
    """For the screen only. The whole `Text` must follow."""

    text: str


@record(slots=True)
class ThinkingDelta:
    """For the screen only. The whole `Thinking` must follow."""

    text: str


@record(slots=True)
class CallDelta:
    """A piece of a call's arguments, for the bill if the stream breaks. The `ToolCall` follows."""

    text: str


@record(slots=True)
class Finish:
    """The answer is whole. A stream that ends without this was dropped, and is retried."""

    reason: Literal["end", "length", "pause"] = "end"
    """`end` with or without calls, `length` at the output limit, `pause` to be asked to go on."""


Part = TextDelta | ThinkingDelta | CallDelta | Text | Thinking | ToolCall | Usage | Finish

ErrorKind = Literal[
    "transient", "unreachable", "garbled", "overflow", "image", "echo", "refused", "fatal"
]


class ProviderError(Exception):
    """A failed request. The provider says what kind it is, and the engine decides what follows.

    `transient`: overload, rate limit, dropped or stalled stream; retried for as long as allowed.
    `unreachable`: no connection; the same, once the server has answered in this process.
    `garbled`: an answer that makes no sense; retried a few times.
    `overflow`: the prompt is too long; the history is cut.
    `image`: an image was rejected; notes take the images' place.
    `echo`: echoed reasoning was rejected; it is left out.
    `refused`: the model or its policy declined; final.
    `fatal`: a bad key, no credit, a bad request; final. Give the remedy in the message.

    `unanswered` says that the server may have taken the request, but never said how it ended.
    Such a request is paid for. One that was turned away is not.
    """

    def __init__(
        self,
        kind: ErrorKind,
        message: str,
        retry_after: float | None = None,
        *,
        unanswered: bool = False,
    ) -> None:
        super().__init__(message)
        self.kind: ErrorKind = kind
        self.retry_after = retry_after
        self.unanswered = unanswered


Progress = Callable[[str, int, int], None]
"""Shows a label with the amount done and the total, which is 0 if unknown."""


class Provider:
    """Only `stream` is required. One instance serves all requests to its prefix."""

    def stream(self, request: Request) -> AsyncIterator[Part]:
        """Yield the answer's whole parts in order, its `Usage`, and `Finish`."""
        raise NotImplementedError

    async def prepare(
        self, model: str, info: ModelInfo, endpoint: Endpoint, progress: Progress
    ) -> tuple[str, ModelInfo]:
        """Get ready for a model's first request; return its real id and what is now known."""
        return model, info

    async def refresh(self, request: Request) -> Usage:
        """Renew the cache entry of an earlier request, with no output. See `cache_seconds`."""
        raise NotImplementedError

    async def close(self) -> None:
        """The session is closing."""
