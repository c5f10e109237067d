"""The rules that keep a job's agents and commands from what is not theirs."""

import os
import re
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from oceancode import CannotRun, Json, Project, load_project


def merged(below: Any, above: Any) -> Any:
    """Lay settings over others. Lists are joined."""
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: merged(below.get(key), value) for key, value in above.items()}
    return [*below, *above] if isinstance(below, list) and isinstance(above, list) else above


def fence(root: Path, hidden: list[str], read_only: list[str]) -> Json:
    """Return settings whose rules hold for tools and commands alike, even under `--yes`."""

    def denying(paths: Iterable[str]) -> Json:
        outside = (each for each in paths if not root.is_relative_to(each))
        return {re.sub(r"[*?[{]", r"[\g<0>]", each): "deny" for each in outside}

    return {"permissions": {"read": denying(hidden), "edit": denying(hidden + read_only)}}


def restrictions_of(original: Path) -> Json:
    """Return what is forbidden in a project, worded so that it holds in a clone too.

    A rule may name the project by its path, or stand in a file that git ignores.
    """
    try:
        project = load_project(original)
    except CannotRun:
        return {}  # The task fails on this later, with the cause.
    if project.root != original:
        return {}

    def moved(pattern: str) -> str:
        whole = os.path.expanduser(pattern)  # noqa: PTH111
        is_inside = whole.startswith(f"{original}/")
        return f".{whole.removeprefix(str(original))}" if is_inside else pattern

    stated = asdict(project.settings.permissions)
    rules = {
        action: {"*": each} if isinstance(each, str) else each for action, each in stated.items()
    }
    return {
        "permissions": {
            action: {
                moved(pattern): level
                for pattern, level in each.items()
                if level == "deny" or (level == "ask" and moved(pattern) != pattern)
            }
            for action, each in rules.items()
        },
        "sandbox": {"hidden": [*map(moved, project.settings.sandbox.hidden)]},
    }


def confinement_of(project: Project) -> Json:
    """Return what a clone's own settings say of how its commands are run."""
    sandbox, permissions = project.settings.sandbox, project.settings.permissions
    return {
        "sandbox": {"writable": sandbox.writable, "max_memory": sandbox.max_memory},
        "permissions": {"fetch": permissions.fetch},
        "copies": {"setup": setup} if (setup := project.settings.copies.setup) else {},
    }
