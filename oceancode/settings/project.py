"""The project in which Ocean Code was started, with its settings."""

from __future__ import annotations

import os
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING

from oceancode import paths
from oceancode.records import record
from oceancode.settings.schema import Settings, SubagentSettings
from oceancode.settings.sections import Sections

if TYPE_CHECKING:
    from oceancode.settings.claude import ClaudeSettings
    from oceancode.settings.setup_files import Rule, SetupFile


@record
class Project:
    """A project's folders and settings."""

    root: Path
    """The top folder of the repository, or the working folder if there is no repository."""
    cwd: Path
    settings: Settings = field(default_factory=Settings)
    """The keys of `oceancode.json` as attributes, with flags and variables applied."""
    sections: Sections = field(default_factory=Sections)
    """The plugins' validated sections. `sections[key]` gives the defaults if no file sets it, or a
    `KeyError` if it has a required key. `in` and `get` see only what is set."""
    trusted: bool = False
    """Whether the user has trusted the project's settings and mode files, as they now are."""
    _subagent_ceiling: SubagentSettings = field(default_factory=SubagentSettings)
    """An untrusted project's limits on sub-agents, which count only where they are lower."""
    _named_at: dict[str, str] = field(default_factory=dict)
    """The file and key that name each model and mode, for the error if one proves unknown."""

    setup_files: dict[str, list[SetupFile]] = field(default_factory=dict)
    """What each `SetupReaderSpec` found, by its id, when the settings were read."""
    _trusted_claims: frozenset[str] | None = None

    def trusts(self, path: Path, name: str, content: str) -> bool:
        """Whether the user has trusted this entry of a `SetupFile`'s `needs_trust`."""
        from oceancode.settings import claims

        if self._trusted_claims is None:
            self._trusted_claims = claims.trusted(self.root)
        return claims.digest(claims.claim(self.root, path, name, content)) in self._trusted_claims

    @property
    def folders(self) -> list[Path]:
        """Each folder from `root` down to `cwd`."""
        downwards = (*reversed(self.cwd.parents), self.cwd)
        return [each for each in downwards if each.is_relative_to(self.root)]

    @property
    def claude_dir(self) -> Path:
        """The user's own folder of Claude Code's files."""
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()

    @property
    def claude_settings_files(self) -> list[Path]:
        """Where Claude Code's settings may be: the user's, then from the root down to `cwd`."""
        return list(self._claude_places())

    def claude_settings(self) -> list[ClaudeSettings]:
        """Read those that exist. Where they disagree on a switch, the last one wins."""
        found = []
        for number, (path, top) in enumerate(self._claude_places().items()):
            if os.path.lexists(path):
                from oceancode.settings.claude import read

                found.append(read(path, top, is_users=number == 0))
        return found

    def _claude_places(self) -> dict[Path, Path]:
        """Map each file to the folder that it is about."""
        if not self.settings.other_agents:
            return {}
        places, main = {self.claude_dir / "settings.json": self.claude_dir}, self.main_tree
        home = Path(os.path.realpath(Path.home()))
        for folder in self.folders:
            for name in ("settings.json", "settings.local.json"):
                if folder != home:
                    path = folder / ".claude" / name
                    # A worktree lacks the files that git ignores.
                    if main and not os.path.lexists(path):
                        places.setdefault(main / path.relative_to(self.root), folder)
                    places.setdefault(path, folder)
        return places

    @property
    def _all_setup_files(self) -> list[SetupFile]:
        return [file for found in self.setup_files.values() for file in found]

    def _rules(self, action: str) -> list[Rule]:
        rules = (rule for file in self._all_setup_files for rule in file.rules)
        return [rule for rule in rules if rule.action == action]

    @property
    def _denies_some_read(self) -> bool:
        """Most users deny nothing, and this spares them the slow import of the rules."""
        own = self.settings.permissions.read
        levels = [own] if isinstance(own, str) else [*own.values()]
        return "deny" in (*levels, *(rule.level for rule in self._rules("read")))

    @property
    def main_tree(self) -> Path | None:
        """In a worktree, the project's own folder, which may have files that git ignores."""
        return paths.main_tree(self.root)

    @property
    def config_dir(self) -> Path:
        """The user's own folder of settings."""
        return paths.config_dir()

    @property
    def user_data_dir(self) -> Path:
        """The folder of data for all projects. Agents and their commands cannot read it."""
        return paths.data_dir()

    @property
    def data_dir(self) -> Path:
        """The folder in which this project's sessions and snapshots are kept."""
        return paths.project_data_dir(self.root)
