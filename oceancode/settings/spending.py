"""Finds the settings of a project that could raise spending. Those wait for the user's trust."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol, get_args

from oceancode.records import record
from oceancode.settings.schema import Effort, Keys, Raw, Settings

_EFFORTS = get_args(Effort)
_CHOICES = ("model", "effort", "mode")
_SECTIONS = ("tideline", "retry", "auto", "plugins")
"""The sections that affect cost: each cut pays for a summary, and a retry is paid for again."""


class InstalledProvider(Protocol):
    """What the settings need to know about an installed provider."""

    @property
    def prefix(self) -> str: ...
    @property
    def base_url(self) -> str: ...
    @property
    def models(self) -> Mapping[str, object]: ...


@record
class Costs:
    """The facts about cost that only the installed plugins know."""

    price: Callable[[str], tuple[float, float] | None]
    """A function that gives a model's prices for input and for output, if they are known."""
    is_one_agent: Callable[[str], bool]
    """A function that says whether a mode is no more than the user's own model, working alone."""
    kept_plugins: set[str]
    """The plugins that only a trusted project can disable."""
    providers: Iterable[InstalledProvider]


def affecting_cost(project: Raw) -> dict[Keys, Any]:
    """Returns the project's keys that affect cost, with their values."""
    holders: list[tuple[Keys, Raw]] = [((), project)]
    for section in ("roles", "agents"):
        holders += [((section, name), each) for name, each in project.get(section, {}).items()]
    found = {(*at, key): each[key] for at, each in holders for key in _CHOICES if key in each}
    # A false price voids a money cap, and the other facts set how much is sent and asked for.
    for name, facts in project.get("models", {}).items():
        found |= {("models", name, key): value for key, value in facts.items()}
    for section in _SECTIONS:
        found |= {(section, key): value for key, value in project.get(section, {}).items()}
    return found


def may_raise(keys: Keys, value: Any, user: Raw, costs: Costs) -> bool:
    was: Any = user
    for key in keys:
        was = was.get(key) if isinstance(was, dict) else None
    if was is None and keys[0] in _SECTIONS:
        was = getattr(getattr(Settings(), keys[0]), keys[1])
    if value == was:
        return False
    match keys:
        case ["mode"] | ["agents", _, "mode"]:
            in_force = was or user.get("mode", Settings.mode)
            return not value or (value != in_force and not costs.is_one_agent(value))
        case ["effort"] | ["roles", _, "effort"]:
            return not value or _EFFORTS.index(value) > _EFFORTS.index(was or "low")
        case ["model"] | ["roles", _, "model"]:
            # A role with no model of the user's follows the session's, which a flag may lower.
            new, old = (costs.price(name) if name else None for name in (value, was))
            return not (new and old and new[0] <= old[0] and new[1] <= old[1])
        case ["retry", "give_up_seconds"]:
            return bool(value > was)
        case ["auto", "pickers"]:
            return bool(value != [each for each in was if each in value])
        case ["plugins", "disabled"]:
            return not costs.kept_plugins.isdisjoint(value)
    return True
