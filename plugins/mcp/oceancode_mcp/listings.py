"""Mends a server's list of tools before the SDK reads it, which would refuse all for one flaw."""

from typing import Any

from mcp.client import MCPMessage, SendNext

from oceancode import Json


async def mend_listing(message: MCPMessage[Any], call_next: SendNext) -> Any:
    result = await call_next(message)
    if message.method == "tools/list" and isinstance(result.get("tools"), list):
        return {**result, "tools": [_tool(each) for each in result["tools"] if _is_named(each)]}
    return result


def _is_named(tool: object) -> bool:
    return isinstance(tool, dict) and isinstance(tool.get("name"), str)


def _tool(tool: Json) -> Json:
    """Keep only what is used, so that a flaw in the rest does no harm."""
    described = {key: tool[key] for key in ("name", "description") if type(tool.get(key)) is str}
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
    return {**described, "inputSchema": schema}
