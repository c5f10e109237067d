"""Where instructions may lie. Every run imports this, so it reads no file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from oceancode import Project

AGENTS, CLAUDE, LOCAL, CURSORRULES = "agents.md", "claude.md", "claude.local.md", ".cursorrules"
INNER_CLAUDE, CLAUDE_RULES, CURSOR_RULES = ".claude/CLAUDE.md", ".claude/rules", ".cursor/rules"
UNREAD = (
    ".github/copilot-instructions.md .github/instructions GEMINI.md QWEN.md WARP.md CRUSH.md "
    "AGENT.md AGENTS.override.md .windsurfrules .windsurf/rules .clinerules .roo/rules .rules "
    ".junie/guidelines.md .kiro/steering .amazonq/rules .continue/rules"
)
"""Where yet other agents keep instructions, which are named but not read."""
_DEPENDENCIES = (
    "node_modules bower_components jspm_packages vendor Pods site-packages dist-packages "
    "__pypackages__ __pycache__ .venv .tox .nox .yarn .pnpm-store .terraform .git"
)

Kind = Literal["ours", "claude", "above", "project", "subfolder"]
"""`ours` and `claude` are the user's own folders. A `project` folder is the working folder, or lies
between that and the root."""


class Folder:
    """A folder, with those of its files that hold instructions."""

    def __init__(self, project: Project, path: Path, kind: Kind) -> None:
        self.path, self.kind = path, kind
        self.is_users = kind in ("ours", "claude")
        self.files: dict[str, Path] = {}
        """What is there, by the names at the top of this module."""
        self.pages: list[Path] = []
        """In a subfolder, `agents.md` in small letters is more likely a page of a manual."""
        self.unread: list[Path] = []
        others = project.settings.other_agents
        if kind == "above":
            self._look_for({CLAUDE: "CLAUDE.md", LOCAL: "CLAUDE.local.md"})
        elif kind == "claude":
            self._look_for({CLAUDE: "CLAUDE.md", CLAUDE_RULES: "rules"})
        else:
            names = _names_in(path)
            self._pick(names, (AGENTS, CLAUDE, LOCAL, CURSORRULES) if others else (AGENTS,))
            if others and kind != "ours":
                self._look_deeper(project, names)
            if kind == "subfolder" and path.name == ".claude":
                self.files.pop(CLAUDE, None)  # That file belongs to the folder above.

    def _pick(self, names: set[str], wanted: tuple[str, ...]) -> None:
        for name in sorted(each for each in names if each.lower() in wanted):
            if self.kind == "subfolder" and name in (AGENTS, CLAUDE):
                self.pages.append(self.path / name)
            elif not os.path.isdir(self.path / name):  # noqa: PTH112 (This one never raises.)
                self.files.setdefault(name.lower(), self.path / name)

    def _look_deeper(self, project: Project, names: set[str]) -> None:
        inner = [INNER_CLAUDE, CLAUDE_RULES, CURSOR_RULES]
        if ".claude" in names and self.path / ".claude" == project.claude_dir:
            inner = inner[2:]  # In the home folder, those are the user's own.
        self._look_for({name: name for name in inner if name.partition("/")[0] in names})
        if LOCAL not in self.files and (main := project.main_tree):  # Git ignores this file.
            twin = main / self.path.relative_to(project.root)
            self._look_for({LOCAL: twin / "CLAUDE.local.md"})
        likely = (self.path / name for name in UNREAD.split() if name.partition("/")[0] in names)
        self.unread = list(filter(os.path.exists, likely))

    def _look_for(self, names: dict[str, str | Path]) -> None:
        for key, name in names.items():
            if os.path.lexists(path := self.path / name):
                self.files[key] = path


def at_start(project: Project) -> Iterator[Folder]:
    """Yield the folders whose instructions hold everywhere, the most general first."""
    yield Folder(project, project.config_dir, "ours")
    if project.settings.other_agents:
        yield Folder(project, project.claude_dir, "claude")
        for path in reversed((project.main_tree or project.root).parents):
            yield Folder(project, path, "above")
    for path in project.folders:
        yield Folder(project, path, "project")


def is_foreign(folder: Path) -> bool:
    """Whether a folder holds other people's code, or another agent's copies of the project."""
    if folder.name in _DEPENDENCIES.split() or folder.parts[-2:] == (".claude", "worktrees"):
        return True
    return os.path.lexists(folder / "pyvenv.cfg")


def _names_in(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))  # noqa: PTH208 (A folder may hold a great many.)
    except (OSError, ValueError):
        return set()
