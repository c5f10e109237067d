"""This module puts the chunks of a stream together into one answer."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from oceancode import (
    CallDelta,
    Finish,
    Json,
    Part,
    ProviderError,
    Text,
    TextDelta,
    Thinking,
    ThinkingDelta,
    ToolCall,
    Usage,
)
from oceancode_provider_openai_compatible.think_tags import Content, unopened_thinking

_JOINED_DETAILS = ("text", "summary")


class Answer:
    def __init__(self) -> None:
        self._content = Content()
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._thinking_field = ""
        self._details: list[Json] = []
        self._refusal: list[str] = []
        self._calls: list[_Call] = []
        self._call_at: dict[int | None, _Call] = {}
        self._reason: str | None = None

    def take(self, choice: Json) -> Iterator[Part]:
        """Add one chunk's choice, and yield its deltas."""
        delta = choice.get("delta") or {}
        # Some servers send the same words under both names.
        for name in ("reasoning_content", "reasoning"):
            if delta.get(name):
                self._thinking_field = name
                yield self._kept(ThinkingDelta(delta[name]))
                break
        for fragment in delta.get("reasoning_details") or ():
            self._add_detail(fragment)
        yield from map(self._kept, self._read_content(delta.get("content") or ""))
        if delta.get("refusal"):
            self._refusal.append(delta["refusal"])
        for fragment in delta.get("tool_calls") or ():
            yield from self._add_to_call(fragment)
        self._reason = choice.get("finish_reason") or self._reason
        if choice.get("native_finish_reason") == "refusal":
            self._reason = "content_filter"

    def close(self) -> None:
        """Take `[DONE]` as the end, since some servers give no reason."""
        self._reason = self._reason or "stop"

    def whole(self) -> Iterator[Part]:
        """Yield the finished parts, or none if the stream was dropped before it gave a reason."""
        if self._refusal or self._reason == "content_filter":
            words = "".join(self._refusal) or "a content filter stopped the answer"
            raise ProviderError("refused", f"the model declined: {words}")
        if self._reason in ("error", "abort", "insufficient_system_resource"):
            raise ProviderError("transient", f"the server gave up in mid-answer ({self._reason})")
        if self._reason is None:
            return
        yield from map(self._kept, self._content.rest())
        if not self._thinking and (split := unopened_thinking("".join(self._text))):
            self._thinking, self._text = [split[0]], [split[1]]
        if self._thinking or self._details:
            yield Thinking("".join(self._thinking), self._echo())
        if text := "".join(self._text):
            yield Text(text)
        cut = self._reason in ("length", "model_length")
        for number, call in enumerate(self._calls, 1):
            # A cut call is incomplete even if its JSON is whole: some servers close the brackets.
            complete = not (cut and number == len(self._calls))
            arguments = "".join(call.arguments) or "{}"
            yield ToolCall(call.id or f"call_{number}", call.name, arguments, call.echo, complete)
        yield Finish("length" if cut else "end")

    def _read_content(self, content: str | list[Json]) -> Iterator[TextDelta | ThinkingDelta]:
        """Mistral sends a list of parts while it reasons."""
        for part in content if isinstance(content, list) else [{"text": content}]:
            if thought := part.get("thinking"):
                pieces = [thought] if isinstance(thought, str) else (p["text"] for p in thought)
                yield ThinkingDelta("".join(pieces))
            yield from self._content.split(part.get("text") or "")

    def _kept(self, delta: TextDelta | ThinkingDelta) -> Part:
        (self._text if isinstance(delta, TextDelta) else self._thinking).append(delta.text)
        return delta

    def _echo(self) -> Json | None:
        if self._details:
            return {"details": self._details}
        return {"field": self._thinking_field} if self._thinking_field else None

    def _add_detail(self, fragment: Json) -> None:
        """Text arrives in pieces with its signature last. An encrypted block arrives whole."""
        last = self._details[-1] if self._details else None
        if (
            last is None
            or "data" in fragment
            or any(fragment.get(key) != last.get(key) for key in ("type", "index"))
        ):
            self._details.append(dict(fragment))
            return
        for key, value in fragment.items():
            if value:
                last[key] = (last.get(key) or "") + value if key in _JOINED_DETAILS else value

    def _add_to_call(self, fragment: Json) -> Iterator[CallDelta]:
        index, function = fragment.get("index"), fragment.get("function") or {}
        call = self._call_at.get(index)
        if call is None or call.is_followed_by(fragment.get("id"), function.get("name")):
            call = self._call_at[index] = _Call()
            self._calls.append(call)
        call.id = call.id or fragment.get("id") or ""
        # A name may come in pieces, or be repeated in every fragment.
        if (name := function.get("name")) and name != call.name:
            call.name += name
        if arguments := function.get("arguments"):
            call.arguments.append(
                arguments if isinstance(arguments, str) else json.dumps(arguments)
            )
            yield CallDelta(call.arguments[-1])
        if signature := fragment.get("extra_content"):
            call.echo = {"extra_content": signature}


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    echo: Json | None = None

    def is_followed_by(self, call_id: str | None, name: str | None) -> bool:
        """Tell whether a fragment starts another call, where all calls share one index."""
        if not (name and self.name):
            return False
        return call_id != self.id if call_id else self._is_closed()

    def _is_closed(self) -> bool:
        with suppress(ValueError):
            if self.arguments and self.arguments[-1].rstrip().endswith("}"):
                return isinstance(json.loads("".join(self.arguments)), dict)
        return False


def read_usage(usage: Json) -> Usage:
    details = usage.get("prompt_tokens_details") or {}
    cost = usage.get("cost")
    if usage.get("is_byok"):
        # With the user's own upstream key, `cost` is only OpenRouter's fee.
        cost = (cost or 0) + ((usage.get("cost_details") or {}).get("upstream_inference_cost") or 0)
    prompt = usage.get("prompt_tokens") or 0
    # A few services leave reasoning out of `completion_tokens`, though they bill it.
    output = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - prompt)
    return Usage(
        input=prompt,
        output=output,
        cached=details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0,
        cache_write=details.get("cache_write_tokens") or 0,
        cost=cost if isinstance(cost, int | float) else None,
    )
