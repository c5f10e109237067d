"""Prints a headless run's progress as plain lines. On a terminal, `live` adds colour and motion."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from oceancode.model.resets import LONGEST_RATE_LIMIT
from oceancode.proof.wording import proof_line
from oceancode.protocol.events import LEAD, CallEnded, Checked, Result
from oceancode.protocol.live import RUN_STOPPED, Event
from oceancode.text import count, format_duration, headline, printable

_ROW_MARKS = {"done": "✓", "active": "▸", "blocked": "!", "dropped": "–", "open": "○"}
_MOST_GAPS = 3


class Progress:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._tenths: tuple[str, int] | None = None

    def show(self, event: Event) -> None:
        agent = event.get("agent", LEAD)
        for mark, text, style in self._lines(event):
            self.line(mark if agent == LEAD else f"  {agent} {mark}", text, style)

    def summarise(self, ending: Result, flags: Sequence[str] = ()) -> None:
        """`flags` are those that a run which goes on from this one needs again."""
        seen = proof_line(ending)
        facts = [seen.words, count(ending["steps"], "step"), format_duration(ending["seconds"])]
        if ending["cost"]:
            facts.append(f"${ending['cost']:.2f}" if ending["cost"] >= 0.01 else "under $0.01")
        if files := ending["files"]:
            facts.append(
                f"changed {', '.join(files) if len(files) < 4 else count(len(files), 'file')}"
            )
        if ending["reason"] == "done":
            self.line(seen.mark, " · ".join(["done", *facts]), seen.colour)
            return
        failed = ending["reason"] in ("failed", "refused", "cannot-run")
        detail = ending["detail"]
        if detail in ending["text"]:  # A workflow's answer already has the rest.
            detail = detail.partition("\n")[0].removesuffix(":")
        self.line(
            "✗" if failed else "■",
            f"{ending['reason']}: {detail}",
            "red" if failed else "yellow",
        )
        if ending["session"] and ending["steps"]:
            again = shlex.join(["oceancode", "-p", *flags, "--resume", ending["session"]])
            facts += [f"go on with: {again}"] * ending.get("resumable", True)
            self.line(" ", " · ".join(facts), "dim")

    def line(self, mark: str, text: str, style: str) -> None:
        with suppress(OSError):  # The run must go on even if its terminal is gone.
            print(mark, printable(text), file=self._stream, flush=True)

    def close(self) -> None:
        """Ends the display when the run is over. Plain lines leave nothing to clean up."""

    def _lines(self, event: Event) -> list[tuple[str, str, str]]:  # noqa: C901
        match event["type"]:
            case "routed" if event["badge"]:
                return [("≈", f"{event['badge']} · {event['model']}", "cyan")]
            case "response" if any(part["kind"] == "call" for part in event["parts"]):
                said = [part["text"].strip() for part in event["parts"] if part["kind"] == "text"]
                return [("›", headline(text, 300), "") for text in said if text]
            case "tool_result" if event["is_error"]:
                cause = headline(event["text"], 160)
                return [("✗", f"{_call(event)} — {cause}", "yellow")]
            case "tool_result":
                return [("·", _call(event), "dim")]
            case "plan":
                return [
                    (_ROW_MARKS.get(r["status"], "?"), headline(r["text"]), "cyan")
                    for r in event["rows"]
                ]
            case "agent_started":
                return [("↳", _named(event["name"], event["title"]), "cyan")]
            case "agent_ended":
                return [("↲", event["state"], "cyan")]
            case "check":
                return _check_lines(event)
            case "workflow_started" if not event["mode"]:
                return [("≈", f"workflow: {headline(event['task'])}", "cyan")]
            case "workflow_step" if "line" in event:
                return [("▸", event["line"], "cyan")]
            case "turn_ended" if event["state"] in ("waiting", "continuing"):
                return [("…", event["line"], "dim")]
            case "retrying" if event["seconds"] > LONGEST_RATE_LIMIT:  # The pause has its own line.
                return []
            case "retrying" | "paused":
                return [("↻", event["line"], "yellow")]
            case "silent":
                return [("…", event["line"], "yellow")]
            case "cut":
                return [("~", "older history was cut at the tideline", "dim")]
            case "warning":
                return [("warning:", event["text"], "yellow")]
            case "notice" if event["text"] != RUN_STOPPED:
                return [("›", event["text"], "")]
            case "message" if "attached" in event:
                return [("·", f"attached {headline(event['attached'], 200)}", "dim")]
            case "forked" if Path(event["parent"]).name == event["id"]:
                return [("~", "moved from a worktree", "dim")]
            case "forked":
                return [("~", f"forked from session {Path(event['parent']).name}", "dim")]
            case "page":
                body = event["markdown"].strip("\n").splitlines()
                return [("›", headline(event["title"], 200), ""), *((" ", e, "") for e in body)]
            case "progress":
                return self._by_tenths(event["label"], event["done"], event["total"])
        return []

    def _by_tenths(self, label: str, done: int, total: int) -> list[tuple[str, str, str]]:
        before, self._tenths = self._tenths, (label, total and 10 * done // total)
        share = f" {self._tenths[1] * 10} %" if total else ""
        return [("↓", label + share, "dim")] if before != self._tenths else []


def _call(ended: CallEnded) -> str:
    return f"{ended['name']} {headline(ended['title'], 120)}".rstrip()


def _named(name: str, title: str) -> str:
    """Puts the agent's name before a title. A workflow's titles already begin with it."""
    return title if title.startswith((f"{name}:", f"{name} ")) else f"{name}: {title}"


def _check_lines(check: Checked) -> list[tuple[str, str, str]]:
    words = [
        f"{check['name']} {'passed' if check['passed'] else 'failed'}",
        f"branch {check['branch']}" if "branch" in check and "attempt" not in check else "",
        headline(check.get("summary", "")),
    ]
    gaps = [] if check["passed"] else [headline(gap, 160) for gap in check["gaps"]]
    if (more := len(gaps) - _MOST_GAPS) > 1:
        gaps[_MOST_GAPS:] = [f"and {more} more"]
    return [
        ("◇", " · ".join(filter(None, words)), "green" if check["passed"] else "yellow"),
        *(("  -", gap, "dim") for gap in gaps),
    ]
