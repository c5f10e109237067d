"""What a session's report tells, gathered from its log and from what undo keeps."""

from __future__ import annotations

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import field
from pathlib import Path

from oceancode.errors import CannotRun
from oceancode.host.undoing import session_undo
from oceancode.protocol.events import LEAD, Checked, Result, StoredEvent
from oceancode.records import record
from oceancode.session import checkpoint
from oceancode.session.log import Log
from oceancode.session.session import is_open
from oceancode.session.state import State, Totals
from oceancode.workspace.local.git import GitError
from oceancode.workspace.local.snapshots.applying import is_file
from oceancode.workspace.local.undo.actions import Undo


@record
class Episode:
    """One run."""

    prompt: str
    started: float
    ended: float
    result: Result | None = None


@record
class CheckHistory:
    last: Checked
    episode: Episode
    outcomes: list[bool]


@record
class FileChange:
    added: int = 0
    removed: int = 0
    note: str = ""


@record
class Story:
    id: str
    state: State
    episodes: list[Episode] = field(default_factory=list)
    last_words: str = ""
    """The lead's, in the last run."""
    checks: dict[str, CheckHistory] = field(default_factory=dict)
    warnings: Counter[str] = field(default_factory=Counter)
    spend: dict[tuple[str, str], Totals] = field(default_factory=dict)
    """By source and model."""
    changes: dict[str, FileChange | None] = field(default_factory=dict)
    """None where undo no longer tells."""

    def learn(self, event: StoredEvent) -> None:
        if event["type"] == "run_started" and not (event["continues"] and self.episodes):
            self.episodes.append(Episode(event["prompt"], event["t"], event["t"]))
            self.last_words = ""
        match event["type"]:
            case "warning":
                self.warnings[event["text"]] += 1
            case "spend":
                totals = self.spend.setdefault((event["source"], event["model"]), Totals())
                totals.add(event)
                totals.steps += 1
            case "response" if event["agent"] == LEAD:
                said = "".join(part["text"] for part in event["parts"] if part["kind"] == "text")
                self.last_words = said.strip() or self.last_words
            case "check":
                name = event["name"] + (f", branch {event['branch']}" if "branch" in event else "")
                earlier = self.checks.get(name)
                outcomes = [*(earlier.outcomes if earlier else ()), event["passed"]]
                self.checks[name] = CheckHistory(event, self.episodes[-1], outcomes)
            case "run_started":
                self.episodes[-1].result = None
            case "result":
                self.episodes[-1].result, self.episodes[-1].ended = event, event["t"]
        if event["type"] in ("response", "tool_result", "check") and not self.episodes[-1].result:
            self.episodes[-1].ended = event["t"]


def read_story(folder: Path, root: Path) -> Story:
    log = Log(folder)
    story = Story(folder.name, checkpoint.load(log))
    for event in log.forward():
        with suppress(LookupError, TypeError, AttributeError):  # damaged by hand or by the disk
            story.learn(event)
    if story.state.reserved and not is_open(folder):
        for spent in story.state.book_reservations():
            story.learn(spent)
    story.changes = dict.fromkeys(story.state.totals.files)
    with suppress(CannotRun, GitError):  # the names alone will do
        story.changes |= asyncio.run(_count_lines(session_undo(root, story.id, story.state)))
    return story


async def _count_lines(undo: Undo) -> dict[str, FileChange]:
    changes: dict[str, FileChange] = {}
    for diff in await undo.diffs():
        for path, lines in (await diff.lines()).items():
            old, new = diff.changes[path]
            change = changes.setdefault(path, FileChange(note="" if is_file(old) else "new"))
            if lines is None:
                change.note = "binary"
            else:
                change.added += lines[0]
                change.removed += lines[1]
            if not is_file(new):
                change.note = "deleted"
            elif change.note == "deleted":
                change.note = ""
    return changes
