"""Reads the user's and the project's `oceancode.json`, and lays one over the other."""

from __future__ import annotations

import copy
import dataclasses
import hashlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import field
from pathlib import Path
from typing import Any

from oceancode import jsonc
from oceancode.errors import PLUGIN_FAULTS, CannotRun, describe, nearest
from oceancode.paths import PROJECT_FOLDER, SETTINGS_FILE, config_dir
from oceancode.records import record
from oceancode.settings import reach, schema, spending, trust
from oceancode.settings.patterns import with_clean_patterns
from oceancode.settings.project import Project
from oceancode.settings.schema import Keys, Raw, Settings, SubagentSettings
from oceancode.settings.sections import Sections, SectionType
from oceancode.settings.trust import Withheld

_CORE_KEYS = {each.name for each in dataclasses.fields(Settings)}


@record
class SettingsFile:
    path: Path
    core: Raw = field(default_factory=dict)
    """The keys that the core knows, already validated."""
    others: Raw = field(default_factory=dict)
    given: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """What a front end adds to sections. It wins over both files, and may hold tokens."""

    @property
    def disabled_plugins(self) -> list[str]:
        return list(self.core.get("plugins", {}).get("disabled", ()))


def user_settings_path() -> Path:
    return config_dir() / SETTINGS_FILE


def read_file(path: Path) -> SettingsFile:
    if not path.exists():
        return SettingsFile(path)
    text = jsonc.read_text(path)
    core, others = jsonc.remembered([Path(schema.__file__), text], lambda: check_text(text, path))
    return SettingsFile(path, core, others)


def apply_settings(
    root: Path,
    cwd: Path,
    user: SettingsFile,
    sections: Mapping[str, SectionType],
    costs: spending.Costs,
    default_memory: Callable[[], int],
    warnings: list[str],
) -> tuple[Project, Withheld]:
    """Returns the project with its settings in force, and the settings that depend on trust."""
    path = root / SETTINGS_FILE
    own = SettingsFile(path) if path == user.path else read_file(path)
    mine = {**user.core, **_plugin_sections(user, sections, warnings)}
    theirs = copy.deepcopy({**own.core, **_plugin_sections(own, sections, warnings)})

    guarded = [key for key, section in sections.items() if section.needs_trust]
    loosening = list(trust.loosening(theirs, mine, guarded))
    on_cost = spending.affecting_cost(theirs)
    raising = [
        keys for keys, value in on_cost.items() if spending.may_raise(keys, value, mine, costs)
    ]
    on_reach = reach.affecting_reach(theirs, guarded)
    widening = [
        keys
        for keys, value in on_reach.items()
        if reach.may_widen(keys, value, mine, default_memory)
    ]
    paths = [*loosening, *raising, *widening]
    safe = copy.deepcopy(theirs)
    waiting = {keys: _pop(safe, keys) for keys in paths}
    withheld = Withheld(waiting, _mode_digests(root), on_cost | on_reach)
    limits = safe.pop("subagent", {})
    if limits:  # Whether these loosen anything depends on the mode, so trust covers them too.
        withheld.settings["subagent",] = limits
    if withheld.lines():
        from oceancode.settings import trust_migration

        trust_migration.migrate(root, withheld, loosening, mine, costs.providers)
    trusted = bool(withheld.lines()) and trust.is_trusted(root, withheld)
    if paths and not trusted:
        ignored = ", ".join(".".join(keys) for keys in paths)
        warnings.append(f"{path}: ignoring {ignored} until you run `oceancode trust`")

    in_force = theirs if trusted else safe
    merged = _merge(mine, in_force)
    for key in ("writable", "hidden"):  # A project adds to these lists, and cannot take from them.
        if both := [*_listed(mine, "sandbox", key), *_listed(in_force, "sandbox", key)]:
            merged["sandbox"] = {**merged["sandbox"], key: both}
    for key in guarded if trusted else ():
        if isinstance(mine.get(key), dict) and isinstance(theirs.get(key), dict):
            merged[key] = mine[key] | theirs[key] | dict(user.given.get(key, {}))
            for name in mine[key].keys() & theirs[key].keys() if sections[key].adds_up else ():
                merged[key][name] = [*mine[key][name], *theirs[key][name]]
    named_at = _names(user) | _names(own)
    project = Project(root, cwd, sections=Sections(sections), trusted=trusted, _named_at=named_at)
    disabled = [name for name in own.disabled_plugins if trusted or name not in costs.kept_plugins]

    def warn(keys: Keys, fault: str) -> None:
        file = path if keys[2] in _listed(in_force, *keys[:2]) else user.path
        warnings.append(f"{file}: {fault}")

    if core := {key: value for key, value in merged.items() if key in _CORE_KEYS}:
        # Trust is given to the patterns as they were written, so they are corrected only now.
        project.settings = _validated(Settings, with_clean_patterns(core, root, warn), path)
        project.settings.plugins.disabled = [*user.disabled_plugins, *disabled]
    for key in merged.keys() - _CORE_KEYS:
        kind, is_given = sections[key].load(), key in user.given
        project.sections[key] = _validated(kind, merged[key], path, key, is_given=is_given)
    if not trusted:
        project._subagent_ceiling = SubagentSettings(**limits)
    return project, withheld


