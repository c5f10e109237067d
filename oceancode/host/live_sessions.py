"""Tells what the open sessions are doing. It reads their logs, so a stuck one cannot hide."""

from __future__ import annotations

from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Literal, TypedDict

from oceancode.errors import CannotRun
from oceancode.paths import project_data_dir
from oceancode.protocol.events import LEAD
from oceancode.session import checkpoint
from oceancode.session.holder import Holder
from oceancode.session.live import open_sessions
from oceancode.session.log import Log
from oceancode.session.state import State
from oceancode.session.store import open_cards, root_of

Doing = Literal["working", "waiting", "needs-answer", "paused", "idle"]


class WaitingCard(TypedDict):
    """A card of a `LiveSession` that waits for an answer."""

    id: str
    title: str
    body: str
    options: list[str]
    free_text: bool
    parked: bool


class LiveSession(TypedDict):
    """An open session, as `ps --json` prints it."""

    id: str
    project: str
    title: str
    state: Doing
    cost: float | None
    """The cost of the whole session."""
    pid: int
    attachable: bool
    """This is false for a plain `-p` run, which has no socket."""
    cards: list[WaitingCard]
    writes: bool
    """Its run has begun to write, or it has changed files since it was opened."""


def live_sessions(but: str = "", root: Path | None = None) -> list[LiveSession]:
    """List the open sessions, oldest first, except the one with the id `but`.

    They are those of every project, or only of the working tree at `root`.
    """
    found = []
    for folder, held in open_sessions().items():
        if folder.name != but and (not root or folder.is_relative_to(project_data_dir(root))):
            with suppress(CannotRun, OSError):  # It may have been deleted this instant.
                found.append(_described(folder, held))
    return found


def _described(folder: Path, held: Holder) -> LiveSession:
    state = checkpoint.load(log := Log(folder))
    return {
        "id": folder.name,
        "project": str(root_of(log)),
        "title": state.title,
        "state": _doing(state),
        "cost": state.totals.cost,
        "pid": held.pid,
        "attachable": held.serves,
        "cards": waiting_cards(folder, state),
        "writes": _writes(folder, state, log),
    }


def _writes(folder: Path, state: State, log: Log) -> bool:
    if state.run.reason is None and state.run.recording:
        return True
    if not state.totals.files:
        return False
    opened = (folder / "lock").stat().st_mtime
    since = takewhile(lambda event: event["t"] >= opened, log.backward())
    return any(event["type"] == "result" and event["files"] for event in since)


def waiting_cards(folder: Path, state: State) -> list[WaitingCard]:
    return [
        {
            "id": card["id"],
            "title": card["title"],
            "body": card["body"],
            "options": [option["label"] for option in card["options"]],
            "free_text": card["free_text"],
            "parked": card["id"] in state.parked,
        }
        for card in open_cards(folder, state)
    ]


def _doing(state: State) -> Doing:
    if state.cards:
        return "needs-answer"
    if state.pause:
        return "paused"
    if state.run.reason is None:
        helpers = (each.state == "running" for each in state.agents.values() if each.id != LEAD)
        return "waiting" if state.run.is_waiting and not any(helpers) else "working"
    may_wake = any(job.get("lifetime") != "service" for job in state.jobs.values())
    return "waiting" if may_wake and state.run.reason == "done" else "idle"
