"""Decides whether a command runs unasked in the sandbox, and with which rights."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from oceancode.engine.services.choices import Choices
from oceancode.engine.services.rules import Rules
from oceancode.paths import resolved
from oceancode.settings.project import Project
from oceancode.workspace.backend import Rights
from oceancode.workspace.place import Place
from oceancode.workspace.sandbox.support import known_support, support_at

if TYPE_CHECKING:
    from oceancode.workspace.permissions import Verdict


class CommandAccess:
    def __init__(self, project: Project, choices: Choices, rules: Rules, assume_yes: bool) -> None:
        self._project, self._choices, self._rules = project, choices, rules
        self._assume_yes = assume_yes

    @property
    def wanted(self) -> bool:
        """Whether the user wants commands in the sandbox."""
        return not self._assume_yes and self._choices.access == "sandbox"

    def shown(self) -> tuple[Literal["sandbox", "ask", "yes"], str]:
        """Return the level in force, as far as is known, and why that is not the one wanted."""
        if not self.wanted:
            return "yes" if self._assume_yes else "ask", ""
        found = known_support()
        obstacle = unfit(self._project) or (found.lack if found else "")
        return "ask" if obstacle else "sandbox", obstacle

    def obstacle(self, place: Place) -> str:
        """Say why no command can run unasked there, and how to mend that, if none can."""
        if (lack := support_at(place).lack) and place.elsewhere:
            lack = f"in the workspace {place.elsewhere.name}, {lack}"
        return unfit(self._project) or lack

    def in_the_sandbox(self, command: str, place: Place, usual: Verdict) -> Verdict | None:
        """Judge a line for the sandbox, unless a rule has settled its `usual` verdict."""
        if usual.by_rule or usual.level == "deny":
            return None
        return self._rules.permissions.judge("bash", command, place, sandboxed=True)

    def runs_in_the_sandbox(self, command: str, place: Place, usual: Verdict) -> bool:
        """Whether the sandbox is wanted, works there, and takes this line unasked."""
        has_sandbox = self.wanted and not self.obstacle(place)
        inside = self.in_the_sandbox(command, place, usual) if has_sandbox else None
        return inside is not None and inside.level == "allow"

    def rights(
        self, place: Place, *, sandboxed: bool, read_only: bool, leaving: bool = False
    ) -> Rights:
        """What a rule asks about is out of the sandbox's reach, and what it denies, of anyone's."""
        levels = ("deny", "ask") if sandboxed else ("deny",)
        permissions, settings = self._rules.permissions, self._project.settings.sandbox
        unreadable = permissions.fenced("read", levels, place, leaving=leaving)
        unwritable = permissions.fenced("edit", levels, place, leaving=leaving)
        also_writable: tuple[Path, ...] = ()
        if sandboxed:
            from oceancode.workspace.permissions.path_rules import absolute_globs

            hidden = [each for name in settings.hidden for each in absolute_globs(name, place.root)]
            unreadable, unwritable = unreadable + hidden, unwritable + hidden
            named = map(os.path.expanduser, settings.writable)  # This one never raises.
            also_writable = tuple(place.root / each for each in named)
        return Rights(sandboxed, read_only, tuple(unreadable), tuple(unwritable), also_writable)


def unfit(project: Project) -> str:
    """Say why the sandbox cannot serve this project, and how to mend that, if it cannot."""
    if _holds(project.root, Path.home()):
        return "the project holds your home folder; start in a project's own folder"
    for action in ("read", "edit"):
        stated = getattr(project.settings.permissions, action)
        if (stated if isinstance(stated, str) else stated.get("*")) == "ask":
            return f"permissions.{action} asks about every file; name the files that it is for"
    return ""


@cache
def _holds(root: Path, home: Path) -> bool:
    return resolved(home).is_relative_to(root)
