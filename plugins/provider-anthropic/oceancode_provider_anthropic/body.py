"""This module writes a request as the Messages API takes it."""

import json

from oceancode import (
    Image,
    Json,
    Message,
    OptionalField,
    Request,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
    wire_items,
)

_BUDGETS = {"low": 2048, "medium": 8192, "high": 24_576}
_LEAST_BUDGET = 1024
OPTIONAL_FIELDS = (
    OptionalField("tools.eager_input_streaming", "little"),
    OptionalField("thinking.display", "little"),
    OptionalField("system.cache_control.ttl", "much"),
    OptionalField("messages.content.cache_control.ttl", "much"),
    OptionalField("system.cache_control", "much"),
    OptionalField("messages.content.cache_control", "much"),
    OptionalField("output_config", sign="output_config|effort"),
    OptionalField("thinking"),
)


def request_body(request: Request) -> Json:
    body: Json = {"model": request.model, "max_tokens": request.max_output, **_thinking(request)}
    mark = {}
    if request.cache_key:
        ttl = {"ttl": "1h"} if request.long_cache else {}
        mark = {"cache_control": {"type": "ephemeral", **ttl}}
    if request.tools:
        body["tools"] = [_tool(tool) for tool in request.tools]
    if request.searches:
        search = {"type": "web_search_20250305", "name": "web_search", "max_uses": request.searches}
        body["tools"] = [*body.get("tools", ()), search]
    if request.system.strip():
        # This mark outlives a cut of the history, and serves other agents with the same prompt.
        body["system"] = [{"type": "text", "text": request.system, **mark}]
    # Clouds and gateways refuse a mark at the top level, so it goes on the last block.
    last = _message(request.messages[-1])
    for message in last:
        message["content"][-1] |= mark
    return {**body, "messages": [*wire_items(request.messages[:-1], _message), *last]}


def _thinking(request: Request) -> Json:
    effort, traits = request.effort, request.info.traits
    if traits.get("budget"):
        budget = min(_BUDGETS.get(effort or "", 0), request.max_output // 2)
        enabled = {"type": "enabled", "budget_tokens": budget}
        return {"thinking": enabled} if budget >= _LEAST_BUDGET else {}
    if not request.info.efforts:
        return {}
    if effort == "none":
        return {"thinking": {"type": traits.get("off") or "disabled"}}
    # Left to itself a new model shows no thinking, and its remarks between calls are in there.
    adaptive = {"thinking": {"type": "adaptive", "display": "summarized"}}
    return {**adaptive, "output_config": {"effort": effort}} if effort else adaptive


def _tool(tool: Json) -> Json:
    return {
        "name": tool["name"],
        "description": tool["description"],
        "input_schema": tool["parameters"],
        # Otherwise a long argument is held back until it is whole, which looks like a stall.
        "eager_input_streaming": True,
    }


def _message(message: Message) -> list[Json]:
    blocks = []
    for part in message.parts:
        match part:
            case Text() if part.text.strip():
                blocks.append({"type": "text", "text": part.text})
            case Thinking(echo={"redacted": data}):
                blocks.append({"type": "redacted_thinking", "data": data})
            case Thinking(echo={"signature": signature}):
                blocks.append({"type": "thinking", "thinking": part.text, "signature": signature})
            case Image():
                blocks.append(_image(part))
            case ToolCall():
                blocks.append(_call(part))
            case ToolResult():
                blocks.append(_result(part))
    # The output limit can end an answer in its thinking, but a message may not end there.
    while blocks and blocks[-1]["type"] in ("thinking", "redacted_thinking"):
        blocks.pop()
    return [{"role": message.role, "content": blocks}] if blocks else []


def _image(image: Image) -> Json:
    source = {"type": "base64", "media_type": image.media_type, "data": image.data}
    return {"type": "image", "source": source}


def _call(call: ToolCall) -> Json:
    arguments = json.loads(call.arguments)
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}


def _result(result: ToolResult) -> Json:
    text = result.text if result.text.strip() else "(no output)"
    block: Json = {"type": "tool_result", "tool_use_id": result.call_id, "content": text}
    if result.images:
        block["content"] = [{"type": "text", "text": text}, *map(_image, result.images)]
    elif result.is_error:  # The flag is refused beside an image.
        block["is_error"] = True
    return block
