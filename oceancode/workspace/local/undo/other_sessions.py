"""Removes from a run's steps what other sessions did while one of its commands was running."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from oceancode.workspace.local.git import GitError
from oceancode.workspace.local.snapshots.applying import Change
from oceancode.workspace.local.undo.journal import (
    Changes,
    Receipt,
    Step,
    UndoJournal,
    began,
    overall,
)


def own_steps(run: UndoJournal) -> list[Step]:
    """Return the run's steps without the changes of other runs.

    A change that two overlapping steps both saw belongs to the shorter step.
    """
    others = sorted(_steps_of_others(run), key=lambda step: step.ended)
    return [own for step in run.steps for own in _without(step, others)] if others else run.steps


def has_company(run: UndoJournal) -> bool:
    """Whether another run, an undo or a redo has written anything since this run began."""
    return any(_files_of_others(run))


def _files_of_others(run: UndoJournal) -> Iterator[Path]:
    own, since = f"{run.id}.", began(run.id) - 1
    for entry in list(os.scandir(run.file.parent)):
        with suppress(OSError):
            if not entry.name.startswith(own) and entry.stat().st_mtime >= since:
                yield Path(entry)


def _steps_of_others(run: UndoJournal) -> Iterator[Step]:
    for file in _files_of_others(run):
        with suppress(OSError, GitError):
            if file.suffix in (".undone", ".redone"):
                receipt = Receipt.load(file)
                yield Step(receipt.time, receipt.time, receipt.changes, exact=True)
            elif file.suffix == run.file.suffix:
                yield from UndoJournal.load(file).steps


def _without(step: Step, others: Sequence[Step]) -> Iterator[Step]:
    theirs = overall(
        other.changes
        for other in others
        if other.began <= step.ended
        and step.began <= other.ended
        and other.ended - other.began < step.ended - step.began
    )
    before: Changes = {}
    after: Changes = {}
    for path, change in step.changes.items():
        if path in theirs:
            before[path] = Change(change.old, theirs[path].old)
            after[path] = Change(theirs[path].new, change.new)
        else:
            before[path] = change
    for part in (before, after):
        if changes := {path: change for path, change in part.items() if change.old != change.new}:
            yield replace(step, changes=changes)
