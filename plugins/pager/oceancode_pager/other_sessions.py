"""Words what the user's other sessions are doing, so that none spends or waits unseen."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from oceancode import printable
from oceancode_pager.drawing import figures

if TYPE_CHECKING:
    from oceancode import LiveSession

_DOING = {"needs-answer": "needs an answer"}
_MOST_NAMED = 3
_LONGEST_NAME = 30


def at_work(but: str = "") -> list[LiveSession]:
    """List the live sessions that are not idle, first those that need an answer. This may block."""
    from oceancode import live_sessions

    found = [each for each in live_sessions(but) if each["state"] != "idle"]
    return sorted(found, key=lambda each: each["state"] != "needs-answer")


def doing(session: LiveSession) -> str:
    return _DOING.get(session["state"], session["state"])


def described(session: LiveSession) -> str:
    project = " ".join(printable(Path(session["project"]).name).split())[:_LONGEST_NAME]
    # A plain `-p` run cannot be joined.
    command = "attach" if session["attachable"] else "sessions wait"
    facts = " · ".join([project, doing(session), figures.dollars(session["cost"])])
    return f"{facts}\n  oceancode {command} {session['id']}"


def summary(sessions: list[LiveSession]) -> str:
    more = len(sessions[_MOST_NAMED:])
    rest = [f"and {more:,} more: oceancode ps"] if more else []
    return "\n".join([*map(described, sessions[:_MOST_NAMED]), *rest])
