"""Anthropic's Messages wire."""

import json
import re
from email.message import Message as Headers

from oceancode.model.messages import Image, Json, Text, Thinking, ToolCall
from oceancode.model.provider import Usage
from oceancode.testing.script import Reply, Seen
from oceancode.testing.server.history import (
    History,
    Rejected,
    Role,
    check_name,
    check_root,
    checked_image,
    require,
    sign,
)
from oceancode.testing.server.wire import Failure, ParsedRequest, Stream, Wire, pieces

_UNANSWERED = "`tool_use` ids were found without `tool_result` blocks immediately after"
_REFUSES_THINKING = {
    "adaptive": r"-4-5",
    "enabled": r"-4-[78]|(opus|sonnet|haiku|fable)-5",
    "disabled": r"fable|(opus|sonnet)-5-[5-9]",
    "between_tools": r"^(?!claude-sonnet-5-5)",
}


def _error(status: int, kind: str, message: str) -> Failure:
    return Failure(status, {"type": "error", "error": {"type": kind, "message": message}})


def _invalid(message: str) -> Failure:
    return _error(400, "invalid_request_error", message)


class Messages(Wire):
    route = r"/v1/messages"
    model = "claude-opus-5-6"
    key_variable, url_variable = "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"
    long_cache_seconds = 3600
    faults = {  # noqa: RUF012
        "overload": _error(529, "overloaded_error", "Overloaded"),
        "rate-limit": _error(429, "rate_limit_error", "Too many tokens per minute"),
        "bad-key": _error(401, "authentication_error", "invalid API key {key}"),
        "no-credit": _invalid("Your credit balance is too low to access the API."),
        "overflow": _invalid("prompt is too long: 1000431 tokens > 1000000 maximum"),
        "bad-image": _invalid("Could not process image"),
    }

    def key(self, headers: Headers) -> str:
        return super().key(headers) or headers.get("x-api-key", "")

    def rejection(self, rejected: Rejected) -> Failure:
        return _invalid(str(rejected))

    def read(self, path: str, headers: Headers, body: Json) -> ParsedRequest:
        versions = ("2023-06-01", "2026-10-21")
        require(headers["anthropic-version"] in versions, "anthropic-version: header is required")
        _check_options(body)
        system, tools = _blocks(body.get("system", [])), body.get("tools", [])
        searches = [tool for tool in tools if tool.get("type", "").startswith("web_search_")]
        tools = [tool for tool in tools if tool not in searches]
        for tool in tools:
            check_name(tool["name"])
            check_root(tool["input_schema"])
            for name in tool["input_schema"].get("properties", ()):
                check_name(name, r"[A-Za-z0-9_.-]{1,64}")
        declared = [{**tool, "cache_control": None} for tool in tools]
        history = History("\n".join(map(_text, system)), declared, _UNANSWERED)
        markable = [*tools, *system]
        for message in body["messages"]:
            require(message["role"] in ("user", "assistant"), "messages: unexpected role")
            blocks = _blocks(message["content"])
            require(blocks, "all messages must have non-empty content")
            require(blocks[-1]["type"] != "thinking", "the final block cannot be `thinking`")
            for block in blocks:
                _read_block(history, message["role"], block)
            markable += blocks
        names = [tool["name"] for tool in tools]
        seen = Seen(body["model"], history.system, history.messages(), names, body["max_tokens"])
        seen.may_search = bool(searches)
        settings = [body.get("thinking"), body.get("output_config")]
        lifetime = _cache_lifetime([*markable, body])
        return ParsedRequest(seen, history, settings, lifetime, is_refresh=body["max_tokens"] == 0)

    def stream(self, parsed: ParsedRequest, reply: Reply, usage: Usage) -> Stream:
        opening = _message(parsed, usage, None)
        opening["usage"]["output_tokens"] = min(1, usage.output)
        events: list[Json] = [{"type": "message_start", "message": opening}, {"type": "ping"}]
        for index, (block, deltas) in enumerate(_answer_blocks(parsed, reply)):
            events += [
                {"type": "content_block_start", "index": index, "content_block": block},
                *({"type": "content_block_delta", "index": index, "delta": d} for d in deltas),
                {"type": "content_block_stop", "index": index},
            ]
        end = "tool_use" if reply.calls else "end_turn"
        reason = {"end": end, "length": "max_tokens", "refusal": "refusal"}[reply.stop]
        delta: Json = {"stop_reason": reason, "stop_sequence": None}
        if reason == "refusal":
            delta["stop_details"] = {"type": "refusal", "category": "cyber", "explanation": None}
        counts: Json = {"output_tokens": usage.output}
        if reply.sources:
            counts["server_tool_use"] = {"web_search_requests": 1, "web_fetch_requests": 0}
        last = {"type": "message_delta", "delta": delta, "usage": counts}
        return Stream(events, [last, {"type": "message_stop"}])

    def bad_call(self, stream: Stream) -> bytes:
        stream.ending[0]["delta"]["stop_reason"] = "schema_enforcement_failed"
        return b"".join(map(self.frame, stream.ending))

    def refreshed(self, parsed: ParsedRequest, usage: Usage) -> Json:
        return _message(parsed, usage, "max_tokens")


