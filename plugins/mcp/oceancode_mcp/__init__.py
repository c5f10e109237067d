"""Offers the tools of MCP servers to the model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oceancode import SettingsSpec, ToolSourceSpec, hookimpl

if TYPE_CHECKING:
    from oceancode import Project


@hookimpl
def oceancode_settings() -> list[SettingsSpec]:
    return [SettingsSpec("mcp", f"{__name__}.settings:Servers")]


@hookimpl
def oceancode_tool_sources(project: Project) -> list[ToolSourceSpec]:
    wanted = any(server.enabled for server in project.sections.get("mcp", {}).values())
    return [ToolSourceSpec("mcp", f"{__name__}.source:Source")] if wanted else []
