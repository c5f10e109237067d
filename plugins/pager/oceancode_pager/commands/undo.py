"""`/undo` and `/redo` show what they will do, and ask before they do it."""

from __future__ import annotations

from typing import Literal

from oceancode import CannotRun, UndoOutcome
from oceancode_pager.commands import Context
from oceancode_pager.drawing import figures

_MAX_LISTED = 2000


async def undo(ctx: Context) -> None:
    given = flag(ctx.arguments, "undo", "force", "skip")
    if given == "skip":
        await ctx.session.client.query("skip_run")
        ctx.app.notify("Left the last run as it is; /undo now takes back the one before it")
    elif files := await _confirm_and_run(ctx, "undo", "Take back", force=given == "force"):
        ctx.app.notify(
            f"Took back the last run's changes to {files}; /redo brings them back", timeout=10
        )


async def redo(ctx: Context) -> None:
    force = flag(ctx.arguments, "redo", "force") == "force"
    if files := await _confirm_and_run(ctx, "redo", "Bring back", force=force):
        ctx.app.notify(f"Brought back the changes to {files}", timeout=10)


def flag(arguments: str, command: str, *known: str) -> str:
    if (given := arguments.lower().lstrip("-")) and given not in known:
        raise CannotRun(f"/{command} takes only {' or '.join(f'--{each}' for each in known)}")
    return given


async def _confirm_and_run(
    ctx: Context, command: Literal["undo", "redo"], verb: str, *, force: bool
) -> str:
    """Ask, then undo or redo. Return a phrase for the changed files, or "" if the user says no."""
    client = ctx.session.client
    preview = await client.query(
        "preview_undo" if command == "undo" else "preview_redo", force=force
    )
    run = f'"{preview["prompt"]}"' if preview["prompt"] else "the last run"
    title = f"{verb} the changes of {run} to {figures.count(len(preview['files']), 'file')}?"
    options = f"Yes, {command} it", "No, leave the files as they are"
    if await ctx.main.confirm(command, title, *options, body=listing(preview)) != 0:
        return ""
    return named(await client.query(command, force=force, shown=preview))


def named(files: list[str]) -> str:
    return ", ".join(files) if 0 < len(files) < 4 else figures.count(len(files), "file")


def listing(preview: UndoOutcome) -> str:
    rows = [f"{action:<8}{path}" for path, action in preview["files"].items()]
    if more := len(rows[_MAX_LISTED:]):
        rows[_MAX_LISTED:] = [f"and {more:,} more"]
    return "\n\n".join(filter(None, [*preview["notes"], "\n".join(rows)]))
