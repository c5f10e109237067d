"""The Chat Completions wire, held to the rules of its strictest servers."""

from email.message import Message as Headers

from oceancode.model.messages import Image, Json, Text, Thinking, ToolCall
from oceancode.model.provider import Usage
from oceancode.testing.script import Reply, Seen
from oceancode.testing.server.dialect import Dialect
from oceancode.testing.server.history import History, Rejected, check_name, image_from_url, require
from oceancode.testing.server.responses import FAULTS, invalid
from oceancode.testing.server.wire import Failure, ParsedRequest, Stream, Wire, is_object, pieces

_UNANSWERED = "'tool_calls' must be followed by tool messages responding to each id"


class Chat(Wire):
    route = r"/chat/completions"
    model = "scripted"
    key_variable, url_variable = "OPENAI_COMPATIBLE_API_KEY", "OPENAI_COMPATIBLE_BASE_URL"
    url_suffix = "/v1"
    needs_key = False
    closing_frame = b"data: [DONE]\n\n"
    faults = FAULTS | {
        "overflow": invalid(None, "This model's maximum context length is 128000 tokens.")
    }

    def rejection(self, rejected: Rejected) -> Failure:
        return invalid(rejected.code, str(rejected))

    def bad_call(self, stream: Stream) -> bytes:
        failure = invalid("tool_use_failed", "Tool call validation failed")
        return b"event: error\n" + self.frame(failure.body)

    def read(self, path: str, headers: Headers, body: Json) -> ParsedRequest:
        require(body.get("stream"), "this server only streams")
        require(body.get("tools") != [], "'tools' must not be an empty array")
        tools, messages = body.get("tools", []), body["messages"]
        names = [check_name(tool["function"]["name"]) for tool in tools]
        system = ""
        if messages[0]["role"] == "system":
            system, messages = _text(messages[0]["content"]), messages[1:]
        history = History(system, tools, _UNANSWERED)
        for message in messages:
            _read_message(history, message)
            if tools and body["model"].startswith("deepseek") and message.get("tool_calls"):
                require("reasoning_content" in message, "`reasoning_content` must be passed back")
        limit = body.get("max_tokens") or body.get("max_completion_tokens", 8192)
        return ParsedRequest(Seen(body["model"], system, history.messages(), names, limit), history)

    def stream(self, parsed: ParsedRequest, reply: Reply, usage: Usage) -> Stream:
        head = {"id": f"chatcmpl-{parsed.history.digest}", "object": "chat.completion.chunk"}

        def chunk(delta: Json, reason: str | None = None) -> Json:
            choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
            return {**head, "created": 0, "model": parsed.seen.model, "choices": choices}

        deltas: list[Json] = [{"role": "assistant", "content": None}]
        deltas += [{"reasoning_content": each} for each in pieces(reply.thinking)]
        deltas += [{"content": each} for each in pieces(reply.text)]
        for index, call in enumerate(reply.calls):
            fragments: list[Json] = [
                {"id": call.id, "type": "function", "function": {"name": call.name}},
                *({"function": {"arguments": each}} for each in pieces(call.arguments)),
            ]
            deltas += [{"tool_calls": [{"index": index, **each}]} for each in fragments]
        end = "tool_calls" if reply.calls else "stop"
        reason = {"end": end, "length": "length", "refusal": "content_filter"}[reply.stop]
        ending = [chunk({}, reason)]
        if parsed.seen.body.get("stream_options", {}).get("include_usage"):
            counts = {
                "prompt_tokens": usage.input,
                "prompt_tokens_details": {"cached_tokens": usage.cached},
                "completion_tokens": usage.output,
                "total_tokens": usage.input + usage.output,
                **({} if usage.cost is None else {"cost": usage.cost}),
            }
            ending.append(chunk({}) | {"choices": [], "usage": counts})
        return Stream([chunk(delta) for delta in deltas], ending)


def in_dialect(stream: Stream, dialect: Dialect) -> Stream:
    is_thinking = False
    for choice in (choice for chunk in stream.content for choice in chunk["choices"]):
        delta = choice["delta"]
        if dialect.content_as_list and "reasoning_content" in delta:
            thought = [{"type": "text", "text": delta.pop("reasoning_content")}]
            delta["content"] = [{"type": "thinking", "thinking": thought}]
        elif dialect.content_as_list and delta.get("content"):
            delta["content"] = [{"type": "text", "text": delta["content"]}]
        elif dialect.unopened_thinking and "reasoning_content" in delta:
            delta["content"], is_thinking = delta.pop("reasoning_content"), True
        elif is_thinking:
            delta["content"], is_thinking = f"</think>{delta.get('content', '')}", False
    return Stream(stream.content, stream.ending[1:] if dialect.no_finish_reason else stream.ending)


def _parts(content: str | list[Json] | None) -> list[Text | Image]:
    if not isinstance(content, list):
        return [Text(content)] if content else []
    return [
        Text(part["text"]) if part["type"] == "text" else image_from_url(part["image_url"]["url"])
        for part in content
    ]


def _text(content: str | list[Json] | None) -> str:
    parts = _parts(content)
    require(all(isinstance(part, Text) for part in parts), "only a user message may hold images")
    return "\n".join(part.text for part in parts if isinstance(part, Text))


def _read_message(history: History, message: Json) -> None:
    match message["role"]:
        case "user":
            require(message["content"], "a user message must have content")
            for part in _parts(message["content"]):
                history.add("user", part)
        case "tool":
            history.answer(message["tool_call_id"], _text(message["content"]), False, ())
        case "assistant":
            _read_assistant(history, message)
        case role:
            raise Rejected(f"a {role} message is not allowed here")


def _read_assistant(history: History, message: Json) -> None:
    calls = message.get("tool_calls", [])
    require(message.get("tool_calls") != [], "'tool_calls' must not be an empty array")
    require(calls or message.get("content") is not None, "content or tool_calls must be set")
    if thinking := message.get("reasoning_content") or message.get("reasoning"):
        history.add("assistant", Thinking(thinking))
    if text := _text(message.get("content")):
        history.add("assistant", Text(text))
    for call in calls:
        name, arguments = check_name(call["function"]["name"]), call["function"]["arguments"]
        require(len(call["id"]) <= 40, "a call's id is over 40 characters")
        require(is_object(arguments), "Failed to parse tool call arguments as JSON")
        history.add("assistant", ToolCall(call["id"], name, arguments))
