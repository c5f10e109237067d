"""The object that every run ends with, whatever the reason."""

from collections.abc import Iterable
from typing import Protocol

from oceancode.errors import Stop
from oceancode.protocol.events import LEAD, Proof, Result
from oceancode.session.state import OPEN, State

RESULT_VERSION = 1


class Logged(Protocol):
    """A session that is open, or that is only read."""

    id: str
    state: State


def result(
    session: Logged | None,
    stop: Stop,
    text: str = "",
    files: Iterable[str] = (),
    now: float = 0,
    proof: Proof | None = None,
    output: object = None,
) -> Result:
    """Sum up the session's last run. With no session, this is a run that could not begin."""
    state = session.state if session else State()
    run, totals = state.run, state.run.totals
    unseen: Proof = {"tests": "not-run", "original_tests": "not-run", "commands": run.commands}
    summary: Result = {
        "type": "result",
        "version": RESULT_VERSION,
        "session": session.id if session and state.agents[LEAD].has_history else None,
        "reason": stop.reason,
        "detail": stop.detail,
        "text": text,
        "mode": run.mode,
        "badge": run.badge,
        "steps": totals.steps,
        "seconds": round(max(0, now - run.started), 2),
        "cost": totals.cost,
        "tokens": totals.token_counts,
        "spend": {source: round(cost, 8) for source, cost in totals.spend.items()},
        "plan": {
            "done": sum(row["status"] == "done" for row in state.plan.values()),
            "open": sum(row["status"] in OPEN for row in state.plan.values()),
        },
        "files": sorted({*files, *totals.files}),
        "checks": [{"name": name, "passed": passed} for name, passed in run.checks.items()],
        "warnings": list(state.warnings),
        "refused": list(state.refused),
        "proof": proof or unseen,
    }
    if stop._is_final:
        summary["resumable"] = False
    if run.output_schema:
        summary["output"] = output if stop.reason == "done" else None
    return summary
