"""This module writes our messages as Chat Completions takes them."""

from oceancode import Image, Json, Message, Text, Thinking, ToolCall, ToolResult


def chat_messages(message: Message) -> list[Json]:
    return _from_user(message) if message.role == "user" else [_from_assistant(message)]


def _from_user(message: Message) -> list[Json]:
    """Tool messages hold only text, so their images follow in the user's turn."""
    items = [_result(result) for result in message.results]
    parts: list[Json] = []
    for part in message.parts:
        if isinstance(part, ToolResult) and part.images:
            parts += [text_part(f"From the result of {part.call_id}:"), *map(_image, part.images)]
        elif isinstance(part, Image):
            parts.append(_image(part))
        elif isinstance(part, Text):
            parts.append(text_part(part.text))
    if parts:
        # Servers of text-only models may take nothing but a string.
        plain = all(part["type"] == "text" for part in parts)
        items.append({"role": "user", "content": message.text if plain else parts})
    return items


def _from_assistant(message: Message) -> Json:
    item: Json = {"role": "assistant", "content": message.text}
    if calls := message.calls:
        item |= {"content": message.text or None, "tool_calls": [_call(call) for call in calls]}
    for part in message.parts:
        if isinstance(part, Thinking) and part.echo:
            if "details" in part.echo:
                item["reasoning_details"] = part.echo["details"]
            else:
                item[part.echo["field"]] = part.text
    return item


def _call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": function, **(call.echo or {})}


def _result(result: ToolResult) -> Json:
    text = f"Error: {result.text}" if result.is_error else result.text or "(no output)"
    return {"role": "tool", "tool_call_id": result.call_id, "content": text}


def text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def _image(image: Image) -> Json:
    url = f"data:{image.media_type};base64,{image.data}"
    return {"type": "image_url", "image_url": {"url": url}}
