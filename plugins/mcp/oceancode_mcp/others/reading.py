"""Decides which of the other agents' servers are in force, and says why the rest are not."""

from __future__ import annotations

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from oceancode import CannotRun, Json, Project, Rule, SetupFile, clip, printable, read_json, veiled
from oceancode_mcp import UNREAD, Places
from oceancode_mcp.entry import Entry
from oceancode_mcp.others import claude, codex
from oceancode_mcp.others.table import Table
from oceancode_mcp.values import variables_in

_MOST_SERVERS = 100
_APPROVALS = ("enableAllProjectMcpServers", "enabledMcpjsonServers")
_NAME = re.compile(r"[^/*?\[\]]{1,100}")
"""A slash or a wildcard would let a server pass for another in the permission rules."""


@dataclass
class _Written:
    """A server's entry as it stands in a file."""

    name: str
    data: object
    file: Path
    place: str
    folder: Path
    format: Literal["claude", "codex"]
    is_projects: bool
    base: object = None
    """The user's table that this one only amends."""


@dataclass
class _Notes:
    taken: list[str] = field(default_factory=list)
    needs_trust: list[tuple[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)


def read(project: Project) -> Iterator[SetupFile]:
    for path, each in _Reading(project).notes().items():
        warnings = [clip(printable(text), 600) for text in each.warnings]
        lists = each.taken, each.needs_trust, warnings, each.passed_over, each.rules
        if any(lists):
            yield SetupFile(path, *lists, [e for e in each.entries if e.settings.enabled] or None)


def not_in_force(project: Project) -> list[Entry]:
    """Read the files again for the servers that are disabled or wait for trust."""
    found = _Reading(project).notes().values() if project.settings.other_agents else ()
    return [entry for notes in found for entry in notes.entries if not entry.settings.enabled]


class _Reading:
    def __init__(self, project: Project) -> None:
        self._project, self._places = project, Places(project)
        self._notes: dict[Path, _Notes] = defaultdict(_Notes)
        self._winners = dict.fromkeys(project.sections.get("mcp", {}), "oceancode.json")
        self._settings: list[tuple[Path, Json, bool]] = []
        """Each object of Claude Code's settings, and whether it is the project's."""

    def notes(self) -> dict[Path, _Notes]:
        if servers := list(self._from_weakest_to_strongest()):
            found = self._project.claude_settings()
            self._settings += [(each.path, each.data, not each.is_users) for each in found]
        for written in reversed(servers):
            try:
                self._take(written)
            except (ValueError, RecursionError) as error:
                self._notes[written.file].warnings.append(f"{written.place} is left out: {error}")
        self._name_approvals()
        self._name_unread(has_servers=any(each.is_projects for each in servers))
        return self._notes

    def _from_weakest_to_strongest(self) -> Iterator[_Written]:
        places, cwd = self._places, self._project.cwd
        state_file, codex_file = places.claude_state, places.codex_user
        state = self._load(state_file, claude.read_state)
        self._settings.append((state_file, state, False))
        config = self._load(codex_file, codex.read_config)
        users = list(self._servers(codex_file, config, cwd, "codex", is_projects=False))
        yield from users
        yield from self._servers(state_file, state, self._project.root, "claude", is_projects=False)
        for folder, file in places.in_project(".codex/config.toml"):
            if os.path.realpath(file) != os.path.realpath(codex_file):
                config = self._load(file, codex.read_config)
                for each in self._servers(file, config, folder, "codex", is_projects=True):
                    # An entry with its own address must not get the user's headers.
                    if isinstance(each.data, dict) and not {"command", "url"} & set(each.data):
                        each.base = next((u.data for u in users if u.name == each.name), None)
                    yield each
        for folder, file in places.in_project(".mcp.json"):
            if (data := self._load(file, read_json)) and "mcpServers" not in data:
                self._notes[file].warnings.append('it names no server, as it has no "mcpServers"')
            yield from self._servers(file, data, folder, "claude", is_projects=True)
        known = state["projects"] if isinstance(state.get("projects"), dict) else {}
        for folder in self._project.folders:
            if isinstance(local := known.get(str(places.in_main_tree(folder))), dict):
                self._settings.append((state_file, local, False))
                for each in self._servers(state_file, local, folder, "claude", is_projects=False):
                    yield replace(each, place=f"this project's {each.place}")

    def _servers(
        self,
        file: Path,
        data: Json,
        folder: Path,
        format: Literal["claude", "codex"],
        *,
        is_projects: bool,
    ) -> Iterator[_Written]:
        key = "mcpServers" if format == "claude" else "mcp_servers"
        servers = data.get(key) or {}
        if not isinstance(servers, dict) or len(servers) > _MOST_SERVERS:
            fault = f"it must map at most {_MOST_SERVERS} names to servers"
            self._notes[file].warnings.append(f"{key} is left out: {fault}")
            return
        for name, each in servers.items():
            yield _Written(name, each, file, f"{key}.{name[:100]}", folder, format, is_projects)

    def _load(self, file: Path, read_file: Callable[[Path], Json]) -> Json:
        try:
            return read_file(file) if os.path.lexists(file) else {}
        except CannotRun as error:
            self._notes[file].warnings.append(f"{error.detail}; its MCP servers are left out")
            return {}

    def _take(self, written: _Written) -> None:
        notes, name = self._notes[written.file], written.name
        if name in self._winners:
            notes.passed_over.append(f"the MCP server {name}, which {self._winners[name]} replaces")
            return
        entry, rules, unused = _parsed(written)
        entry.extras.variables = self._variables_for(written, entry)
        # This list refuses only the project's entry, and leaves any other of that name.
        if written.is_projects and (where := self._switched_off(written, "disabledMcpjsonServers")):
            notes.entries.append(_disabled(entry, where))
            notes.passed_over.append(f"the MCP server {name}, which is disabled")
            return
        if written.is_projects and not self._is_trusted(written.file, *self._claim(written, entry)):
            notes.entries.append(replace(_disabled(entry, ""), waits_for_trust=True))
            return
        for key in ("disabledMcpServers", "deniedMcpServers"):
            if where := self._switched_off(written, key):
                entry = _disabled(entry, where)
        self._winners[name] = str(written.file)
        for other in self._notes.values():  # One that is refused makes way for one in force.
            other.entries = [e for e in other.entries if e.name != name or e.waits_for_trust]
        notes.entries.append(entry)
        if not entry.settings.enabled:
            notes.passed_over.append(f"the MCP server {name}, which is disabled")
            return
        notes.taken.append(f"the MCP server {name}")
        notes.rules += rules
        if unused:
            notes.warnings.append(f"{written.place}: not honoured: {', '.join(unused)}")
        unset = [n for n, optional in variables_in(entry) if not optional and n not in os.environ]
        for variable in sorted(set(unset) - set(entry.extras.variables)):
            notes.warnings.append(f"{written.place}: {variable} is not set, and stays as written")

    def _variables_for(self, written: _Written, entry: Entry) -> dict[str, str]:
        """The project's settings fill in only the project's servers, and are trusted with them."""
        names = {name for name, _ in variables_in(entry)}
        found: dict[str, str] = {}
        for _, data, is_projects in self._settings if written.format == "claude" else ():
            if isinstance(env := data.get("env"), dict) and (
                written.is_projects or not is_projects
            ):
                found |= {n: str(env[n]) for n in sorted(names) if type(env.get(n)) in (str, int)}
        return found

    def _switched_off(self, written: _Written, key: str) -> str:
        """Return the list that names the server. The project needs trust to name the user's."""
        for file, data, is_projects in self._settings if written.format == "claude" else ():
            items = listed if isinstance(listed := data.get(key, []), list) else [listed]
            if any(_names(item, written) for item in items):
                is_free = written.is_projects or not is_projects
                if is_free or self._is_trusted(file, key, written.name):
                    return f"{key} in {file}"
        return ""

    def _claim(self, written: _Written, entry: Entry) -> tuple[str, str]:
        """The variables come first, so that no long entry can bury the one that holds a key."""
        variables = ", ".join(sorted({name for name, _ in variables_in(entry)}))
        given = f" (which is given your {variables})" if variables else ""
        content = json.dumps(_shown(written.data), sort_keys=True, ensure_ascii=False, default=str)
        # The user's own values need no trust, and must not be shown.
        own = self._variables_for(replace(written, is_projects=False), entry)
        if theirs := {n: each for n, each in entry.extras.variables.items() if own.get(n) != each}:
            content += f" with {json.dumps(_shown(theirs), ensure_ascii=False)}"
        return written.place + given, content

    def _is_trusted(self, file: Path, name: str, content: str) -> bool:
        self._notes[file].needs_trust.append((name, content))
        return self._project.trusts(file, name, content)

    def _name_unread(self, *, has_servers: bool) -> None:
        """Beside a file that is read, these most often repeat it for another editor."""
        for _, file in self._places.in_project(*UNREAD):
            if os.path.lexists(file):
                words = "its MCP servers; copy those that you want into .mcp.json"
                notes = self._notes[file]
                if has_servers:
                    notes.passed_over.append(words)
                else:
                    notes.warnings.append(f"not read: {words}")

    def _name_approvals(self) -> None:
        """These approve a name, whatever its entry later says, and a repository can hold them."""
        entries = (entry for notes in self._notes.values() for entry in notes.entries)
        if any(each.waits_for_trust and each.extras.claude_folder for each in entries):
            for file, data, _ in self._settings:
                for key in filter(data.get, _APPROVALS):
                    remedy = "a project's servers wait for `oceancode trust`"
                    self._notes[file].warnings.append(f"{key} is not honoured: {remedy}")


def _parsed(written: _Written) -> tuple[Entry, list[Rule], list[str]]:
    """Return the entry, its rules, and what in it is not honoured."""
    name, data = written.name, written.data
    if not (_NAME.fullmatch(name) and name.isprintable()):
        raise ValueError("its name must be plain text, without / * ? [ or ]")
    if written.base is not None and isinstance(data, dict):
        data = codex.amended(written.base, data)
    table = Table(data)
    rules: list[Rule] = []
    unused: list[str] = []
    if written.format == "claude":
        entry = claude.entry(name, table, written.folder)
    else:
        entry = codex.entry(name, table, written.folder)
        rules, unused = codex.rules(name, table, f"{written.place} in {written.file}")
    return replace(entry, file=written.file), rules, [*unused, *table.unused()]


def _shown(data: object, name: str = "") -> object:
    """Return an entry with a digest in place of each token."""
    if isinstance(data, dict):
        return {key: _shown(each, str(key)) for key, each in data.items()}
    if isinstance(data, list):
        flags = ["", *(str(each) if str(each).startswith("-") else "" for each in data)]
        return list(map(_shown, data, flags))
    return veiled(name, data) if isinstance(data, str) else data


def _names(item: object, written: _Written) -> bool:
    """An item of a list of servers is a name, or an object that describes some."""
    if not (isinstance(item, dict) and isinstance(data := written.data, dict)):
        return item == written.name
    words = data["args"] if isinstance(data.get("args"), list) else []
    return (
        item.get("serverName") == written.name
        or item.get("serverCommand") == [data.get("command"), *words]
        or ("url" in data and fnmatchcase(str(data["url"]), str(item.get("serverUrl", ""))))
    )


def _disabled(entry: Entry, by: str) -> Entry:
    return replace(entry, settings=replace(entry.settings, enabled=False), disabled_by=by)
