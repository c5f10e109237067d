"""This module puts a stream of events together into an answer."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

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

_CUT_SHORT = ("max_tokens", "model_context_window_exceeded")


def read_usage(counts: Json) -> Usage:
    cached = counts.get("cache_read_input_tokens") or 0
    written = counts.get("cache_creation_input_tokens") or 0
    long = (counts.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
    return Usage(
        input=(counts.get("input_tokens") or 0) + cached + written,
        output=counts.get("output_tokens") or 0,
        cached=cached,
        cache_write=max(0, written - long),
        cache_write_long=long,
        searches=(counts.get("server_tool_use") or {}).get("web_search_requests") or 0,
    )


@dataclass
class _Block:
    head: Json
    pieces: list[str] = field(default_factory=list)

    def part(self, *, complete: bool) -> Part | None:
        head, joined = self.head, "".join(self.pieces)
        match head["type"]:
            case "text":
                return Text(head.get("text", "") + joined)
            case "thinking":
                text = head.get("thinking", "") + joined
                return Thinking(text, {"signature": head.get("signature", "")})
            case "redacted_thinking":
                return Thinking("", {"redacted": head["data"]})
            case "tool_use":
                arguments = joined or json.dumps(head.get("input") or {})
                return ToolCall(head["id"], head["name"], arguments, complete=complete)
        return None


class Answer:
    def __init__(self) -> None:
        # Blocks are kept by index, since some servers overlap them.
        self._blocks: dict[int, _Block] = {}
        self._counts: Json = {}
        self._stop: Json = {}

    def take(self, event: Json) -> Iterator[Part]:
        match event.get("type"):
            case "message_start":
                yield self._count(event["message"].get("usage"))
            case "content_block_start":
                self._blocks[event["index"]] = _Block(event["content_block"])
            case "content_block_delta":
                yield from self._extend(self._blocks[event["index"]], event["delta"])
            case "message_delta":
                self._stop = event["delta"]
                yield self._count(event.get("usage"))
            case "message_stop":
                yield from self._finish()

    def _count(self, counts: Json | None) -> Usage:
        self._counts |= {name: n for name, n in (counts or {}).items() if n is not None}
        return read_usage(self._counts)

    def _extend(self, block: _Block, delta: Json) -> Iterator[Part]:
        match delta["type"]:
            case "text_delta":
                block.pieces.append(delta["text"])
                yield TextDelta(delta["text"])
            case "thinking_delta":
                block.pieces.append(delta["thinking"])
                yield ThinkingDelta(delta["thinking"])
            case "input_json_delta":
                block.pieces.append(delta["partial_json"])
                yield CallDelta(delta["partial_json"])
            case "signature_delta":
                block.head["signature"] = delta["signature"]

    def _finish(self) -> Iterator[Part]:
        reason = self._stop["stop_reason"]
        if reason == "refusal":
            raise _refusal(self._stop.get("stop_details") or {})
        if reason == "schema_enforcement_failed":
            raise ProviderError("garbled", "the model's answer did not fit a tool's schema")
        cut, last = reason in _CUT_SHORT, max(self._blocks, default=0)
        for index, block in sorted(self._blocks.items()):
            # A cut call can still be valid JSON, with its unfinished argument left out.
            if part := block.part(complete=not (cut and index == last)):
                yield part
            elif block.head["type"] == "web_search_tool_result":
                yield from _found(block.head["content"])
        yield Finish("length" if cut else "pause" if reason == "pause_turn" else "end")


def _found(content: list[Json] | Json) -> Iterator[Part]:
    """A search that fails does so inside an answer that succeeds."""
    if isinstance(content, list):
        yield from (Source(page["url"], page.get("title") or "") for page in content)
    elif (code := content.get("error_code")) != "max_uses_exceeded":
        yield Text(f"[A search failed: {code}]\n")


def _refusal(details: Json) -> ProviderError:
    why = ": ".join(filter(None, [details.get("category"), details.get("explanation")]))
    because = f" ({why})" if why else ""
    return ProviderError("refused", f"the model refused{because}; reword it or try another model")
