"""This module puts a stream of events together into an answer."""

import json
from collections.abc import Iterator

from oceancode import (
    CallDelta,
    Finish,
    Json,
    Part,
    Request,
    Source,
    Text,
    TextDelta,
    Thinking,
    ThinkingDelta,
    ToolCall,
    Usage,
)
from oceancode_provider_openai.errors import classify, refusal


def read_usage(counts: Json) -> Usage:
    details = counts.get("input_tokens_details") or {}
    long = (details.get("cache_write_tokens_details") or {}).get("ttl_12h_tokens") or 0
    return Usage(
        input=counts.get("input_tokens") or 0,
        output=counts.get("output_tokens") or 0,
        cached=details.get("cached_tokens") or 0,
        cache_write=max(0, (details.get("cache_write_tokens") or 0) - long),
        cache_write_long=long,
    )


class Answer:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._done: list[Json] = []

    def take(self, event: Json) -> Iterator[Part]:
        match event.get("type"):
            case "response.output_item.added" if not self._done:
                # Counts come only at the end. This says that the bill has begun, even if unseen
                # reasoning is all that there is when the stream drops.
                yield Usage()
            case "response.output_text.delta":
                yield TextDelta(event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                yield ThinkingDelta(event["delta"])
            case "response.function_call_arguments.delta":
                yield CallDelta(event["delta"])
            case "response.reasoning_summary_part.added" if event.get("summary_index"):
                yield ThinkingDelta("\n\n")
            case "response.output_item.done":
                self._done.append(event)
            case "response.completed" | "response.incomplete" | "response.failed":
                yield from self._finish(event["type"].removeprefix("response."), event["response"])
            case kind if event.get("error") or kind in ("error", "server_error"):
                raise classify(self._request, event)

    def _finish(self, status: str, response: Json) -> Iterator[Part]:
        usage = read_usage(response.get("usage") or {})
        done = sorted(self._done, key=lambda event: event.get("output_index") or 0)
        # A gateway may leave items out of either place.
        items = max([event["item"] for event in done], response.get("output") or [], key=len)
        usage.searches = sum(map(_is_search, items))
        if response.get("usage") or usage.searches:
            yield usage
        if status == "failed":
            raise classify(self._request, {"error": response.get("error") or {}})
        if (response.get("incomplete_details") or {}).get("reason") == "content_filter":
            raise refusal("a content filter stopped the answer")
        # llama.cpp says "completed" even at the limit.
        cut = status == "incomplete" or usage.output >= self._request.max_output
        for item in items:
            match item["type"]:
                case "reasoning":
                    yield _thinking(item)
                case "message":
                    yield _text(item)
                    yield from _sources(item)
                case "function_call":
                    yield _call(item, may_be_cut=cut and item is items[-1])
        yield Finish("length" if cut else "end")


def _thinking(item: Json) -> Thinking:
    text = "\n\n".join(each["text"] for each in item.get("summary") or item.get("content") or ())
    # Nothing is stored on the server, so an id with no substance could not be looked up.
    kept = _kept(item, "id", "encrypted_content")
    kept |= {"content": item["content"]} if item.get("content") else {}
    if "id" not in kept or len(kept) == 1:
        return Thinking(text)
    return Thinking(text, {"type": "reasoning", "summary": item.get("summary") or [], **kept})


def _text(item: Json) -> Text:
    for part in item["content"]:
        if part["type"] == "refusal":
            raise refusal(f"the model refused ({part['refusal'][:600]})")
    text = "".join(part["text"] for part in item["content"] if part["type"] == "output_text")
    return Text(text, _kept(item, "id", "phase") or None)


def _is_search(item: Json) -> bool:
    """Opening a page, or finding something in it, is not billed as a search."""
    action = (item.get("action") or {}).get("type", "search")
    return bool(item["type"] == "web_search_call" and action == "search")


def _sources(item: Json) -> Iterator[Source]:
    for part in item["content"]:
        for note in part.get("annotations") or ():
            if note.get("type") == "url_citation":
                yield Source(note["url"], note.get("title") or "")


def _call(item: Json, *, may_be_cut: bool) -> ToolCall:
    arguments = item.get("arguments") or ""
    cut = item.get("status") == "incomplete" or (may_be_cut and not _is_json(arguments))
    echo = _kept(item, "id", "namespace") or None
    return ToolCall(item["call_id"], item["name"], arguments or "{}", echo, complete=not cut)


def _kept(item: Json, *keys: str) -> Json:
    return {key: item[key] for key in keys if item.get(key) and isinstance(item[key], str)}


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
