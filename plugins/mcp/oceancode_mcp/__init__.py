"""Offers the tools and prompts of MCP servers."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from oceancode import (
    CommandSpec,
    SettingsSpec,
    SetupReaderSpec,
    SubcommandSpec,
    ToolSourceSpec,
    hookimpl,
)

if TYPE_CHECKING:
    from collections.abc import Generator

    from oceancode import Project

OTHERS = "mcp-servers"
"""The id under which `Project.setup_files` has the servers that were set up for other agents."""
UNREAD = (".cursor/mcp.json", ".vscode/mcp.json")


class Places:
    """Where other agents may name servers. In each list, a later file beats an earlier one."""

    def __init__(self, project: Project) -> None:
        home, moved = Path.home(), os.environ.get("CLAUDE_CONFIG_DIR")
        self.claude_state = Path(moved or home).absolute() / ".claude.json"
        codex = Path(os.environ.get("CODEX_HOME") or home / ".codex")
        self.codex_user = codex.absolute() / "config.toml"
        self._root, self._main_tree, self._folders = (
            project.root,
            project.main_tree,
            project.folders,
        )

    def in_project(self, *names: str) -> list[tuple[Path, Path]]:
        """Return each folder from the root down to the working one, with each such file of it."""
        files = []
        for folder in self._folders:
            for file in (folder / name for name in names):
                # A worktree lacks the files that git ignores.
                is_missing = self._main_tree and not os.path.lexists(file)
                files.append((folder, self.in_main_tree(file) if is_missing else file))
        return files

    def in_main_tree(self, path: Path) -> Path:
        return (self._main_tree or self._root) / path.relative_to(self._root)


@hookimpl
def oceancode_settings() -> list[SettingsSpec]:
    return [SettingsSpec("mcp", f"{__name__}.settings:Servers")]


@hookimpl
def oceancode_setup_readers(project: Project) -> list[SetupReaderSpec]:
    own = SetupReaderSpec("mcp", f"{__name__}.entries:own_files", [])
    if not project.settings.other_agents:
        return [own]
    places = Places(project)
    files = [places.claude_state, places.codex_user]
    files += [file for _, file in places.in_project(".mcp.json", ".codex/config.toml", *UNREAD)]
    if any(map(os.path.lexists, files)):  # Claude Code's settings name no server of their own.
        files += project.claude_settings_files
    return [own, SetupReaderSpec(OTHERS, f"{__name__}.others.reading:read", files)]


@hookimpl
def oceancode_tool_sources(project: Project) -> list[ToolSourceSpec]:
    wanted = any(server.enabled for server in project.sections.get("mcp", {}).values())
    wanted |= any(file.content for file in project.setup_files.get(OTHERS, ()))
    return [ToolSourceSpec("mcp", f"{__name__}.source:Source")] if wanted else []


@hookimpl
def oceancode_subcommands() -> list[SubcommandSpec]:
    return [SubcommandSpec("mcp", f"{__name__}.cli:mcp", "List MCP servers, and log in to them.")]


@hookimpl(wrapper=True)
def oceancode_commands() -> Generator[None, list[list[CommandSpec]], list[list[CommandSpec]]]:
    """A user's own `mcp.md` keeps its name."""
    lists = yield
    is_taken = any(spec.name == "mcp" for specs in lists for spec in specs)
    name, target = "oceancode:mcp" if is_taken else "mcp", f"{__name__}.slash:McpCommand"
    summary = "Show the MCP servers, their state and their tools"
    return [*lists, [CommandSpec(name, target, summary, usage="[reconnect]")]]
