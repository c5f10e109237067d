"""The tools for long runs: the plan, the user, other agents, jobs and the past."""

from pathlib import Path
from typing import Any

from oceancode import CommandSpec, ToolSpec, hookimpl

_TEXT = {"type": "string"}
_OBJECT = {"type": "object"}


@hookimpl
def oceancode_tools() -> list[ToolSpec]:
    status = _choice("open", "active", "done", "blocked", "dropped")
    row = _object({"id": {"type": ["string", "integer"]}}, {"text": _TEXT, "status": status})
    return [
        _tool("steering:Todo", {"rows": _list(row)}, {}, needs="todo"),
        _tool("steering:Question", {"question": _TEXT}, {"options": _list(_TEXT)}, needs="user"),
        _tool(
            "delegating:Agent",
            {"task": _TEXT},
            {"type": _TEXT, "background": {"type": "boolean"}, "resume": _TEXT},
            needs="agents",
            parallel=True,
        ),
        _tool(
            "delegating:Workflow",
            {"task": _TEXT, "agents": _OBJECT, "steps": _list(_OBJECT)},
            {},
            needs="workflows",
        ),
        _tool("monitor:Monitor", {"command": _TEXT}, {"pattern": _TEXT}, needs="jobs"),
        _tool(
            "schedule:Schedule",
            {"prompt": _TEXT},
            {"every": _TEXT, "at": _TEXT, "cron": _TEXT},
            needs="lead",
        ),
        _tool(
            "jobs:Job",
            {"action": _choice("list", "output", "kill", "wait")},
            {"id": _TEXT},
            needs="jobs",
        ),
        _tool("steering:Recall", {"query": _TEXT}, {}, parallel=True),
        _tool("steering:Plan", {"topic": _TEXT, "markdown": _TEXT}, {}, needs="plan"),
    ]


@hookimpl
def oceancode_commands() -> list[CommandSpec]:
    loop, scripts = f"{__name__}.schedule:Loop", f"{__name__}.scripts"
    return [
        CommandSpec("loop", loop, "Repeat a prompt at an interval", "<interval> <prompt>"),
        CommandSpec(
            "abandon", f"{scripts}:Abandon", "Give up the Goal or other script that stopped"
        ),
        CommandSpec("preflight", f"{scripts}:Preflight", "Show the card before the next script"),
    ]


def _tool(
    target: str, required: dict[str, Any], optional: dict[str, Any], **facts: Any
) -> ToolSpec:
    name = target.partition(":")[2].lower()
    description = Path(__file__).parent / "descriptions" / f"{name}.md"
    return ToolSpec(name, f"{__name__}.{target}", description, _object(required, optional), **facts)


def _object(required: dict[str, Any], optional: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": required | optional, "required": list(required)}


def _list(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


def _choice(*values: str) -> dict[str, Any]:
    return {"type": "string", "enum": list(values)}
