"""`/rewind` and `/fork` move between the branches of a session. Neither erases anything."""

from __future__ import annotations

from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import Literal

from oceancode import Branch, CannotRun, EarlierPrompt, UndoOutcome
from oceancode_pager.commands import Context, leaving, undo
from oceancode_pager.drawing import figures
from oceancode_pager.queued import WholePrompt

Part = Literal["both", "conversation", "files"]
_STAY = "Stay here"


async def rewind(ctx: Context) -> None:
    from oceancode_pager.screens.timeline import TimelinePicker

    force = undo.flag(ctx.arguments, "rewind", "force") == "force"
    timeline = await ctx.session.client.query("timeline")
    if not (timeline["prompts"] or timeline["branches"]):
        raise CannotRun("This session has no earlier prompt to go back to")
    chosen = await ctx.app.push_screen_wait(TimelinePicker(timeline, ctx.session.now()))
    if not chosen:
        return
    async with ctx.session.changing:
        # While a run is under way, no preview of the files would hold.
        if ctx.session.may_be_running and not await leaving.stop_work(ctx, "Rewind"):
            return
        if "session" in chosen:
            await _to_branch(ctx, chosen, force)
        else:
            await _to_prompt(ctx, chosen, force)


async def fork(ctx: Context) -> None:
    session = ctx.session
    async with session.changing:
        await session.until_stopped()
        if session.client.running:
            raise CannotRun("A run is under way; wait for it, or interrupt it with Esc, then /fork")
        if (fate := await leaving.settle_first(ctx, "Fork")) == "stay":
            return
        left = session.client.session_id
        with _opening(name := await session.client.query("fork"), []):
            await leaving.open_fork(ctx, name, fate)
        if ctx.arguments:
            session.client.send({"type": "rename", "title": ctx.arguments})
    ctx.app.notify(
        f"You are in a fork, which works on the same files.\n/rewind or /resume {left} goes back.",
        timeout=15,
    )


async def _to_prompt(ctx: Context, earlier: EarlierPrompt, force: bool) -> None:
    client, at = ctx.session.client, earlier["at"]
    title = f'Go back to before "{earlier["prompt"]}"?'
    preview = await _or_refusal(client.query("preview_rewind", at=at, force=force))
    while part := await _choose(ctx, title, preview, offers_files_alone=True):
        if (fate := await _settle(ctx, part)) == "stay":
            return
        ctx.app.notify("Rewinding…")
        shown = None if part == "conversation" or isinstance(preview, CannotRun) else preview
        try:
            rewound = await client.query(
                "rewind",
                at=at,
                conversation=part != "files",
                files=part != "conversation",
                force=force,
                shown=shown,
            )
        except CannotRun as error:
            if part == "conversation":
                raise
            ctx.app.clear_notifications()
            preview = error
            continue
        # The prompt comes first, so that it is there even if the fork cannot be opened.
        ctx.main.prompt.bring_back(WholePrompt(rewound["text"], rewound["images"], rewound["mode"]))
        if rewound["session"]:
            with _opening(rewound["session"], rewound["files"]):
                await leaving.open_fork(ctx, rewound["session"], fate)
        else:
            ctx.app.clear_notifications()
        ctx.app.notify(_outcome(part, rewound["files"]), timeout=15)
        return


async def _to_branch(ctx: Context, branch: Branch, force: bool) -> None:
    client, name = ctx.session.client, branch["session"]
    ending = f' that ends with "{branch["prompts"][-1]}"' if branch["prompts"] else ""
    preview = await _or_refusal(client.query("preview_branch", session=name, force=force))
    while part := await _choose(ctx, f"Go to the branch{ending}?", preview):
        if (fate := await _settle(ctx, part)) == "stay":
            return
        files = []
        if part == "both" and not isinstance(preview, CannotRun):
            try:
                files = await client.query("go_to_branch", session=name, force=force, shown=preview)
            except CannotRun as error:
                preview = error
                continue
        with _opening(name, files):
            await leaving.open_session(ctx, name, fate)
        changed = f"with its {undo.named(files)}" if files else "and no file was changed"
        ctx.app.notify(f"You are on that branch, {changed}.\n/rewind leads back.", timeout=15)
        return


@contextmanager
def _opening(session: str, files: list[str]) -> Iterator[None]:
    """By now the files have changed, so a failure must say so, and how to go on."""
    try:
        yield
    except CannotRun as error:
        done = f"Changed {undo.named(files)}, but the" if files else "The"
        again = f"/resume {session} tries again"
        raise CannotRun(f"{done} other session did not open; {again}.\n{error}") from None


async def _or_refusal(preview: Awaitable[UndoOutcome]) -> UndoOutcome | CannotRun:
    try:
        return await preview
    except CannotRun as error:
        return error


async def _choose(
    ctx: Context, title: str, preview: UndoOutcome | CannotRun, *, offers_files_alone: bool = False
) -> Part | None:
    """Show what would happen to the files, and ask what is to move."""
    options: dict[str, Part | None]
    if isinstance(preview, CannotRun):
        body = str(preview).replace("add --force", "use /rewind --force")
        options = {"The conversation alone; leave the files": "conversation"}
    elif preview["files"]:
        body, files = undo.listing(preview), figures.count(len(preview["files"]), "file")
        options = {f"The conversation and {files}": "both"}
        options["The conversation alone; leave the files"] = "conversation"
        if offers_files_alone:
            options[f"The {files.removeprefix('1 ')} alone; keep the conversation"] = "files"
    else:
        body = f"No file would change.\n\n{undo.listing(preview)}".strip()
        options = {"The conversation": "both"}
    options[_STAY] = None
    # A hasty Enter must not do half of what the user came for.
    preferred = len(options) - 1 if isinstance(preview, CannotRun) else 0
    choice = await ctx.main.confirm("rewind", title, *options, body=body, preferred=preferred)
    return None if choice is None else list(options.values())[choice]


async def _settle(ctx: Context, part: Part) -> leaving.Fate:
    """Work may go on in the session that is left, but only if its files stay as they are."""
    if part == "conversation":
        return await leaving.settle_first(ctx, "Rewind")
    return "idle" if await leaving.stop_work(ctx, "Rewind") else "stay"


def _outcome(part: Part, files: list[str]) -> str:
    if part == "files":
        return f"Took back the changes to {undo.named(files)}.\n/redo brings them all back."
    also = f", and the changes to {undo.named(files)}" if files else ""
    return f"Took back the conversation{also}.\n/rewind has the way forward again."
