"""Where Claude Code keeps its files. Every start imports this, so it does little."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oceancode import Project

RULES, HOOKS, AGENTS = "claude-rules", "shell-hooks", "agent-files"
"""The ids under which `Project.setup_files` has what was read."""


class SettingsFile:
    """A file of settings, or a folder or file of agents, and whose it is."""

    def __init__(self, path: Path, top: Path, *, is_users: bool) -> None:
        self.path = path
        self.top = top
        """The folder at which a rule's path starts, if it begins with one slash."""
        self.is_users = is_users
        """The user's own file needs no trust. A repository can hold even a `local` one."""


def agent_folders(project: Project) -> list[SettingsFile]:
    """Return the folders that may exist. Of two agents with one name, the first wins."""
    names = (".oceancode", ".claude") if project.settings.other_agents else (".oceancode",)
    home = Path(os.path.realpath(Path.home()))
    found = [
        SettingsFile(top / name / "agents", top, is_users=False)
        for top in reversed(project.folders)
        if top != home
        for name in names
    ]
    own = (project.config_dir, project.claude_dir)[: len(names)]
    return [*found, *(SettingsFile(each / "agents", each, is_users=True) for each in own)]


def own_settings(project: Project) -> list[SettingsFile]:
    """Return the user's `oceancode.json` and the project's."""
    return [
        SettingsFile(project.config_dir / "oceancode.json", project.config_dir, is_users=True),
        SettingsFile(project.root / "oceancode.json", project.root, is_users=False),
    ]


def contents(project: Project, reader: str) -> list[Any]:
    """Return what one of our readers has kept of each file."""
    return [file.content for file in project.setup_files.get(reader, ()) if file.content]


def handlers(project: Project) -> list[Any]:
    """Return each `Handler` that is in force, from the settings and from the agents' files."""
    found = (*contents(project, HOOKS), *contents(project, AGENTS))
    return [handler for each in found for handler in each.handlers]
