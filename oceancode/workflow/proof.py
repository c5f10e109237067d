"""Checks vouch for the files as they were. A resume on other files must check again."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from oceancode.workflow.stage import Stage
from oceancode.workspace.local.git import GitError

_UNDER_WAY = "checking"


async def note_under_way(stage: Stage, keys: Sequence[str]) -> None:
    """The last of these checks in a row is about to run, and the others have passed."""
    if not stage.journal.get(keys[-1]):
        stage.journal.note(_UNDER_WAY, keys=list(keys), tree=await _files_now(stage))


async def drop_if_stale(stage: Stage) -> None:
    """Forget a row of checks that was cut short, if the files have changed since."""
    journal = stage.journal
    if not (row := journal.get(_UNDER_WAY)) or journal.get(row["keys"][-1]):
        return
    if row["tree"] is None or row["tree"] != await _files_now(stage):
        for key in row["keys"]:
            journal.forget(key)
        journal.note(_UNDER_WAY, "The files have changed since the stop, so the checks start again")


async def _files_now(stage: Stage) -> str | None:
    with suppress(GitError):
        return await stage.engine.snapshots(stage.caller.place).take()
    return None
