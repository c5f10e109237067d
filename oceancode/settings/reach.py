"""Finds the settings of a project that would take a guard of the user's away, if trusted."""

from collections.abc import Callable, Collection
from typing import Any

from oceancode.settings.schema import Keys, Raw, Settings
from oceancode.text import parse_size


def affecting_reach(project: Raw, guarded_sections: Collection[str]) -> dict[Keys, Any]:
    """Returns the project's keys that may loosen a guard, with their values."""
    found: dict[Keys, Any] = {
        ("sandbox", key): value
        for key, value in project.get("sandbox", {}).items()
        if key != "hidden"
    }
    if "on" in project.get("copies", {}):
        found["copies", "on"] = project["copies"]["on"]
    # An empty list, null or false would replace the user's section, and so switch it off.
    emptied = [key for key in guarded_sections if key in project and not project[key]]
    keys = ("access", "other_agents", *emptied)
    return found | {(key,): project[key] for key in keys if key in project}


def may_widen(keys: Keys, value: Any, user: Raw, default_memory: Callable[[], int]) -> bool:
    sandbox = user.get("sandbox", {})
    match keys:
        case ["access"]:
            return bool(value == "sandbox" != user.get("access", Settings.access))
        case ["other_agents"]:  # Off drops the user's deny rules, and on starts their hooks.
            return bool(value != user.get("other_agents", Settings.other_agents))
        case ["copies", "on"]:  # It sends commands to the user's hosts, or out of their container.
            return bool(value != user.get("copies", {}).get("on", []))
        case ["sandbox", "writable"]:
            return not set(value) <= set(sandbox.get("writable", ()))
        case ["sandbox", "max_memory"]:
            sizes = (value, sandbox.get("max_memory"))
            new, old = (parse_size(size) if size else default_memory() for size in sizes)
            return new > old
    return bool(user.get(keys[0])) and not isinstance(value, dict)
