"""Applies `disableAllHooks`, which any of Claude Code's settings files may set."""

from __future__ import annotations

import json
from collections.abc import Iterator

from oceancode import Json, Project, SetupFile
from oceancode_claude_formats.places import SettingsFile

_SWITCH = "disableAllHooks"


def claude_settings(project: Project) -> dict[SettingsFile, Json]:
    """Return the files that can be read. The reader of the rules names the others."""
    found = (each for each in project.claude_settings() if not each.fault)
    return {SettingsFile(each.path, each.top, is_users=each.is_users): each.data for each in found}


class Switch:
    """A project's `disableAllHooks` holds for its own hooks at once, and the user's on trust."""

    def __init__(self, project: Project, settings: dict[SettingsFile, Json]) -> None:
        self._project = project
        set_in = {f: data[_SWITCH] for f, data in settings.items() if _SWITCH in data}
        self._set_in = {file: value is True for file, value in set_in.items()}
        self._claim: SetupFile | None = None

    def is_off(self, *, for_the_users: bool) -> bool:
        if not self._set_in:
            return False
        file, last = list(self._set_in.items())[-1]
        users = any(value for each, value in self._set_in.items() if each.is_users)
        if last == users or (last and not for_the_users):
            return last
        claim = f"{_SWITCH} for your own hooks" if last else _SWITCH, json.dumps(last)
        self._claim = SetupFile(file.path, needs_trust=[claim])
        return last if self._project.trusts(file.path, *claim) else users

    def claims(self) -> Iterator[SetupFile]:
        """Yield what needs trust, if the project's word has made a difference to any hook."""
        return filter(None, [self._claim])
