"""This module writes a request as generateContent takes it."""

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

_UNSIGNED = "skip_thought_signature_validator"
OPTIONAL_FIELDS = (
    OptionalField("generationConfig.thinkingConfig.includeThoughts", "little"),
    OptionalField("generationConfig.thinkingConfig.thinkingLevel"),
    OptionalField("generationConfig.thinkingConfig", sign=r"thinking\w*"),
)


def request_body(request: Request) -> Json:
    config: Json = {"maxOutputTokens": request.max_output}
    if request.info.efforts:
        level = {"thinkingLevel": request.effort.upper()} if request.effort else {}
        config["thinkingConfig"] = {"includeThoughts": True, **level}
    body: Json = {"generationConfig": config}
    if request.system:
        body["systemInstruction"] = {"parts": [{"text": request.system}]}
    if request.tools:
        body["tools"] = [{"functionDeclarations": [_declaration(tool) for tool in request.tools]}]
    if request.searches:
        body["tools"] = [*body.get("tools", ()), {"googleSearch": {}}]
    return {**body, "contents": wire_items(request.messages, _turn)}


def _declaration(tool: Json) -> Json:
    return {
        "name": tool["name"],
        "description": tool["description"],
        "parametersJsonSchema": tool["parameters"],
    }


def _turn(message: Message) -> list[Json]:
    role, convert = ("user", _from_user) if message.role == "user" else ("model", _from_model)
    parts = convert(message)
    return [{"role": role, "parts": parts}] if parts else []


def _from_user(message: Message) -> list[Json]:
    if not message.results:
        shown = [part for part in message.parts if isinstance(part, Text | Image)]
        return [{"text": part.text} if isinstance(part, Text) else _image(part) for part in shown]
    # Google asks for text to go at the end of a result: beside it, it makes thoughts leak.
    *earlier, last = message.results
    images = [_image(part) for part in message.parts if isinstance(part, Image)]
    return [*map(_result, earlier), _result(last, message.text), *images]


def _image(image: Image) -> Json:
    return {"inlineData": {"mimeType": image.media_type, "data": image.data}}


def _result(result: ToolResult, postscript: str = "") -> Json:
    text = f"{result.text}\n\n{postscript}" if postscript else result.text
    response = {"error" if result.is_error else "output": text}
    fields: Json = {"id": result.call_id, "name": result.name, "response": response}
    if result.images:
        fields["parts"] = [_image(image) for image in result.images]
    return {"functionResponse": fields}


def _from_model(message: Message) -> list[Json]:
    parts = []
    for part in message.parts:
        if isinstance(part, Text | Thinking):
            parts += _text_parts(part)
        elif isinstance(part, ToolCall):
            call = {"id": part.id, "name": part.name, "args": json.loads(part.arguments)}
            # A step's first call must be signed, even if another model made it.
            signed = part.echo or (
                {"thoughtSignature": _UNSIGNED} if part is message.calls[0] else {}
            )
            parts.append({"functionCall": call, **signed})
    return parts


def _text_parts(part: Text | Thinking) -> list[Json]:
    """Each signature goes back on the very stretch of text that it came with."""
    parts, done = [], 0
    for start, end, signature in (part.echo or {}).get("signed", ()):
        if start > done:
            parts.append({"text": part.text[done:start]})
        parts.append({"text": part.text[start:end], "thoughtSignature": signature})
        done = end
    if part.text[done:]:
        parts.append({"text": part.text[done:]})
    return [{**each, "thought": True} for each in parts] if isinstance(part, Thinking) else parts
