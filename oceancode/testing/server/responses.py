"""OpenAI's Responses wire."""

import re
from email.message import Message as Headers
from itertools import pairwise

from oceancode.model.messages import Image, Json, Text, Thinking, ToolCall
from oceancode.model.provider import Usage
from oceancode.testing.script import Reply, Seen
from oceancode.testing.server.history import (
    History,
    Rejected,
    check_name,
    check_root,
    image_from_url,
    objects_in,
    require,
    sign,
)
from oceancode.testing.server.wire import Failure, ParsedRequest, Stream, Wire, is_object, pieces

_REFUSES_EFFORT = {
    "none": r"astra|6\.[12]-sol",
    "minimal": r"gpt-(5\.[5-9]|6)",
    "max": r"gpt-5",
}


def error(status: int, kind: str, code: str | None, message: str) -> Failure:
    details = {"message": message, "type": kind, "param": None, "code": code}
    return Failure(status, {"error": details})


def invalid(code: str | None, message: str) -> Failure:
    return error(400, "invalid_request_error", code, message)


FAULTS = {
    "overload": error(503, "server_error", "server_is_overloaded", "The server is overloaded."),
    "rate-limit": error(429, "tokens", "rate_limit_exceeded", "Rate limit reached."),
    "bad-key": error(401, "invalid_request_error", "invalid_api_key", "Incorrect API key: {key}"),
    "no-credit": error(429, "insufficient_quota", "insufficient_quota", "You exceeded your quota."),
    "overflow": invalid("context_length_exceeded", "Your input exceeds the context window."),
    "bad-image": invalid("invalid_image", "The image data is not a valid image."),
}


class Responses(Wire):
    route = r"/responses"
    model = "gpt-6.2-sol"
    key_variable, url_variable, url_suffix = "OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1"
    long_cache_seconds = 12 * 3600
    faults = FAULTS

    def rejection(self, rejected: Rejected) -> Failure:
        return invalid(rejected.code, str(rejected))

    def with_wait(self, failure: Failure, seconds: float) -> Failure:
        return Failure(failure.status, failure.body, {"retry-after-ms": f"{seconds * 1000:.0f}"})

    def late_overload(self) -> bytes:
        failed = {"status": "failed", "error": {"code": "server_error", "message": "Overloaded."}}
        return self.frame({"type": "response.failed", "response": failed})

    def read(self, path: str, headers: Headers, body: Json) -> ParsedRequest:
        _check_options(body)
        offered, items = body.get("tools", []), body["input"]
        tools = [tool for tool in offered if tool["type"] != "web_search"]
        for tool in tools:
            _check_tool(tool)
        history = History(body.get("instructions", ""), tools, "No tool output found for call")
        _check_reasoning_pairs(items)
        for item in items:
            _read_item(history, item)
        names, limit = [tool["name"] for tool in tools], body.get("max_output_tokens", 128_000)
        seen = Seen(body["model"], history.system, history.messages(), names, limit)
        seen.may_search = len(tools) < len(offered)
        cache = body.get("prompt_cache_options", {})
        lifetime = {"30m": 1800, "12h": 12 * 3600}[cache.get("ttl", "30m")]
        if cache.get("mode") == "explicit":
            lifetime = 0
        return ParsedRequest(
            seen, history, body.get("reasoning"), lifetime, cache.get("prewarm", False)
        )

    def stream(self, parsed: ParsedRequest, reply: Reply, usage: Usage) -> Stream:
        opening = _response(parsed, [], None) | {"status": "in_progress"}
        events: list[Json] = [{"type": "response.created", "response": opening}]
        output = []
        for index, (item, blank, deltas) in enumerate(_answer_items(parsed, reply)):
            at = {"output_index": index}
            events += [
                {"type": "response.output_item.added", **at, "item": item | blank},
                *({**delta, **at, "item_id": item["id"]} for delta in deltas),
                {"type": "response.output_item.done", **at, "item": item},
            ]
            output.append(item)
        whole = _response(parsed, output, usage)
        if reply.stop == "length":
            whole |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        events.append({"type": f"response.{whole['status']}", "response": whole})
        numbered = [event | {"sequence_number": n} for n, event in enumerate(events)]
        return Stream(numbered[:-1], numbered[-1:])

    def refreshed(self, parsed: ParsedRequest, usage: Usage) -> Json:
        return _response(parsed, [], usage)


def _check_options(body: Json) -> None:
    model, cache = body["model"], body.get("prompt_cache_options")
    require(not body.keys() & {"temperature", "top_p"}, "Unsupported parameter: sampling")
    require(body.get("store") is False, "this server stores nothing: set store to false")
    require(body.get("stream") or (cache or {}).get("prewarm"), "this server only streams")
    require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens must be at least 16")
    require(len(body.get("prompt_cache_key", "")) <= 64, "prompt_cache_key is too long")
    require(not (cache and "gpt-5.5" in model), "prompt_cache_options is not supported")
    effort = body.get("reasoning", {}).get("effort")
    refused = effort in _REFUSES_EFFORT and re.search(_REFUSES_EFFORT[effort], model)
    require(not refused, f"Unsupported value: reasoning.effort {effort}", "unsupported_value")


def _check_tool(tool: Json) -> None:
    check_name(tool["name"])
    check_root(tool["parameters"])
    require(tool.get("strict") is False, "a schema with optional properties needs strict: false")
    for schema in objects_in(tool["parameters"]):
        require(schema.get("type") != "array" or "items" in schema, "array schema missing items")
        require(not isinstance(schema.get("items"), list), "items is not of type 'object'")


