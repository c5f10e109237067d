"""Turns the undo history of version 0.1 into journals.

Version 0.1 kept a file of JSON lines for each run in `snapshots/runs`. Each file names two git
trees: the project before the run and after it. The files name no session, so each is matched to one
by its time.
"""

import json
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

from oceancode.workspace.local.git import GitError, GitFailed
from oceancode.workspace.local.locks import try_lock
from oceancode.workspace.local.snapshots import Baseline, Snapshots
from oceancode.workspace.local.snapshots.applying import Change, Version
from oceancode.workspace.local.snapshots.store import (
    EMPTY_TREE,
    FileEntry,
    SnapshotStore,
    folders_above,
)
from oceancode.workspace.local.snapshots.write_back import with_permissions
from oceancode.workspace.local.undo.content_store import ContentStore
from oceancode.workspace.local.undo.identity import moved_in, project_marks
from oceancode.workspace.local.undo.journal import UndoJournal, began

_SLACK_SECONDS = 2


async def migrate(contents: ContentStore, data: Path) -> None:
    snapshots, folder = Snapshots(contents.root), data / "snapshots/runs"
    runs = sorted(each for log in data.glob("sessions/*/log.jsonl") for each in _runs_in(log))
    for file in sorted(folder.glob("*.jsonl")):
        if not (unused := try_lock(file)):
            continue  # Version 0.1 is still writing this file.
        with unused:
            receipt, skipped = (
                file.with_suffix(".undone"),
                UndoJournal(contents.journal_file(file.stem)).receipt,
            )
            try:
                if not (receipt.exists() or skipped.exists()):
                    await _convert(file, contents, snapshots, runs)
            except GitFailed:  # The old store may yet be repaired, so keep the file.
                continue
            file.unlink()
            receipt.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def _lines(file: Path) -> list[dict[str, Any]]:
    lines = []
    for line in file.read_bytes().splitlines():
        with suppress(ValueError):
            lines.append(json.loads(line))
    return [line for line in lines if isinstance(line, dict)]


def _runs_in(log: Path) -> list[tuple[float, float, str, str]]:
    """Return the start, the end, the session's id and the prompt of each run in a session's log."""
    runs: list[tuple[float, float, str, str]] = []
    for event in _lines(log):
        if event.get("type") == "run_started":
            runs.append((event.get("t", 0), float("inf"), log.parent.name, event.get("prompt", "")))
        elif runs and event.get("type") == "result" and event.get("detail") != "the engine quit":
            runs[-1] = (runs[-1][0], event.get("t", 0), *runs[-1][2:])
    return runs


async def _convert(
    file: Path,
    contents: ContentStore,
    snapshots: Snapshots,
    runs: list[tuple[float, float, str, str]],
) -> None:
    when = began(file.stem)
    during = (run[2:] for run in reversed(runs) if run[0] - 0.001 <= when <= run[1] + 0.001)
    session, prompt = next(during, ("", ""))
    journal = UndoJournal(contents.folder / "scratch" / file.name)
    journal.file.unlink(missing_ok=True)
    journal.append("began", {"session": session, "prompt": prompt}, when)
    try:
        await _record_changes(journal, file, contents, snapshots)
    except (GitError, LookupError, TypeError, ValueError) as error:
        journal.append("failed", str(error), when)
        if isinstance(error, GitFailed):
            raise
    finally:
        if journal.ended or journal.failure:
            journal.file.replace(contents.journal_file(file.stem))


async def _record_changes(
    journal: UndoJournal, file: Path, contents: ContentStore, snapshots: Snapshots
) -> None:
    lines, store, when = _lines(file), snapshots.store, began(file.stem)
    if not lines and file.stat().st_size:
        raise GitError(f"its record, {file}, is damaged")
    if failures := [line["value"] for line in lines if line["kind"] == "failed"]:
        raise GitError(failures[0])
    if lines and lines[-1]["kind"] == "ended":
        before, after, disputed = lines[-1]["value"]
        edits = await store.edits(before, after)
    else:
        before, after = await _trees_of_dead_run(lines, snapshots)
        edits = await store.edits(before, after)
        death = file.stat().st_mtime + _SLACK_SECONDS
        disputed = [p for p, now in store.statuses(edits).items() if now and now.st_ctime > death]
    with_old_objects = SnapshotStore(contents.root, contents.folder, alternates=[store.objects])
    await with_old_objects.copy_from_alternates(
        entry.blob for edit in edits.values() for entry in edit if entry
    )
    changes = {
        path: Change(*(entry and with_permissions(entry, None) for entry in edit))
        for path, edit in edits.items()
    }
    journal.append(
        "disputed", {path: changes.pop(path) for path in disputed if path in changes}, when
    )
    # Version 0.1 did not store ignored files, so one that the run renamed has no other copy.
    journal.remark("moved in", foreign := moved_in(contents.root, changes, when))
    changes = {path: change for path, change in changes.items() if path not in foreign}
    # In version 0.1, undo removed each folder that it emptied.
    made = folders_above(path for path, change in changes.items() if not change.old)
    for folder in made - folders_above(path for path, change in changes.items() if change.old):
        was = changes[folder].old if folder in changes else None
        changes[folder] = Change(was, Version(stat.S_IFDIR | 0o755))
    journal.append("edited", {"paths": [], "changes": changes}, when)
    journal.append("ended", {"project": project_marks(contents.root), "ignored": []}, when)


async def _trees_of_dead_run(lines: list[dict[str, Any]], snapshots: Snapshots) -> tuple[str, str]:
    """Return the trees before and after a run that died together with its finisher."""
    before = after = EMPTY_TREE
    earlier: dict[str, FileEntry | None] = {}
    edited = set()
    for line in lines:
        match line:
            case {"kind": "baseline", "value": [before, unseen]}:
                after = await snapshots.since(Baseline(before, frozenset(unseen)))
            case {"kind": "earlier", "value": [path, entry]}:
                earlier[path] = FileEntry(*entry) if entry else None
            case {"kind": "edited", "value": path}:
                edited.add(path)
    now = await snapshots.capture({*edited, *earlier})
    store = snapshots.store
    return await store.overlay(before, earlier), await store.overlay(after, earlier | now)
