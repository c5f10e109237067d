"""Reads the `permissions` of each settings file, and names the keys that nothing here reads."""

from __future__ import annotations

import glob
import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import get_args

from oceancode import Json, Project, Rule, SetupFile, clip
from oceancode_claude_formats.places import SettingsFile
from oceancode_claude_formats.rules.meaning import CallRule, Level, meaning
from oceancode_claude_formats.wording import few_warnings

NEVER_ASK = "dontAsk"
_LISTS = (*get_args(Level), "additionalDirectories")
_READ_ELSEWHERE = (
    *("$schema", "hooks", "disableAllHooks", "env", "claudeMdExcludes"),
    *("enabledMcpjsonServers", "disabledMcpjsonServers", "enableAllProjectMcpServers"),
    *("disabledMcpServers", "deniedMcpServers"),
)
_INSTEAD = {
    "default": "edits in the project need no card here, and `--access ask` has commands ask",
    "manual": "edits in the project need no card here, and `--access ask` has commands ask",
    "plan": "pass `--agent plan`",
    "auto": "the sandbox decides here what runs unasked",
    "bypassPermissions": "pass `--yes`",
}
_MAY_PROTECT = re.compile(
    r"(?i)the mode plan.*|sandbox\..*|permi.*|deny.*|ask"
    r"|ignorePatterns|disallowedTools|allowedMcp.*"
)


def read(project: Project) -> Iterator[SetupFile]:
    files: dict[SettingsFile, Json] = {}
    repeated: dict[SettingsFile, list[str]] = {}
    for found in project.claude_settings():
        if found.fault:
            warning = f"{found.fault}; what it now says is not in force"
            yield SetupFile(found.path, warnings=[warning], is_broken=True)
        else:
            file = SettingsFile(found.path, found.top, is_users=found.is_users)
            files[file], repeated[file] = found.data, found.repeated_keys()
    is_sandboxed = any(_section(each, "sandbox").get("enabled") is True for each in files.values())
    modes = [file for file, data in files.items() if "defaultMode" in _section(data, "permissions")]
    for file, data in files.items():
        reading = _Reading(project, file, keeps_the_sandbox=is_sandboxed)
        reading.name_repeats(repeated[file])
        reading.take(data, decides_the_mode=file.is_users or file in modes[-1:])
        yield reading.outcome()