def check_text(text: str, path: Path) -> tuple[Raw, Raw]:
    """Splits a settings file into the core's keys, which it validates, and the other keys."""
    raw = jsonc.parse(text, path)
    raw.pop("$schema", None)
    core = jsonc.as_meant(Settings, {key: raw[key] for key in raw if key in _CORE_KEYS})
    jsonc.validate(Settings, core, path)
    for action, rules in core.get("permissions", {}).items():
        if isinstance(rules, str):  # As a pattern, the level can merge with another file's rules.
            core["permissions"][action] = {"*": rules}
    return core, {key: value for key, value in raw.items() if key not in _CORE_KEYS}


def _plugin_sections(
    file: SettingsFile, sections: Mapping[str, SectionType], warnings: list[str]
) -> Raw:
    known = [*_CORE_KEYS, *sections]
    valid = {}
    for key, value in file.others.items():
        if key in sections:
            try:
                kind = sections[key].load()
            except PLUGIN_FAULTS as error:
                fault = f"its plugin failed to load it ({describe(error)})"
                warnings.append(f'{file.path}: ignoring "{key}": {fault}')
                continue
            _validated(kind, value, file.path, key, is_given=key in file.given)
            valid[key] = value
        elif isinstance(value, dict) and not nearest(key, known, cutoff=0.75):
            warnings.append(f'{file.path}: ignoring "{key}": no enabled plugin has that section')
        else:
            raise CannotRun(
                f'{file.path}: {key}: unknown key; did you mean "{nearest(key, known)}"?'
            )
    return valid


def _names(file: SettingsFile) -> dict[str, str]:
    holders = {"": file.core}
    for section in ("roles", "agents"):
        holders |= {f"{section}.{key}.": each for key, each in file.core.get(section, {}).items()}
    return {
        holder[key]: f"{file.path}: {place}{key}"
        for place, holder in holders.items()
        for key in ("model", "mode")
        if holder.get(key)
    }


def _validated(kind: Any, value: object, path: Path, *at: str, is_given: bool = False) -> Any:
    if is_given:  # Its tokens must not reach the cache.
        return jsonc.validate(kind, value, path, at)
    return jsonc.remembered(
        [*jsonc.defining_files(kind), kind, value], lambda: jsonc.validate(kind, value, path, at)
    )


def _merge(below: Raw, above: Raw) -> Raw:
    merged = dict(below)
    for key, value in above.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merge(merged[key], value) if both else value
    return merged


def _listed(raw: Raw, section: str, key: str) -> Collection[str]:
    patterns: Collection[str] = raw.get(section, {}).get(key, ())
    return patterns


def _pop(raw: Raw, keys: Keys) -> Any:
    return _pop(raw[keys[0]], keys[1:]) if keys[1:] else raw.pop(keys[0])


def _mode_digests(root: Path) -> dict[str, str]:
    digests = {}
    for file in sorted((root / PROJECT_FOLDER / "modes").glob("*")):
        try:
            content = jsonc.read_text(file)
        except CannotRun:
            continue  # The catalog of modes reports a file that cannot be read.
        digests[str(file.relative_to(root))] = hashlib.sha256(content.encode()).hexdigest()
    return digests
