"""This module gathers a provider's stream into one answer."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Collection
from dataclasses import field, replace

from oceancode.errors import PLUGIN_FAULTS, Stop, describe
from oceancode.model.messages import Text, Thinking, ToolCall
from oceancode.model.provider import (
    CallDelta,
    Finish,
    Part,
    Provider,
    ProviderError,
    Request,
    Source,
    TextDelta,
    ThinkingDelta,
    Usage,
)
from oceancode.records import record

MAX_STREAMED = 4_000_000
"""One answer may have this many bytes, which is several times what any output limit allows."""
_VALID_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_WRONG_SHAPE = (AttributeError, LookupError, TypeError, ValueError)


@record
class Response:
    """A response is filled as its stream arrives, so that a failed one can still be paid for."""

    parts: list[Text | Thinking | ToolCall] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    usage: Usage | None = None
    finish: Finish | None = None
    streamed: int = 0

    @property
    def text(self) -> str:
        return "\n\n".join(p.text for p in self.parts if isinstance(p, Text) and p.text.strip())

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @property
    def unfinished(self) -> bool:
        return self.finish is not None and self.finish.reason != "end"

    @property
    def size(self) -> int:
        """The size counts the bytes that the model has written, as far as they were seen."""
        whole = sum(_bytes(p.arguments if isinstance(p, ToolCall) else p.text) for p in self.parts)
        return max(whole, self.streamed)

    async def gather(
        self,
        provider: Provider,
        request: Request,
        show: Callable[[TextDelta | ThinkingDelta], None],
    ) -> None:
        """Read the provider's stream to its end. Any fault is raised as a `ProviderError`."""
        stream = None
        try:
            async for part in (stream := provider.stream(request)):
                _check(part)
                if isinstance(part, TextDelta | ThinkingDelta | CallDelta):
                    self.streamed += _bytes(part.text)
                    if not isinstance(part, CallDelta):
                        show(part)
                    if self.streamed > MAX_STREAMED:
                        raise ProviderError("garbled", "the answer does not end", unanswered=True)
                elif isinstance(part, Usage):
                    self.usage = part
                elif isinstance(part, Source):
                    self.sources.append(part)
                elif isinstance(part, Finish):
                    self.finish = part
                else:
                    self.parts.append(part)
        except (ProviderError, Stop):
            raise
        except _WRONG_SHAPE as error:
            raise ProviderError(
                "garbled", f"the answer is malformed ({describe(error)})", unanswered=True
            ) from error
        except PLUGIN_FAULTS as error:
            raise ProviderError("fatal", f"the provider failed ({describe(error)})") from error
        finally:
            if close := getattr(stream, "aclose", None):
                await close()
        if self.finish is None:
            raise ProviderError(
                "transient", "the answer was cut off before its end", unanswered=True
            )

    def make_calls_portable(self, used_ids: Collection[str]) -> None:
        """Give each call an id and a name that every wire accepts, in case the model is changed."""
        seen: set[str] = set()
        for index, part in enumerate(self.parts):
            if isinstance(part, ToolCall):
                if not _VALID_ID.fullmatch(part.id) or part.id in seen or part.id in used_ids:
                    part = replace(part, id=f"call_{os.urandom(8).hex()}")
                seen.add(part.id)
                name = re.sub(r"[^A-Za-z0-9_-]", "_", part.name)[:64] or "unnamed"
                self.parts[index] = replace(part, name=name)
        if self.unfinished and self.parts and isinstance(last := self.parts[-1], ToolCall):
            try:
                json.loads(last.arguments)
            except (ValueError, RecursionError):
                last.complete = False


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


def _check(part: Part) -> None:
    """Nothing of the wrong type may reach the screen, the ledger or the log."""
    if isinstance(part, Usage):
        counts = (part.input, part.output, part.cached, part.cache_write, part.cache_write_long)
        whole = all(isinstance(each, int) for each in (*counts, part.searches))
        valid = whole and all(0 <= each < 1e9 for each in (*counts, part.searches, part.cost or 0))
    elif isinstance(part, ToolCall):
        valid = all(isinstance(each, str) for each in (part.id, part.name, part.arguments))
    elif isinstance(part, Source):
        valid = isinstance(part.url, str) and isinstance(part.title, str)
    else:
        valid = isinstance(part, Finish) or isinstance(part.text, str)
    if not valid:
        raise TypeError(f"a {type(part).__name__} holds a value of the wrong kind")
