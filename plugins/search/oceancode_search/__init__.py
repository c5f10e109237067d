"""The `search` tool, for models whose provider can search the web."""

from pathlib import Path

from oceancode import ToolSpec, hookimpl


@hookimpl
def oceancode_tools() -> list[ToolSpec]:
    return [
        ToolSpec(
            "search",
            f"{__name__}.tool:Search",
            Path(__file__).with_name("description.md"),
            {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
            parallel=True,
            needs="search",
        )
    ]
