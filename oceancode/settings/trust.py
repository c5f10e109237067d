"""A project's files may tighten settings at once. What loosens them waits for the user's trust.

Trust is given to content, not to a folder: when that content changes, it is asked for again.
"""

import hashlib
import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import field
from pathlib import Path
from typing import Any

from oceancode.paths import project_data_dir, replace_file
from oceancode.records import record
from oceancode.text import parse_duration

_STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}
_DEFAULT_STEP_CAP = 300
_FORMAT = b"2 "
Raw = dict[str, Any]


@record
class Withheld:
    """What waits for trust."""

    settings: dict[tuple[str, ...], Any] = field(default_factory=dict)
    mode_files: dict[str, str] = field(default_factory=dict)
    """The digest of each of the project's mode files, one of which may take an installed id."""

    @property
    def digest(self) -> str:
        content = [sorted(self.settings.items(), key=lambda item: item[0]), self.mode_files]
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

    def lines(self) -> list[str]:
        settings = [f"{'.'.join(path)} = {json.dumps(v)}" for path, v in self.settings.items()]
        return [*settings, *(f"the mode file {name}" for name in self.mode_files)]


def is_trusted(root: Path, withheld: Withheld) -> bool:
    with suppress(OSError):
        return record_file(root).read_bytes() == _FORMAT + withheld.digest.encode()
    return False


def trust(root: Path, withheld: Withheld) -> None:
    replace_file(record_file(root), _FORMAT + withheld.digest.encode())


def distrust(root: Path) -> None:
    record_file(root).unlink(missing_ok=True)


def loosening(
    project: Raw, user: Raw, guarded_sections: Collection[str]
) -> Iterator[tuple[str, ...]]:
    """The paths of the project's keys that loosen the user's settings or reach out."""
    yield from ((key,) for key in ("providers", *guarded_sections) if project.get(key))
    for action, rules in project.get("permissions", {}).items():
        own = user.get("permissions", {}).get(action, {})
        for pattern, level in rules.items():
            if _STRICTNESS[level] < _STRICTNESS["deny" if own.get(pattern) == "deny" else "ask"]:
                yield "permissions", action, pattern
    bounds = {"step_cap": _DEFAULT_STEP_CAP, **user.get("bounds", {})}
    for key, value in project.get("bounds", {}).items():
        if _amount(value) > _amount(bounds.get(key)):
            yield "bounds", key
    for section, key in (("workflows", "enabled"), ("cache", "keep_warm")):
        if project.get(section, {}).get(key) and user.get(section, {}).get(key) is False:
            yield section, key


def _amount(bound: float | str | None) -> float:
    if bound is None:
        return float("inf")
    return parse_duration(bound) if isinstance(bound, str) else bound


def record_file(root: Path) -> Path:
    return project_data_dir(root) / "trusted"
