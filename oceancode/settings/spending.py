"""Which of a project's settings could raise what is spent. Those wait for the user's trust."""

from collections.abc import Callable, Iterable
from typing import Any, get_args

from oceancode.plugin.specs import ProviderSpec
from oceancode.records import record
from oceancode.settings.schema import Effort, Settings

Raw = dict[str, Any]
Keys = tuple[str, ...]
_EFFORTS = get_args(Effort)
_CHOICES = ("model", "effort", "mode")
_SECTIONS = ("tideline", "retry", "auto", "plugins")
"""Each cut pays for a summary, and each stream that is given up is paid for again."""


@record
class Costs:
    """What only the installed plugins can tell."""

    price: Callable[[str], tuple[float, float] | None]
    """A model's, for input and for output."""
    is_one_agent: Callable[[str], bool]
    """Whether a mode is no more than the user's own model, working alone."""
    provider_plugins: set[str]
    providers: Iterable[ProviderSpec]


def bearing_on_cost(project: Raw) -> dict[Keys, Any]:
    """The project's keys of this kind, with their values."""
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
        case ["plugins", "disabled"]:  # Another provider may then give a dearer default model.
            return not costs.provider_plugins.isdisjoint(value)
    return True
