"""Deletes sessions with their undo history, but for what a fork of theirs still needs."""

from __future__ import annotations

import shutil
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path

from oceancode.errors import CannotRun
from oceancode.session.holder import lock
from oceancode.session.store import SessionStore
from oceancode.workspace.local.git import GitError, disk_errors
from oceancode.workspace.local.undo.history import UndoHistory

_AT_ONCE = 100
"""Each session's lock takes a descriptor, of which a process may have as few as 256."""


async def delete_sessions(root: Path, folders: Collection[Path]) -> None:
    """Raise `CannotRun` at the first one that is open."""
    states, waiting = dict(SessionStore(root).states()), list(folders)
    while going := waiting[:_AT_ONCE]:
        del waiting[:_AT_ONCE]
        gone = [state for folder in going if (state := states.pop(folder, None))]
        runs = {run for state in gone for run in state.recordings}
        needed_runs = {run for state in states.values() for run in state.recordings}
        ancestors = {Path(each) for state in states.values() for each in state.ancestors}
        with ExitStack() as locks:
            for folder in going:
                locks.enter_context(lock(folder))
            await _forget(root, {folder.name for folder in going}, runs, needed_runs)
            for folder in going:
                _remove(folder, keep_output=folder in ancestors)
        for folder in {Path(each) for state in gone for each in state.ancestors} - ancestors:
            # A log can be edited by hand, so only a neighbour is taken for a session's remains.
            if folder.parent == going[0].parent and not (folder / "log.jsonl").exists():
                shutil.rmtree(folder / "output", ignore_errors=True)
                _remove_if_empty(folder)


async def _forget(root: Path, sessions: set[str], runs: set[str], needed: set[str]) -> None:
    try:
        with disk_errors():
            await UndoHistory(root).forget(
                lambda run: (run.session in sessions or run.id in runs) and run.id not in needed
            )
    except GitError as error:
        raise CannotRun(f"Session {min(sessions)} was not deleted: {error}.") from None


def _remove(folder: Path, *, keep_output: bool) -> None:
    """A fork's history names the files in which its ancestors saved long output."""
    (folder / "log.jsonl").unlink()
    for entry in folder.iterdir():
        if not (keep_output and entry.name == "output"):
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    _remove_if_empty(folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
