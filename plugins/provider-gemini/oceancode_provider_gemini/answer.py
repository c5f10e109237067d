"""This module puts a stream of chunks together into an answer."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from oceancode import (
    CallDelta,
    Finish,
    Json,
    Part,
    ProviderError,
    Source,
    Text,
    TextDelta,
    Thinking,
    ThinkingDelta,
    ToolCall,
    Usage,
)

_BLOCKED = (
    "SAFETY",
    "RECITATION",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "LANGUAGE",
    "ESCALATION",
    "PUP_LIMITED_DISABLED",
    "MODEL_ARMOR",
    "IMAGE_",
)


@dataclass
class _Passage:
    """A passage joins consecutive pieces of text, or of thought."""

    thought: bool
    pieces: list[str] = field(default_factory=list)
    length: int = 0
    signed: list[list[int | str]] = field(default_factory=list)

    def extend(self, text: str, signature: str | None) -> None:
        if signature:
            self.signed.append([self.length, self.length + len(text), signature])
        self.pieces.append(text)
        self.length += len(text)

    def part(self) -> Text | Thinking:
        echo = {"signed": self.signed} if self.signed else None
        return (Thinking if self.thought else Text)("".join(self.pieces), echo)


class Answer:
    def __init__(self, max_output: int) -> None:
        self._max_output = max_output
        self._parts: list[_Passage | ToolCall] = []
        self._usage = Usage()
        self._ending: Json = {}
        self._grounding: Json = {}

    def take(self, chunk: Json) -> Iterator[Part]:
        # A gateway may send null where Google leaves the field out.
        counts = {name: n for name, n in (chunk.get("usageMetadata") or {}).items() if n}
        if counts.get("promptTokenCount"):
            self._usage = Usage(
                input=counts["promptTokenCount"],
                output=counts.get("candidatesTokenCount", 0) + counts.get("thoughtsTokenCount", 0),
                cached=counts.get("cachedContentTokenCount", 0),
            )
            yield self._usage
        if reason := (chunk.get("promptFeedback") or {}).get("blockReason"):
            raise _refusal(f"the prompt was blocked ({reason})")
        for candidate in (chunk.get("candidates") or ())[:1]:
            for part in (candidate.get("content") or {}).get("parts") or ():
                yield from self._add(part)
            self._grounding |= candidate.get("groundingMetadata") or {}
            if candidate.get("finishReason"):
                self._ending = candidate

    def finish(self) -> Iterator[Part]:
        """Yield the whole parts once the stream has closed, since no event marks its end."""
        if queries := self._grounding.get("webSearchQueries"):
            yield replace(self._usage, searches=len(queries))
        for found in self._grounding.get("groundingChunks") or ():
            if page := found.get("web"):
                yield Source(page["uri"], page.get("title") or "")
        if self._ending:
            finish = self._outcome(self._ending["finishReason"], self._ending.get("finishMessage"))
            for part in self._parts:
                yield part.part() if isinstance(part, _Passage) else part
            yield finish

    def _add(self, part: Json) -> Iterator[Part]:
        signature = part.get("thoughtSignature")
        if call := part.get("functionCall"):
            call_id = call.get("id") or f"call_{os.urandom(8).hex()}"
            arguments = json.dumps(call.get("args") or {}, ensure_ascii=False)
            echo = {"thoughtSignature": signature} if signature else None
            self._parts.append(ToolCall(call_id, call["name"], arguments, echo))
            yield CallDelta(arguments)
        elif (text := part.get("text") or "") or signature:
            thought = bool(part.get("thought"))
            passage = self._parts[-1] if self._parts else None
            if not isinstance(passage, _Passage) or passage.thought != thought:
                self._parts.append(passage := _Passage(thought))
            passage.extend(text, signature)
            if text:
                yield ThinkingDelta(text) if thought else TextDelta(text)

    def _outcome(self, reason: str, message: str | None) -> Finish:
        why = f"{reason}: {message[:300]}" if message else reason
        if reason == "STOP":
            return Finish("end")
        if reason.startswith(_BLOCKED):
            raise _refusal(f"the answer was blocked ({why})")
        # Following a CONTINUATION would bill the prompt again, unseen by a money cap.
        # And a call that the limit cuts off can be reported as a malformed one.
        if reason in ("MAX_TOKENS", "CONTINUATION") or self._usage.output >= self._max_output:
            return Finish("length")
        if reason == "MISSING_THOUGHT_SIGNATURE":
            raise ProviderError("echo", f"the history was not accepted ({why})")
        raise ProviderError("garbled", f"the answer is unusable ({why})")


def _refusal(what: str) -> ProviderError:
    return ProviderError("refused", f"{what}; reword it or try another model")
