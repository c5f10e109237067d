"""Which of a project's settings could raise what is spent. Those wait for the user's trust."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from typing import Any, get_args

from oceancode.plugin.specs import ProviderSpec
from oceancode.records import record
from oceancode.settings.schema import Effort, Settings

Raw = dict[str, Any]
Keys = tuple[str, ...]
_EFFORTS = get_args(Effort)


@record
class Costs:
    """What only the installed plugins can tell."""

    price: Callable[[str], tuple[float, float] | None]
    """A model's, for input and for output."""
    is_one_agent: Callable[[str], bool]
    """Whether a mode is no more than the user's own model, working alone."""
    provider_plugins: set[str]
    providers: Iterable[ProviderSpec]


def raising(project: Raw, user: Raw, costs: Costs) -> Iterator[Keys]:
    """The paths of all the keys that bear on cost, but for those that are sure not to raise it."""
    mine = asdict(Settings()) | user
    holders: list[tuple[Keys, Raw, Raw]] = [((), project, user)]
    for section in ("roles", "agents"):
        own = user.get(section, {})
        holders += [
            ((section, k), each, own.get(k, {})) for k, each in project.get(section, {}).items()
        ]
    for place, theirs, own in holders:
        for key in theirs.keys() & {"model", "effort", "mode"}:
            # An empty one would uncover whatever the user's own setting overrides.
            was, value = own.get(key) or mine[key], theirs[key]
            if value != own.get(key) and not (value and _is_no_dearer(key, value, was, costs)):
                yield *place, key
    # A false price voids a money cap, and the other facts set how much is sent and asked for.
    for name, facts in project.get("models", {}).items():
        known = user.get("models", {}).get(name, {})
        yield from (("models", name, key) for key in facts if facts[key] != known.get(key))
    defaults = asdict(Settings())
    for section, key, may_be_lower in (
        ("tideline", "tokens", False),  # Each cut pays for a summary and a new cache entry.
        ("retry", "stall_seconds", False),  # A stream that is given up is paid for again.
        ("retry", "give_up_seconds", True),
        ("auto", "min_confidence", False),
        ("auto", "pickers", False),
    ):
        if key in project.get(section, {}):
            was, value = (defaults[section] | user.get(section, {}))[key], project[section][key]
            fewer = key == "pickers" and value == [each for each in was if each in value]
            if value != was and not (fewer or (may_be_lower and value < was)):
                yield section, key
    # Without the user's provider, a dearer one may give the default model.
    if costs.provider_plugins.intersection(project.get("plugins", {}).get("disabled", ())):
        yield "plugins", "disabled"


def _is_no_dearer(key: str, value: str, was: str | None, costs: Costs) -> bool:
    if value == was:
        return True
    if key == "mode":
        return costs.is_one_agent(value)
    if key == "effort":
        return _EFFORTS.index(value) <= _EFFORTS.index(was or "low")
    new, old = costs.price(value), costs.price(was) if was else None
    return bool(new and old and new[0] <= old[0] and new[1] <= old[1])
