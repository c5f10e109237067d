"""This module is the contract between the engine and a provider."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from dataclasses import field
from typing import Literal

from oceancode.errors import CannotRun
from oceancode.model.encoding import HttpRequest
from oceancode.model.info import ModelInfo
from oceancode.model.info import Usage as Usage
from oceancode.model.messages import Json, Message, Text, Thinking, ToolCall
from oceancode.records import record


def _no_wire(prefix: str) -> Provider:
    raise CannotRun(f"no provider for {prefix}/ is installed")


@record
class Endpoint:
    """Where a provider sends a request, and with which key."""

    prefix: str
    base_url: str = ""
    """The server's address has no trailing slash."""
    key: str = field(default="", repr=False)
    key_variable: str = ""
    """The key comes from this variable, which an error names in its remedy."""
    stall_seconds: float = 300
    """A stream that is silent for this long has stalled."""
    wire: Callable[[str], Provider] = field(default=_no_wire, repr=False)
    """This function lends another prefix's provider, and hides any key that is passed to it."""
    amend: Callable[[HttpRequest], Awaitable[HttpRequest]] | None = field(default=None, repr=False)
    """A borrower sets this to have the last word on each request of a wire, as to sign it."""


@record
class Request:
    """The engine has already fitted a request's history, so a provider only translates it.

    Messages alternate, first and last from the user. Every call has its result in the next
    message, in order and ahead of any text. Call ids are unique and match `[A-Za-z0-9_-]{1,40}`.
    No message is empty, and text is blank only where it carries an `echo`.
    """

    model: str
    """The model's id comes without the prefix."""
    info: ModelInfo
    endpoint: Endpoint
    system: str
    messages: Sequence[Message]
    tools: Sequence[Json] = ()
    """Each tool has `name`, `description` and `parameters`."""
    max_output: int = 8192
    """The output limit includes thinking. A money cap rests on it, so never produce more."""
    effort: str | None = None
    """The effort is one of `info.efforts` if those are stated. None means the model's default."""
    cache_key: str = ""
    """Requests that extend one another share a cache key. It is empty if none will follow."""
    long_cache: bool = False
    """If this is set, the request should write to the longest-lived cache, which is kept warm."""
    left_out: Collection[str] = ()
    """The server has refused the `OptionalField`s with these paths."""
    searches: int = 0
    """The provider's own web search may be used this often. See `ModelInfo.searches`."""


@record
class OptionalField:
    """A field of a request's body that is left out if the server refuses it."""

    path: str
    """Keys are joined by dots, and a list stands for each of its items: `tools.strict`."""
    worth: Literal["little", "some", "much", "all"] = "some"
    """After a refusal that names no field, fields go in this order. One worth `all` stays."""
    sign: str = ""
    """A refusal that matches this pattern names the field. The default is the path's last key."""


@record(slots=True)
class TextDelta:
    """This piece is only for the screen. The whole `Text` must follow."""

    text: str


@record(slots=True)
class ThinkingDelta:
    """This piece is only for the screen. The whole `Thinking` must follow."""

    text: str


@record(slots=True)
class CallDelta:
    """This piece of a call's arguments is billed if the stream breaks. The `ToolCall` follows."""

    text: str


@record(slots=True)
class Source:
    """A page that the provider's web search found."""

    url: str
    title: str = ""


@record(slots=True)
class Finish:
    """The answer is whole. A stream that ends without this was dropped, and is retried."""

    reason: Literal["end", "length", "pause"] = "end"
    """The reason is `length` at the output limit, `pause` to be asked to go on, or else `end`."""


Part = TextDelta | ThinkingDelta | CallDelta | Text | Thinking | ToolCall | Source | Usage | Finish
"""Each thing that `Provider.stream` may yield."""

ErrorKind = Literal[
    "transient",
    "unreachable",
    "garbled",
    "overflow",
    "image",
    "echo",
    "invalid",
    "refused",
    "fatal",
]


class ProviderError(Exception):
    """A request has failed. The provider names the kind, and the engine decides what follows.

    - `transient`: an overload, a rate limit or a broken stream is retried for as long as allowed.
      With a `retry_after` of over two minutes it is a spent quota, and the whole run pauses.
    - `unreachable`: a failed connection is retried likewise, once the server has ever answered.
    - `garbled`: an answer that makes no sense is retried a few times.
    - `overflow`: the prompt is too long; the history is cut.
    - `image`: an image was rejected; notes take the images' place.
    - `echo`: echoed reasoning was rejected; it is left out.
    - `invalid`: the request was rejected for another reason; it is sent again in another form.
    - `refused`: the model or its policy declined, which ends the run.
    - `fatal`: a bad key or a lack of credit is final. Put the remedy in the message.

    Keep the server's own words in the message, since the engine looks there for what to change.
    `remedy` is what the user is told to do, should nothing that the engine tries help.

    `unanswered` says that the server may have taken the request, but never said how it ended. Such
    a request is paid for. One that was turned away is not. `stream_events` and `http_request` set
    it themselves.

    `status` is the HTTP status with which the server turned a stream down, or else None.
    """

    def __init__(
        self,
        kind: ErrorKind,
        message: str,
        retry_after: float | None = None,
        *,
        unanswered: bool = False,
        remedy: str = "",
    ) -> None:
        super().__init__(message)
        self.kind: ErrorKind = kind
        self.retry_after = retry_after
        self.unanswered = unanswered
        self.remedy = remedy
        self.status: int | None = None
        self.optional: Sequence[OptionalField] = ()
        """The refused request held these fields, and could do without them."""
        self.waited: float = 0
        """The server had been silent for this many seconds."""


Progress = Callable[[str, int, int], None]
"""A progress function shows a label with the amount done and the total, which is 0 if unknown."""


class Provider:
    """Only `stream` is required. One instance serves all requests to its prefix."""

    @abstractmethod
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
        """Release whatever the provider holds, because the session is closing."""
