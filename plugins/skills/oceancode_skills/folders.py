"""Finds the folders of skills and commands. If two share a name, the one found first is used."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oceancode import Project

SKILLS, COMMANDS = "skills", "commands"
_OTHERS_IN_PROJECT = {
    SKILLS: ".agents/skills .claude/skills .codex/skills .pi/skills",
    COMMANDS: ".claude/commands .cursor/commands .opencode/commands .pi/prompts",
}
_OTHERS_AT_HOME = {
    SKILLS: ".agents/skills .claude/skills .codex/skills .pi/agent/skills",
    COMMANDS: ".claude/commands .codex/prompts .config/opencode/commands .pi/agent/prompts",
}
_MOVED_BY = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}
OURS, CLAUDE = "oceancode", "claude"


class Folder:
    def __init__(
        self, project: Project, path: Path, agent: str, base: Path, *, is_users: bool
    ) -> None:
        self.project, self.path, self.is_users = project, path, is_users
        self.agent = agent
        """Whose conventions the files follow, such as `claude`."""
        self.base = base
        """The folder of the project that the files are about."""

    def may_read(self, path: Path) -> bool:
        """Return whether `path`, with its links resolved, is the user's or stays in the project.

        A link in a stranger's repository must not send the user's other files to a model.
        """
        return self.is_users or Path(os.path.realpath(path)).is_relative_to(self.project.root)


def folders(project: Project, kind: str) -> Iterator[Folder]:
    """Yield the folders that exist: the project's, from the working folder up, then the user's."""
    settings, root, home = project.sections.get("skills"), project.root, Path.home()
    others = project.settings.other_agents and (not settings or settings.other_agents)
    found = []
    for base in reversed(project.folders):
        if base != home:
            found.append(Folder(project, base / ".oceancode" / kind, OURS, base, is_users=False))
            for name in _OTHERS_IN_PROJECT[kind].split() if others else ():
                found.append(Folder(project, base / name, _agent_of(name), base, is_users=False))
    found.append(Folder(project, project.config_dir / kind, OURS, root, is_users=True))
    for name in _OTHERS_AT_HOME[kind].split() if others else ():
        path, agent = home / name, _agent_of(name)
        if agent in _MOVED_BY and (moved := os.environ.get(_MOVED_BY[agent])):
            path = Path(moved).absolute() / path.name
        found.append(Folder(project, path, agent, root, is_users=True))
    return (each for each in found if os.path.isdir(each.path))  # noqa: PTH112 (never raises)


def _agent_of(name: str) -> str:
    return name.removeprefix(".config/").partition("/")[0].lstrip(".")
