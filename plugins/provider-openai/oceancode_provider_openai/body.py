"""This module writes a request as the Responses API takes it."""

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

OPTIONAL_FIELDS = (
    OptionalField("reasoning.summary", "little"),
    OptionalField("prompt_cache_key", "little"),
    OptionalField("prompt_cache_options", "much"),
    OptionalField("include", sign="include|encrypted content"),
    OptionalField("reasoning"),
    # Without these, OpenAI would refuse optional arguments, and would keep the conversation.
    OptionalField("tools.strict", "all"),
    OptionalField("store", "all"),
)


def request_body(request: Request) -> Json:
    body: Json = {"model": request.model, "max_output_tokens": request.max_output, "store": False}
    if request.system:
        body["instructions"] = request.system
    if request.tools:
        body["tools"] = [_tool(tool) for tool in request.tools]
    if request.searches:
        body["tools"] = [*body.get("tools", ()), {"type": "web_search"}]
        body["max_tool_calls"] = request.searches
    if request.info.efforts:
        reasoning = {"effort": request.effort} if request.effort else {}
        if request.effort != "none":
            reasoning["summary"] = "auto"
        body |= {"reasoning": reasoning, "include": ["reasoning.encrypted_content"]}
    return {**body, **_caching(request), "input": wire_items(request.messages, _items)}


def _caching(request: Request) -> Json:
    fields: Json = {"prompt_cache_key": request.cache_key[-64:]} if request.cache_key else {}
    if request.info.cache_seconds and not request.cache_key:
        # Writes are billed, and with no explicit mark there is none.
        fields["prompt_cache_options"] = {"mode": "explicit"}
    elif request.info.cache_seconds and request.long_cache:
        fields["prompt_cache_options"] = {"ttl": "12h"}
    return fields


def _tool(tool: Json) -> Json:
    return {
        "type": "function",
        "name": tool["name"],
        "description": tool["description"],
        "parameters": tool["parameters"],
        # Strict mode, which is the default, allows no optional arguments.
        "strict": False,
    }


def _items(message: Message) -> list[Json]:
    return _from_user(message) if message.role == "user" else _from_assistant(message)


def _from_user(message: Message) -> list[Json]:
    items = [_result(result) for result in message.results]
    content = [_content(part) for part in message.parts if isinstance(part, Text | Image)]
    return [*items, {"type": "message", "role": "user", "content": content}] if content else items


def _content(part: Text | Image) -> Json:
    if isinstance(part, Text):
        return {"type": "input_text", "text": part.text}
    url = f"data:{part.media_type};base64,{part.data}"
    return {"type": "input_image", "image_url": url, "detail": "high"}


def _result(result: ToolResult) -> Json:
    text = f"Error: {result.text}" if result.is_error else result.text  # The wire has no flag.
    output = [_content(Text(text)), *map(_content, result.images)] if result.images else text
    return {"type": "function_call_output", "call_id": result.call_id, "output": output}


def _from_assistant(message: Message) -> list[Json]:
    items = []
    for part in message.parts:
        match part:
            case Thinking(echo=dict(item)):
                items.append(item)
            case Text(echo=dict(echo)):
                content = [{"type": "output_text", "text": part.text, "annotations": []}]
                item = {"type": "message", "role": "assistant", "content": content}
                items.append({**item, "status": "completed", **echo})
            case Text():
                items.append({"type": "message", "role": "assistant", "content": part.text})
            case ToolCall():
                item = {"type": "function_call", "call_id": part.id, "name": part.name}
                items.append({**item, "arguments": part.arguments, **(part.echo or {})})
    # Reasoning is refused without the item that it led to, which the output limit can cut off.
    while items and items[-1]["type"] == "reasoning":
        items.pop()
    return items
