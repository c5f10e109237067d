"""A line of results.jsonl: what `--output json` prints for a run, and the batch's own keys."""

from oceancode import Json
from oceancode_batch.tasks import Entry


def result_line(entry: Entry, cost: float | None, result: Json, **more: object) -> Json:
    """`cost` is that of the whole task. The session is gone with its clone, so it has no id."""
    own = {"session": None, "cost": cost, "task": entry.digest}
    return {"id": entry.id, "verified": None, **result, **own, **more}


def left_line(entry: Entry, cost: float | None, reason: str, detail: str) -> Json:
    """Return the line of a task that has no result yet, and that a rerun will do."""
    result = {
        "type": "result",
        "version": 1,
        "reason": reason,
        "detail": detail,
        "text": "",
        "mode": None,
        "badge": None,
        "steps": 0,
        "seconds": 0,
        "tokens": {"input": 0, "cached": 0, "output": 0},
        "spend": {},
        "plan": {"done": 0, "open": 0},
        "files": [],
        "checks": [],
        "warnings": [],
        "refused": [],
        "proof": {"tests": "not-run", "original_tests": "not-run", "commands": 0},
    }
    return result_line(entry, cost, result, left=True)
