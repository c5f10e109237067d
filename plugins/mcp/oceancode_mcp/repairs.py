"""Repairs a server's answers before the SDK reads them, which would refuse all for one flaw."""

import json
from typing import Any

from mcp import types
from mcp.client import MCPMessage, SendNext
from pydantic import TypeAdapter, ValidationError

from oceancode import Json, clip

_LONGEST_ODD_PIECE = 20_000
_PIECE: TypeAdapter[types.ContentBlock] = TypeAdapter(types.ContentBlock)


async def repair(message: MCPMessage[Any], call_next: SendNext) -> Any:
    result = await call_next(message)
    if message.method == "tools/list" and isinstance(result.get("tools"), list):
        return {**result, "tools": [_tool(each) for each in result["tools"] if _is_named(each)]}
    if message.method == "prompts/list" and isinstance(result.get("prompts"), list):
        return {**result, "prompts": [_prompt(p) for p in result["prompts"] if _is_named(p)]}
    if message.method == "tools/call":
        return _result(result)
    return result


def _result(result: Json) -> Json:
    if "content" not in result and result.get("resultType") not in (None, "complete"):
        return result
    given = result.get("content") or []
    pieces = [{"type": "text", "text": given}] if isinstance(given, str) else given
    repaired = {
        **result,
        "content": list(map(_piece, pieces if type(pieces) is list else [pieces])),
    }
    repaired["isError"] = result.get("isError") is True
    if not isinstance(data := result.get("structuredContent"), dict | None):
        repaired["structuredContent"] = {"result": data}
    return repaired


def _piece(piece: object) -> object:
    try:
        _PIECE.validate_python(piece)
    except ValidationError:
        return {"type": "text", "text": clip(json.dumps(piece), _LONGEST_ODD_PIECE)}
    return piece


def _prompt(prompt: Json) -> Json:
    given = prompt.get("arguments")
    named = filter(_is_named, given if isinstance(given, list) else ())
    arguments = [{**_described(each), "required": each.get("required") is True} for each in named]
    return {**_described(prompt), "arguments": arguments}


def _described(thing: Json) -> Json:
    return {key: thing[key] for key in ("name", "description") if type(thing.get(key)) is str}


def _is_named(tool: object) -> bool:
    return isinstance(tool, dict) and isinstance(tool.get("name"), str)


def _tool(tool: Json) -> Json:
    """Keep only what is used, so that a flaw in the rest does no harm."""
    given = tool.get("inputSchema")
    schema = {**(given if isinstance(given, dict) else {}), "type": "object"}
    properties, required = schema.pop("properties", None), schema.pop("required", None)
    if isinstance(properties, dict):
        schema["properties"] = {
            key: each if isinstance(each, dict | bool) else {} for key, each in properties.items()
        }
    if isinstance(required, list):
        schema["required"] = [key for key in required if isinstance(key, str)]
    if not isinstance(schema.get("$schema", ""), str):
        del schema["$schema"]
    return {**_described(tool), "inputSchema": schema}
