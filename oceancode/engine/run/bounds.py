"""A session keeps its bounds: only the user's own word lifts one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from oceancode.errors import CannotRun
from oceancode.session.session import Session
from oceancode.settings.schema import Settings, amount

KEPT = ("max_cost", "max_time", "max_steps")


def in_force(settings: Settings) -> dict[str, Any]:
    return {key: value for key in KEPT if (value := getattr(settings.bounds, key)) is not None}


def apply(
    session: Session, settings: Settings, given: Mapping[str, Any], *, always: bool = False
) -> None:
    """Store what the user has just `given`, and lay the session's bounds over `settings`.

    A settings file can only lower one that has been in force: the run may have changed that file.
    """
    state, bounds = session.state, in_force(settings)
    for key, kept in state.run.bounds.items():
        bounds[key] = min(kept, bounds.get(key, kept), key=amount)
    bounds |= state.bounds | dict(given)
    try:
        settings.bounds = replace(settings.bounds, **bounds)
    except (TypeError, ValueError) as error:
        raise CannotRun(f"bounds: {error}") from None
    if always or not given.items() <= state.bounds.items():
        session.record({"type": "bounds", "bounds": dict(given)})
