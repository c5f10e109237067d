"""The terms on which a batch runs: its bounds, and the settings that every job is given."""

import os
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import Any

from oceancode import Json, Launch, Project, load_project, parse_duration, temporary_folder

_ABOUT_MODELS = ("model", "effort", "models", "roles")
"""These are taken from the project in which the batch is started, whatever a task's `repo`."""
_THE_USERS = (
    "mode agents access permissions sandbox subagent workflows retry tideline cache other_agents"
)
"""A Ray node has no copy of the user's file. Sections that may hold a secret are not sent."""


@dataclass
class Options:
    tasks: Path
    out: Path
    attempts: int
    jobs: int | None
    ray: str | None
    verify_seconds: float
    launch: Launch


def bounds_now(kept: Json, given: Json, project: Project) -> Json:
    """A batch keeps its bounds, as a session does. A flag changes one; settings only lower it."""
    given, in_force = kept.get("given", {}) | given, {}
    for key in ("max_cost", "max_time", "max_steps"):
        stated = (kept.get("in_force", {}).get(key), getattr(project.settings.bounds, key))
        lowest = min((each for each in stated if each is not None), key=_amount, default=None)
        in_force[key] = given.get(key, lowest)
    return {"given": given, "in_force": in_force}


def common_part(options: Options, project: Project, out: Path, max_steps: int | None) -> Json:
    """Return what all the jobs have in common."""
    launch, is_remote = options.launch, options.ray is not None
    names = [*_ABOUT_MODELS, *["providers"] * (not is_remote)]
    settings = {name: _plain(getattr(project.settings, name)) for name in names}
    if is_remote:
        with temporary_folder() as nowhere:
            (nowhere / ".git").mkdir()
            users = load_project(nowhere).settings
        settings |= {name: _plain(getattr(users, name)) for name in _THE_USERS.split()}
    tasks = [os.path.realpath(options.tasks)] if options.tasks.is_file() else []
    return {
        "choices": launch.choices,
        "yes": launch.assume_yes,
        "allow": list(launch.allow),
        "max_steps": max_steps,
        "settings": {name: value for name, value in settings.items() if value not in (None, {})},
        "hidden": [*tasks, str(out)],
    }


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items() if each is not None}
    return value


def _amount(bound: float | str) -> float:
    return parse_duration(bound) if isinstance(bound, str) else bound