def _check_options(body: Json) -> None:
    model, limit = body["model"], body["max_tokens"]
    require(not body.keys() & {"temperature", "top_p", "top_k"}, "sampling options are removed")
    require(bool(body.get("stream")) == (limit > 0), "max_tokens is 0 exactly when not streaming")
    require(limit <= 128_000, "max_tokens is above the model's maximum")
    if thinking := body.get("thinking"):
        refused = re.search(_REFUSES_THINKING[thinking["type"]], model)
        require(not refused, f"thinking.type {thinking['type']} is not supported for this model")
        if thinking["type"] == "enabled":
            fits = 1024 <= thinking["budget_tokens"] < limit
            require(fits, "budget_tokens must be at least 1024 and less than max_tokens")
    if effort := body.get("output_config", {}).get("effort"):
        levels = ["low", "medium", "high", "max", *([] if "-4-6" in model else ["xhigh"])]
        accepted = effort in levels and "haiku-4-5" not in model
        require(accepted, f"this model does not support the effort {effort}")


def _cache_lifetime(markable: list[Json]) -> float:
    ttls = [mark.get("ttl", "5m") for each in markable if (mark := each.get("cache_control"))]
    require(len(ttls) <= 4, "a maximum of 4 blocks with cache_control may be provided")
    require(ttls == sorted(ttls), "a ttl='1h' cache_control must not come after a ttl='5m' one")
    return {"5m": 300, "1h": 3600}[ttls[-1]] if ttls else 0


def _blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(block: Json) -> str:
    require(block["text"].strip(), "text content blocks must contain non-whitespace text")
    return str(block["text"])


def _image(block: Json) -> Image:
    return checked_image(block["source"]["media_type"], block["source"]["data"])


def _read_block(history: History, role: Role, block: Json) -> None:
    match role, block["type"]:
        case _, "text":
            history.add(role, Text(_text(block)))
        case "user", "image":
            history.add(role, _image(block))
        case "user", "tool_result":
            _read_result(history, block)
        case "assistant", "tool_use":
            require(isinstance(block["input"], dict), "tool_use.input must be an object")
            call_id = check_name(block["id"], r"[A-Za-z0-9_-]+")
            history.add(role, ToolCall(call_id, block["name"], json.dumps(block["input"])))
        case "assistant", "thinking":
            own, _, prefix = block["signature"].partition("+")
            invalid = "Invalid `signature` in `thinking` block"
            require(own == sign("messages", block["thinking"]), invalid)
            require(prefix == history.digest, f"{invalid}: it is bound to a different conversation")
            history.add(role, Thinking(block["thinking"]))
        case _:
            raise Rejected(f"unexpected `{block['type']}` block in a {role} message")


def _read_result(history: History, block: Json) -> None:
    inner, failed = _blocks(block.get("content") or []), block.get("is_error", False)
    text = "\n".join(_text(each) for each in inner if each["type"] == "text")
    images = [_image(each) for each in inner if each["type"] == "image"]
    require(not failed or (text and not images), "content must be text if `is_error` is true")
    history.answer(block["tool_use_id"], text, failed, images)


def _answer_blocks(parsed: ParsedRequest, reply: Reply) -> list[tuple[Json, list[Json]]]:
    blocks: list[tuple[Json, list[Json]]] = []
    if reply.thinking:
        signature = f"{sign('messages', reply.thinking)}+{parsed.history.digest}"
        deltas = [{"type": "thinking_delta", "thinking": each} for each in pieces(reply.thinking)]
        deltas.append({"type": "signature_delta", "signature": signature})
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if reply.sources:
        use = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
        blocks.append((use, [{"type": "input_json_delta", "partial_json": '{"query": "it"}'}]))
        found = {"type": "web_search_result", "encrypted_content": "sealed"}
        pages = [found | {"url": each.url, "title": each.title} for each in reply.sources]
        result = {"type": "web_search_tool_result", "tool_use_id": use["id"], "content": pages}
        blocks.append((result, []))
    if reply.text:
        deltas = [{"type": "text_delta", "text": each} for each in pieces(reply.text)]
        blocks.append(({"type": "text", "text": ""}, deltas))
    for call in reply.calls:
        fragments = [""] if call.arguments == "{}" else pieces(call.arguments)
        deltas = [{"type": "input_json_delta", "partial_json": each} for each in fragments]
        blocks.append(({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, deltas))
    return blocks


def _message(parsed: ParsedRequest, usage: Usage, stop_reason: str | None) -> Json:
    written = usage.cache_write + usage.cache_write_long
    return {
        "id": f"msg_{parsed.history.digest}",
        "type": "message",
        "role": "assistant",
        "model": parsed.seen.model,
        "content": [],
        "stop_reason": stop_reason,
        "usage": {
            "input_tokens": usage.input - usage.cached - written,
            "cache_read_input_tokens": usage.cached,
            "cache_creation_input_tokens": written,
            "cache_creation": {
                "ephemeral_5m_input_tokens": usage.cache_write,
                "ephemeral_1h_input_tokens": usage.cache_write_long,
            },
            "output_tokens": usage.output,
        },
    }
