"""A session keeps its bounds: only the user's own word lifts one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from oceancode.errors import CannotRun
from oceancode.session.session import Session
from oceancode.settings.schema import Settings

KEPT = ("max_cost", "max_time", "max_steps")


def in_force(settings: Settings) -> dict[str, Any]:
    return {key: value for key in KEPT if (value := getattr(settings.bounds, key)) is not None}


def apply(session: Session, settings: Settings, given: Mapping[str, Any]) -> None:
    """Store what the user has just `given`, and lay the session's bounds over `settings`.

    A bound that has merely gone from a settings file stays: the run may have changed that file.
    """
    state = session.state
    bounds = state.run.bounds | in_force(settings) | state.bounds | dict(given)
    try:
        settings.bounds = replace(settings.bounds, **bounds)
    except (TypeError, ValueError) as error:
        raise CannotRun(f"bounds: {error}") from None
    if not given.items() <= state.bounds.items():
        session.record({"type": "bounds", "bounds": dict(given)})
