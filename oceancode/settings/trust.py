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

from oceancode.paths import main_tree, project_data_dir, replace_file
from oceancode.records import record
from oceancode.settings.schema import Bounds, Keys, Raw, amount

STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}
_FORMAT = "2"


@record
class Withheld:
    """The parts of a project's settings and modes that wait for trust."""

    settings: dict[Keys, Any] = field(default_factory=dict)
    mode_files: dict[str, str] = field(default_factory=dict)
    """The digest of each of the project's mode files, one of which may take an installed id."""
    weighed: dict[Keys, Any] = field(default_factory=dict)
    """The keys that are weighed against the user's own.

    Trust covers the harmless ones too, as the user's own may change.
    """

    @property
    def digest(self) -> str:
        """The digest of everything except the keys that are weighed."""
        rest = [item for item in self.settings.items() if item[0] not in self.weighed]
        return _digest([sorted(rest, key=lambda item: item[0]), self.mode_files])

    def lines(self) -> list[str]:
        settings = [f"{'.'.join(path)} = {json.dumps(v)}" for path, v in self.settings.items()]
        return [*settings, *(f"the mode file {name}" for name in self.mode_files)]


def is_trusted(root: Path, withheld: Withheld) -> bool:
    needed = {_digest(item) for item in withheld.weighed.items() if item[0] in withheld.settings}
    for file in _shared_records(root):
        with suppress(OSError, ValueError):
            version, digest, *weighed = file.read_text().split()
            if (version, digest) == (_FORMAT, withheld.digest) and needed.issubset(weighed):
                return True
    return False


def trust(root: Path, withheld: Withheld) -> None:
    lines = [_FORMAT, withheld.digest, *map(_digest, withheld.weighed.items())]
    replace_file(record_file(root), "\n".join(lines).encode())


def distrust(root: Path) -> None:
    for file in _shared_records(root):
        file.unlink(missing_ok=True)


def loosening(project: Raw, user: Raw, guarded_sections: Collection[str]) -> Iterator[Keys]:
    """Yields the paths of the project's keys that loosen the user's settings or send data out."""
    yield from ((key,) for key in ("providers", *guarded_sections) if project.get(key))
    for action, rules in project.get("permissions", {}).items():
        own = user.get("permissions", {}).get(action, {})
        for pattern, level in rules.items():
            if STRICTNESS[level] < STRICTNESS["deny" if own.get(pattern) == "deny" else "ask"]:
                yield "permissions", action, pattern
    bounds = {"step_cap": Bounds.step_cap, **user.get("bounds", {})}
    for key, value in project.get("bounds", {}).items():
        if amount(value) > amount(bounds.get(key)):
            yield "bounds", key
    for section, key in (("workflows", "enabled"), ("cache", "keep_warm")):
        if project.get(section, {}).get(key) and user.get(section, {}).get(key) is False:
            yield section, key


def record_file(root: Path) -> Path:
    """A worktree has its own record, so that trusting its changes does not distrust the project."""
    if main := main_tree(root):
        return project_data_dir(main) / f"trusted-{root.parent.name}"
    return project_data_dir(root) / "trusted"


def _shared_records(root: Path) -> list[Path]:
    """Return the records of the project and of all its worktrees."""
    return list(record_file(root).parent.glob("trusted*"))


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
