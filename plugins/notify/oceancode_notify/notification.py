"""Words a notification as plain text that is short enough for a lock screen."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oceancode import Option, answer_command, format_duration, printable, proof_line
from oceancode_notify.progress import Standing
from oceancode_notify.settings import Occasion

_LONGEST_LINE = 300
_LONGEST_LABEL = 100
_MOST_OPTIONS = 10
_MOST_ACTIVE = 3
_WIDER_ANSWERS = {
    "allow_session": "Yes, for this session",
    "allow_always": "Yes, always in this project",
}
"""The labels of these answers go on to quote what they allow, which can be the whole command."""
_PROOFS = {"✓": "passed", "!": "failed", "○": "none"}


@dataclass
class Notification:
    event: Occasion
    reason: str
    """Why the run ended, the kind of the card, or `running`, `paused` or `silent`."""
    title: str
    body: str
    project: str
    session: str = ""
    proof: str = ""
    """For a result: `passed`, `failed` or `none`, as the closing line's mark says."""
    card: str = ""
    """The id of the card that is waiting."""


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


def of_card(card: Mapping[str, Any], root: Path, session: str) -> Notification:
    """Announce a card without its body, which may be a diff or a command with a password in it."""
    options, lines = card["options"], [card["title"]]
    lines += [
        f"{number}. {_label(option)}" for number, option in enumerate(options[:_MOST_OPTIONS], 1)
    ]
    if options[_MOST_OPTIONS:]:
        lines.append(f"and {len(options) - _MOST_OPTIONS} more")
    has_details = any(each.get("detail") or each.get("diff") for each in options)
    if card["body"] or card["format"] == "diff" or has_details or options[_MOST_OPTIONS:]:
        lines.append(f"See it first: oceancode sessions report {session}")
    if options:
        lines.append(f"Answer: {answer_command(session, card['id'])}")
    if card["free_text"]:
        in_words = answer_command(session, card["id"], "--text 'WORDS'")
        lines.append(f"{'Or in words' if options else 'Answer'}: {in_words}")
    title = _title(root, "needs an answer")
    return Notification(
        "ask", card["kind"], title, _lines(*lines), str(root), session, card=card["id"]
    )


def of_pause(pause: Mapping[str, Any], root: Path, session: str) -> Notification:
    title = _title(root, f"paused until {_local_time(pause['until'])}")
    wait = format_duration(max(0, pause["until"] - pause["t"]))
    body = _lines(pause["line"], f"The run goes on by itself after {wait}.")
    return Notification("progress", "paused", title, body, str(root), session)


def of_silence(silence: Mapping[str, Any], root: Path, session: str) -> Notification:
    """Leave out the event's own line, which quotes the job's command."""
    body = _lines(
        f"The run has long waited for job {silence['id']}, which is silent or does not end.",
        f"Its agent has been told. To look: oceancode sessions show {session}",
    )
    title = _title(root, "a job may be stuck")
    return Notification("progress", "silent", title, body, str(root), session)


def of_progress(standing: Standing, now: float, root: Path, session: str) -> Notification:
    active = [row["text"] for row in standing.plan if row["status"] == "active"]
    lines = [f"Now: {_shortened(text, _LONGEST_LABEL)}" for text in active[:_MOST_ACTIVE]]
    if active[_MOST_ACTIVE:]:
        lines.append(f"and {len(active) - _MOST_ACTIVE} more")
    if cards := len(standing.cards):
        lines.append(f"{cards} {'card waits' if cards == 1 else 'cards wait'} for your answer")
    state = f"paused until {_local_time(until)}" if (until := standing.paused_until) else "running"
    title = _title(root, " · ".join([state, *standing.passes]))
    body = _lines(*lines, _totals(standing, now))
    return Notification("progress", "running", title, body, str(root), session)


def _totals(standing: Standing, now: float) -> str:
    took, spent = format_duration(max(0, now - standing.started)), ""
    if standing.max_seconds:
        took += f" of {format_duration(standing.max_seconds)}"
    if standing.cost is not None and (standing.cost or standing.max_cost):
        spent = f"${standing.cost:.2f}"
        spent += f" of ${standing.max_cost:.2f}" if standing.max_cost else ""
    steps = f"{standing.steps} {'step' if standing.steps == 1 else 'steps'}"
    rows = Counter(row["status"] for row in standing.plan)
    plan = f"plan: {rows['done']} done, {rows['open'] + rows['active']} open" if rows else ""
    plan += f", {rows['blocked']} blocked" if rows["blocked"] else ""
    return " · ".join(filter(None, [took, spent, steps, plan]))


def _label(option: Option) -> str:
    label = _shortened(_WIDER_ANSWERS.get(option.get("kind", ""), option["label"]), _LONGEST_LABEL)
    return f"{label} (you may add --text 'WORDS')" if option.get("takes_text") else label


def _local_time(moment: float) -> str:
    return time.strftime("%a %d %b %H:%M %Z", time.localtime(moment))


def _title(root: Path, state: str) -> str:
    return _lines(f"Ocean Code in {root.name}: {state}")


def _lines(*texts: str) -> str:
    return "\n".join(filter(None, (_shortened(text, _LONGEST_LINE) for text in texts)))


def _shortened(text: str, width: int) -> str:
    line = " ".join(printable(text[: 10 * width]).split())
    return line if len(line) <= width else f"{line[: width - 1]}…"
