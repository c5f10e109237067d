"""The tools for files, the shell, search and the web."""

from pathlib import Path
from typing import Any

from oceancode import ToolSpec, hookimpl

_TEXT = {"type": "string"}
_FLAG = {"type": "boolean"}
_COUNT = {"type": "integer", "minimum": 1}


@hookimpl
def oceancode_tools() -> list[ToolSpec]:
    return [
        _tool(
            "read",
            {"path": _TEXT},
            {"offset": _COUNT, "limit": _COUNT},
            parallel=True,
            attaches=True,
        ),
        _tool("write", {"path": _TEXT, "content": _TEXT}, {}, writes=True),
        _tool(
            "edit",
            {"path": _TEXT, "old_string": _TEXT, "new_string": _TEXT},
            {"replace_all": _FLAG},
            writes=True,
        ),
        _tool(
            "bash",
            {"command": _TEXT},
            {
                "timeout": {"type": "number", "minimum": 0},
                "background": _FLAG,
                "service": _FLAG,
                "outside": _TEXT,
            },
        ),
        _tool("grep", {"pattern": _TEXT}, {"path": _TEXT}, parallel=True),
        _tool("glob", {"pattern": _TEXT}, {"path": _TEXT}, parallel=True),
        _tool("fetch", {"url": _TEXT}, {}, parallel=True),
    ]


def _tool(name: str, required: dict[str, Any], optional: dict[str, Any], **facts: Any) -> ToolSpec:
    return ToolSpec(
        name,
        f"{__name__}.{name}:{name.title()}",
        Path(__file__).parent / "descriptions" / f"{name}.md",
        {"type": "object", "properties": required | optional, "required": list(required)},
        **facts,
    )
