"""Offers the tools of MCP servers to the model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oceancode import CommandSpec, SettingsSpec, ToolSourceSpec, hookimpl

if TYPE_CHECKING:
    from collections.abc import Generator

    from oceancode import Project


@hookimpl
def oceancode_settings() -> list[SettingsSpec]:
    return [SettingsSpec("mcp", f"{__name__}.settings:Servers")]


@hookimpl
def oceancode_tool_sources(project: Project) -> list[ToolSourceSpec]:
    wanted = any(server.enabled for server in project.sections.get("mcp", {}).values())
    return [ToolSourceSpec("mcp", f"{__name__}.source:Source")] if wanted else []


@hookimpl(wrapper=True)
def oceancode_commands() -> Generator[None, list[list[CommandSpec]], list[list[CommandSpec]]]:
    """A user's own `mcp.md` keeps its name."""
    lists = yield
    is_taken = any(spec.name == "mcp" for specs in lists for spec in specs)
    name, target = "oceancode:mcp" if is_taken else "mcp", f"{__name__}.slash:McpCommand"
    summary = "Show the MCP servers, their state and their tools"
    return [*lists, [CommandSpec(name, target, summary, usage="[reconnect]")]]