def _check_reasoning_pairs(items: list[Json]) -> None:
    """Require that each reasoning item is sent back together with the item that followed it.

    The server wrote the reasoning item's id into the id of the following item.
    """
    for before, item in pairwise([{}, *items, {}]):
        follows = item.get("id", "").partition("_after_")[2]
        if before.get("type") == "reasoning":
            lone = f"Item '{before['id']}' of type 'reasoning' was provided"
            require(follows == before["id"], f"{lone} without its required following item.")
        else:
            lone = f"Item '{item.get('id')}' was provided"
            require(not follows, f"{lone} without its required 'reasoning' item.")


def _content(content: str | list[Json], text_type: str) -> list[Text | Image]:
    if isinstance(content, str):
        return [Text(content)]
    for part in content:
        require(part["type"] in (text_type, "input_image"), f"Invalid value: '{part['type']}'")
    return [Text(p["text"]) if "text" in p else image_from_url(p["image_url"]) for p in content]


def _read_item(history: History, item: Json) -> None:
    match item.get("type", "message"), item.get("role"):
        case "message", "user":
            for part in _content(item["content"], "input_text"):
                history.add("user", part)
        case "message", "assistant":
            require("id" not in item or "phase" in item, "a message was replayed without its phase")
            for part in _content(item["content"], "output_text"):
                history.add("assistant", part)
        case "reasoning", _:
            genuine = item.get("encrypted_content") == sign("responses", item["id"])
            require(genuine, "The content could not be decrypted.", "invalid_encrypted_content")
            history.add("assistant", Thinking("".join(each["text"] for each in item["summary"])))
        case "function_call", _:
            require(len(item["call_id"]) <= 64, "call_id is over 64 characters")
            require(is_object(item["arguments"]), "arguments are not a JSON object")
            name = check_name(item["name"])
            history.add("assistant", ToolCall(item["call_id"], name, item["arguments"]))
        case "function_call_output", _:
            parts = _content(item["output"], "input_text")
            text = "\n".join(part.text for part in parts if isinstance(part, Text))
            history.answer(item["call_id"], text, False, [p for p in parts if isinstance(p, Image)])
        case kind, role:
            raise Rejected(f"unexpected item {kind} with role {role}")


def _answer_items(parsed: ParsedRequest, reply: Reply) -> list[tuple[Json, Json, list[Json]]]:
    """Return each output item, the fields that are blank when it is announced, and its deltas."""
    stamp, items = parsed.history.digest, list[tuple[Json, Json, list[Json]]]()

    def add(item: Json, blank: Json, event: str, text: str, **indexes: object) -> None:
        if items and items[-1][0]["type"] == "reasoning":
            item["id"] += f"_after_{items[-1][0]['id']}"
        deltas = [{"type": f"response.{event}.delta", "delta": d, **indexes} for d in pieces(text)]
        items.append((item, blank, deltas))

    if reply.thinking:
        item: Json = {"type": "reasoning", "id": f"rs_{stamp[:12]}"}
        item["summary"] = [{"type": "summary_text", "text": reply.thinking}]
        item["encrypted_content"] = sign("responses", item["id"])
        blank: Json = {"summary": [], "encrypted_content": "partial"}
        add(item, blank, "reasoning_summary_text", reply.thinking, summary_index=0)
    if reply.sources:
        item = {"type": "web_search_call", "id": f"ws_{stamp}", "status": "completed"}
        add(item | {"action": {"type": "search", "query": "it"}}, {}, "", "")
    if reply.text or reply.stop == "refusal":
        item = {"type": "message", "id": f"msg_{stamp}", "role": "assistant", "status": "completed"}
        item["phase"] = "commentary" if reply.calls else "final_answer"
        if reply.stop == "refusal":
            item["content"] = [{"type": "refusal", "refusal": reply.text or "I can't help."}]
            add(item, {"content": []}, "refusal", reply.text, content_index=0)
        else:
            cited = {"type": "url_citation", "start_index": 0, "end_index": len(reply.text)}
            notes = [cited | {"url": each.url, "title": each.title} for each in reply.sources]
            item["content"] = [{"type": "output_text", "text": reply.text, "annotations": notes}]
            add(item, {"content": []}, "output_text", reply.text, content_index=0, logprobs=[])
    for call in reply.calls:
        cut = reply.stop == "length" and not is_object(call.arguments)
        item = {"type": "function_call", "id": f"fc_{call.id}", "call_id": call.id}
        item |= {"name": call.name, "arguments": call.arguments}
        item["status"] = "incomplete" if cut else "completed"
        blank = {"arguments": "", "status": "in_progress"}
        add(item, blank, "function_call_arguments", call.arguments)
    return items


def _response(parsed: ParsedRequest, output: list[Json], usage: Usage | None) -> Json:
    response = {"id": f"resp_{parsed.history.digest}", "object": "response", "created_at": 0}
    response |= {"model": parsed.seen.model, "status": "completed", "output": output}
    if usage:
        writes = {"ttl_30m_tokens": usage.cache_write, "ttl_12h_tokens": usage.cache_write_long}
        response["usage"] = {
            "input_tokens": usage.input,
            "input_tokens_details": {
                "cached_tokens": usage.cached,
                "cache_write_tokens": sum(writes.values()),
                "cache_write_tokens_details": writes,
            },
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.input + usage.output,
        }
    return response
