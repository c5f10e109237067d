"""Corrects the patterns of the settings in force, and warns of those that can never match."""

import glob
import json
import os
import re
from collections.abc import Callable
from pathlib import Path

from oceancode import jsonc
from oceancode.settings.schema import Keys, Raw
from oceancode.settings.trust import STRICTNESS

_Reading = list[str] | str
"""The patterns that say what was meant, or else the cause and the remedy."""
_SPELLINGS = Path(__file__).with_name("spellings.py")


def with_clean_patterns(core: Raw, root: Path, warn: Callable[[Keys, str], None]) -> Raw:
    """Returns `core` with clean patterns. `warn` gets the keys and the words of each fault."""
    written = [
        ("permissions", action, pattern, level)
        for action, rules in core.get("permissions", {}).items()
        for pattern, level in rules.items()
    ]
    for key, level in (("writable", "allow"), ("hidden", "deny")):
        written += [("sandbox", key, each, level) for each in core.get("sandbox", {}).get(key, ())]
    if not written:
        return core
    readings = jsonc.remembered(
        [Path(__file__), _SPELLINGS, written], lambda: [_reading(*each) for each in written]
    )
    clean: dict[Keys, dict[str, str]] = {}
    for (section, key, pattern, level), reading in zip(written, readings, strict=True):
        rules, fault = clean.setdefault((section, key), {}), ""
        if isinstance(reading, str):
            fault = f"has no effect: {reading}"
            # The rule stays, in case some file or command does have that odd name.
            reading = [pattern] if pattern.strip() and key != "writable" else []
        elif key not in ("bash", "fetch", "mcp"):
            if level != "allow" and _is_in_both(pattern, root):
                fault = f'is taken from the top of the disk; write ".{pattern}" for the project\'s'
                fault += f' own, or "/{pattern}" to keep it so'
            reading = with_project_paths(reading, root, opens=level == "allow")
        if fault:
            warn((section, key, pattern), f"{section}.{key}: {_shown(pattern)} {fault}")
        for each in reading:  # Two spellings of one pattern may disagree.
            rules[each] = max(level, rules.get(each, level), key=STRICTNESS.__getitem__)
    core = {**core, **{section: dict(core[section]) for section, _ in clean}}
    for (section, key), rules in clean.items():
        core[section][key] = rules if section == "permissions" else list(rules)
    return core


def with_project_paths(patterns: list[str], root: Path, *, opens: bool) -> list[str]:
    """Adds `./secrets` for `/secrets`, as `.gitignore` reads it, if it fits only the project."""
    found = list(patterns)
    for pattern in patterns:
        if not (fixed := _fixed_start(pattern)) or os.path.lexists(f"/{fixed}"):
            continue
        top = fixed.partition("/")[0]
        in_project, on_disk = os.path.lexists(root / top), os.path.lexists(f"/{top}")
        if (in_project and not on_disk) if opens else (in_project or not on_disk):
            found.append(f".{pattern}")
    return found


def _reading(section: str, key: str, pattern: str, level: str) -> _Reading:
    from oceancode.settings.spellings import NeverMatches, as_meant

    if key == "writable":
        pattern = re.sub(r"(?<=.)/\*{1,2}$", "", pattern.strip())
        if not pattern or re.search(r"[*?]", pattern):
            return "it is not one folder; name each folder, without wildcards"
    try:
        meant = as_meant(
            key if section == "permissions" else "read", pattern, opens=level == "allow"
        )
    except NeverMatches as error:
        return str(error)
    if key == "writable":  # These are folders, so the readings that are globs do not apply.
        return [each.removesuffix("/*") for each in meant if "[[]" not in each]
    return meant


def _is_in_both(pattern: str, root: Path) -> bool:
    """Returns whether `pattern` names one thing from the disk's top and another from `root`."""
    fixed = _fixed_start(pattern)
    if not (fixed and os.path.lexists(root / fixed) and os.path.lexists(f"/{fixed}")):
        return False
    return os.path.realpath(root / fixed) != os.path.realpath(f"/{fixed}")


def _fixed_start(pattern: str) -> str:
    """Returns the parts between a leading slash and the first wildcard, if there are any."""
    if not pattern.startswith("/") or pattern.startswith("//"):
        return ""
    parts = pattern.strip("/").split("/")
    wild = next((n for n, part in enumerate(parts) if glob.escape(part) != part), len(parts))
    return "/".join(parts[:wild])


def _shown(pattern: str) -> str:
    return json.dumps(pattern[:100], ensure_ascii=not pattern.isprintable())