class _Reading:
    def __init__(self, project: Project, file: SettingsFile, *, keeps_the_sandbox: bool) -> None:
        self._project, self._file, self._keeps_the_sandbox = project, file, keeps_the_sandbox
        self._rules: list[Rule] = []
        self._of_calls: list[CallRule | str] = []
        self._counts: Counter[str] = Counter()
        self._needs_trust: list[tuple[str, str]] = []
        self._warnings: list[str] = []
        self._unused: list[str] = []

    def name_repeats(self, keys: list[str]) -> None:
        for key in dict.fromkeys(keys):
            self._warnings.append(f"{clip(key, 50)} is there twice, and only the last counts")

    def take(self, data: Json, *, decides_the_mode: bool) -> None:
        permissions = _section(data, "permissions")
        if not isinstance(data.get("permissions", {}), dict):
            self._warnings.append("permissions is not honoured: it must be an object")
        for key in _LISTS:
            listed = permissions.get(key) or []
            for index, entry in enumerate(listed if isinstance(listed, list) else [listed]):
                self._take_entry(key, f"permissions.{key}[{index}]", entry)
        mode = permissions.get("defaultMode") if decides_the_mode else None
        known = {each.lower(): each for each in (NEVER_ASK, "acceptEdits", *_INSTEAD)}
        mode = known.get(str(mode).strip().lower(), mode)
        if mode == NEVER_ASK:
            self._of_calls.append(NEVER_ASK)
        elif mode not in (None, "acceptEdits"):
            self._unused.append(f"the mode {mode} ({_INSTEAD.get(str(mode), 'it is unknown')})")
        self._unused += [k for k in data if k not in ("permissions", "sandbox", *_READ_ELSEWHERE)]
        self._take_sandbox(_section(data, "sandbox"))
        self._check_switch("disableAllHooks", data.get("disableAllHooks"))
        others = (key for key in permissions if key not in (*_LISTS, "defaultMode"))
        self._unused += [f"permissions.{key}" for key in others]

    def outcome(self) -> SetupFile:
        warnings, more = few_warnings(self._warnings)
        # The user's own file is full of themes and the like, which would warn at every start.
        is_quiet = self._file.is_users
        quiet = [each for each in self._unused if is_quiet and not _MAY_PROTECT.fullmatch(each)]
        if unused := [clip(each, 200) for each in self._unused if each not in quiet]:
            warnings.append(f"not honoured: {clip(', '.join(unused), 2000)}")
        return SetupFile(
            self._file.path,
            taken=[f"{n} {level} rule{'s' * (n > 1)}" for level, n in self._counts.items()],
            needs_trust=self._needs_trust,
            warnings=warnings,
            passed_over=[*quiet, *more],
            rules=self._rules,
            content=self._of_calls or None,
        )

    def _take_sandbox(self, sandbox: Json) -> None:
        """Ours is on anyway, and has settings of its own."""
        if sandbox.get("allowUnsandboxedCommands") is False:  # No hook may then let one out.
            origin = f"allowUnsandboxedCommands in {self._file.path}"
            self._of_calls.append(CallRule("ask", origin, ["Bash"], "dangerouslyDisableSandbox"))
        known = ("enabled", "autoAllowBashIfSandboxed", "allowUnsandboxedCommands")
        for key in known:
            self._check_switch(f"sandbox.{key}", sandbox.get(key))
        remedy = "(use `sandbox` and `permissions` in oceancode.json)"
        self._unused += [f"sandbox.{key} {remedy}" for key in sandbox if key not in known]

    def _check_switch(self, place: str, value: object) -> None:
        if not isinstance(value, bool | None):
            self._warnings.append(f"{place} is not honoured: it must be true or false")

    def _take_entry(self, key: str, place: str, entry: object) -> None:
        level: Level = "deny" if key == "deny" else "ask" if key == "ask" else "allow"
        try:
            if not isinstance(entry, str):
                raise ValueError("it must be a string")
            found = list(self._meaning(key, level, entry))
        except ValueError as error:
            # Such an `allow` costs a card at worst, and people have hundreds of them.
            if level == "allow" and self._file.is_users:
                self._unused.append(str(entry))
            else:
                self._warnings.append(f"{place}, {clip(str(entry), 200)}, is not honoured: {error}")
            return
        if found and level == "allow" and not self._file.is_users:
            self._needs_trust.append(claim := (f"permissions.{key}", entry))
            if not self._project.trusts(self._file.path, *claim):
                return
        self._counts[level] += 1
        self._rules += [each for each in found if isinstance(each, Rule)]
        self._of_calls += [each for each in found if isinstance(each, CallRule)]

    def _meaning(self, key: str, level: Level, entry: str) -> Iterator[Rule | CallRule]:
        project, file = self._project, self._file
        inside = file.path.is_relative_to(project.root)
        origin = f"{entry} in {file.path.relative_to(project.root) if inside else file.path}"
        written = [entry]
        if key == "additionalDirectories":
            start = project.cwd if file.is_users else file.top
            folder = os.path.normpath(start / os.path.expanduser(entry))  # noqa: PTH111
            written = [f"{tool}(/{glob.escape(folder)})" for tool in ("Read", "Edit")]
        meanings = (meaning(each, level, origin, project, file.top) for each in written)
        for found in chain.from_iterable(meanings):
            # With their sandbox on, an allowed command cannot leave it. Here it could.
            leaves = isinstance(found, Rule) and (found.level, found.action) == ("allow", "bash")
            if not (leaves and self._keeps_the_sandbox and project.settings.access == "sandbox"):
                yield found


def _section(data: Json, key: str) -> Json:
    return section if isinstance(section := data.get(key), dict) else {}
