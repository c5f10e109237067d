"""Checks vouch for the files as they were. A resume on other files must check again."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from oceancode.errors import ToolError
from oceancode.workflow.context import WorkflowContext

_UNDER_WAY = "checking"


async def note_under_way(context: WorkflowContext, keys: Sequence[str]) -> None:
    """Note that the last of these checks in a row is about to run, and the others have passed."""
    if not context.journal.get(keys[-1]):
        context.journal.note(_UNDER_WAY, keys=list(keys), tree=await _files_now(context))


async def drop_if_stale(context: WorkflowContext) -> None:
    """Forget a row of checks that was cut short, if the files have changed since."""
    journal = context.journal
    if not (row := journal.get(_UNDER_WAY)) or journal.get(row["keys"][-1]):
        return
    if row["tree"] is None or row["tree"] != await _files_now(context):
        for key in row["keys"]:
            journal.forget(key)
        journal.note(_UNDER_WAY, "The files have changed since the stop, so the checks start again")


async def _files_now(context: WorkflowContext) -> str | None:
    with suppress(ToolError):
        return await context.caller.backend.snapshot()
    return None
