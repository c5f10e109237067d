"""Words a notification as plain text that is short enough for a lock screen."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oceancode import format_duration, printable, proof_line
from oceancode_notify.settings import Occasion

_LONGEST_LINE = 300
_PROOFS = {"✓": "passed", "!": "failed", "○": "none"}


@dataclass
class Notification:
    event: Occasion
    reason: str
    """The reason why the run ended, or the kind of the card that is waiting."""
    title: str
    body: str
    project: str
    session: str = ""
    proof: str = ""
    """For a result: `passed`, `failed` or `none`, as the closing line's mark says."""


def of_result(result: Any, root: Path) -> Notification:
    reason, plan, files = result["reason"], result["plan"], len(result["files"])
    facts = [
        format_duration(result["seconds"]),
        result["cost"] and f"${result['cost']:.2f}",
        files and f"{files} {'file' if files == 1 else 'files'} changed",
        any(plan.values()) and f"plan: {plan['done']} done, {plan['open']} open",
    ]
    words = result["text"] if reason == "done" else result["detail"]
    seen = proof_line(result)
    return Notification(
        "done" if reason == "done" else "stopped",
        reason,
        _title(root, " · ".join(filter(None, [reason, seen.words]))),
        _lines(words, " · ".join(fact for fact in facts if fact)),
        str(root),
        result["session"] or "",
        _PROOFS[seen.mark],
    )


def of_card(card: Mapping[str, Any], root: Path) -> Notification:
    """Announce a card without its body, which may be a diff or a command with a password in it."""
    return Notification(
        "ask", card["kind"], _title(root, "needs an answer"), _lines(card["title"]), str(root)
    )


def _title(root: Path, state: str) -> str:
    return _lines(f"Ocean Code in {root.name}: {state}")


def _lines(*texts: str) -> str:
    lines = (" ".join(printable(text[: 10 * _LONGEST_LINE]).split()) for text in texts)
    return "\n".join(
        line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 1]}…"
        for line in lines
        if line
    )
