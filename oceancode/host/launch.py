"""How a session is to be opened."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oceancode.records import record

if TYPE_CHECKING:
    from oceancode.clock import Clock


@record
class Launch:
    """How a session is to be opened: the prompt and the flags."""

    prompt: str = ""
    """The prompt that the front end is to send first, with `images`."""
    images: Sequence[str] = ()
    choices: dict[str, str | None] = field(default_factory=dict)
    """The keys are any of `model`, `effort`, `mode`, `agent` and `access`."""
    bounds: dict[str, Any] = field(default_factory=dict)
    """Values that override the `bounds` setting for the session. None lifts a bound."""
    resume: str | None = None
    """The id of the session to go on with, or `last`."""
    interactive: bool = True
    """Someone will answer cards."""
    assume_yes: bool = False
    cwd: Path | None = None
    clock: Clock | None = None
    plugins: dict[str, object] = field(default_factory=dict)
    """The modules or objects to load beside the installed plugins, by id."""
    warnings: Sequence[str] = ()
    """What the front end found amiss before the opening. The first result lists these."""
    allow: Sequence[tuple[str, str]] = ()
    """Each action and pattern that is allowed for as long as the session is open."""
    test_command: str | None = None
    """This wins over the `test_command` of every settings file."""
    preflight_card: bool = False
    """A script mode shows its card before it starts, if the session is interactive."""
    carries_on: bool = True
    """With no prompt, an interactive session takes up the agents and workflows that a kill lost."""
    fork: str | None = None
    """The id of a session, or `last`. The new session begins as a copy of that one."""
    output_schema: dict[str, Any] | None = None
    """A JSON Schema. A run is only done once its answer fits, and the result has `output`."""
    sections: dict[str, Any] = field(default_factory=dict)
    """Settings to add to the user's own, such as an editor's servers under `mcp`, or a rule.
    Objects are merged with the user's, and in the core's keys lists are joined."""
    asks_for_money: bool = False
    """Under a cap, each request first sends `wants_money`, and waits for the
    command `bound`. So a front end can share one cap among many sessions."""
