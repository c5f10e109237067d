"""A workaround is one change to a model's requests, which its server needs. All wires share it."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from oceancode.model.info import nearest_effort
from oceancode.model.messages import Content, Json, Message, Text, Thinking, ToolCall, ToolResult
from oceancode.model.provider import Request

Kind = Literal["field", "effort", "output", "history", "plain-tool", "no-tool"]
_LONGEST_DESCRIPTION = 1024


class Workaround(NamedTuple):
    """`value` is a field's path, a refused level, a limit, a form of history or a tool's name."""

    kind: Kind
    value: str


SHORT_IDS = Workaround("history", "short-ids")
RESULTS_ALONE = Workaround("history", "results-alone")
NO_REASONING = Workaround("history", "no-reasoning")
NO_SYSTEM_ROLE = Workaround("history", "no-system-role")


def worked_around(request: Request, workarounds: Collection[Workaround]) -> Request:
    if not workarounds:
        return request

    def values(kind: Kind) -> list[str]:
        return [each.value for each in workarounds if each.kind == kind]

    system, messages, effort = request.system, request.messages, request.effort
    for workaround, change in _CHANGES.items():
        if workaround in workarounds:
            messages = [new for message in messages for new in _changed(message, change)]
    if NO_SYSTEM_ROLE in workarounds and system:
        system, messages = "", [Message("user", (Text(system), *messages[0].parts)), *messages[1:]]
    if effort in (refused := values("effort")):
        others = [level for level in request.info.efforts if level not in refused]
        effort = nearest_effort(replace(request.info, efforts=others), effort)
    plain, left_out = values("plain-tool"), values("no-tool")
    tools = (tool for tool in request.tools if tool["name"] not in left_out)
    return replace(
        request,
        system=system,
        messages=tuple(messages),
        tools=tuple(_plain(tool) if tool["name"] in plain else tool for tool in tools),
        max_output=min([request.max_output, *map(int, values("output"))]),
        effort=effort,
        left_out=values("field"),
    )


def loss(workaround: Workaround) -> str:
    """Say what the user loses by a workaround, if it is something that they would miss."""
    kind, value = workaround
    return {
        "field": f"{value.rpartition('.')[2]} is left out",
        "effort": f'the effort "{value}" is not used',
        "output": f"an answer is limited to {value} tokens",
        "no-tool": f"the tool {value} is left out",
    }.get(kind, "")


_Change = Callable[[Message], Sequence[Message]]


def _changed(message: Message, change: _Change) -> Sequence[Message]:
    """Each message is changed once, so that its encoding for a wire is kept too."""
    if change not in message._changed:
        message._changed[change] = change(message)
    return message._changed[change] or [message]


def _with_short_ids(message: Message) -> Sequence[Message]:
    """Mistral's models take an id of nine letters and digits, and no other."""

    def short(call_id: str) -> str:
        is_short = len(call_id) == 9 and call_id.isalnum()
        return call_id if is_short else hashlib.sha256(call_id.encode()).hexdigest()[:9]

    def changed(part: Content) -> Content:
        if isinstance(part, ToolCall):
            return replace(part, id=short(part.id))
        return replace(part, call_id=short(part.call_id)) if isinstance(part, ToolResult) else part

    return [Message(message.role, tuple(map(changed, message.parts)))]


def _with_results_alone(message: Message) -> Sequence[Message]:
    """Some templates let only the model speak after a tool, so it is given a word to say."""
    results = message.results
    rest: list[Content] = [image for result in results for image in result.images]
    rest += [part for part in message.parts if not isinstance(part, ToolResult)]
    if not (results and rest):
        return ()
    return [
        Message("user", tuple(replace(result, images=()) for result in results)),
        Message("assistant", (Text("I have the results."),)),
        Message("user", tuple(rest)),
    ]


def _without_reasoning(message: Message) -> Sequence[Message]:
    return [Message(message.role, tuple(p for p in message.parts if not isinstance(p, Thinking)))]


_CHANGES: dict[Workaround, _Change] = {
    NO_REASONING: _without_reasoning,
    SHORT_IDS: _with_short_ids,
    RESULTS_ALONE: _with_results_alone,
}


def _plain(tool: Json) -> Json:
    """Keep only what every server reads. Calls are still checked against the whole schema."""
    description = tool["description"][:_LONGEST_DESCRIPTION]
    return {**tool, "description": description, "parameters": _plain_schema(tool["parameters"])}


def _plain_schema(schema: object) -> Json:
    schema = schema if isinstance(schema, dict) else {}
    branches = schema.get("anyOf") or schema.get("oneOf") or ()
    branch = next((each for each in branches if each != {"type": "null"}), None)
    schema = {**branch, **schema} if isinstance(branch, dict) else schema
    stated = schema.get("type") or ("object" if {"properties", "$ref"} & set(schema) else "string")
    kind = (
        next((k for k in stated if k != "null"), "string") if isinstance(stated, list) else stated
    )
    plain: Json = {"type": kind, **{key: schema[key] for key in ("description",) if key in schema}}
    if kind == "string" and (choices := schema.get("enum")):
        plain["enum"] = [str(each) for each in choices]
    elif kind == "array":
        plain["items"] = _plain_schema(schema.get("items"))
    elif kind == "object":
        named = schema.get("properties") or {}
        plain["properties"] = {name: _plain_schema(each) for name, each in named.items()}
        if required := [name for name in schema.get("required") or () if name in named]:
            plain["required"] = required
    return plain
