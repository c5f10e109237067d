"""This module lists the pager's own slash commands, and routes what the user submits."""

from __future__ import annotations

import asyncio
import re
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from oceancode import CannotRun, Client, DockRow
from oceancode_pager import terminal
from oceancode_pager.commands import (
    Context,
    leaving,
    opening,
    pages,
    pickers,
    reports,
    rewind,
    sending,
    undo,
)
from oceancode_pager.draft import is_shell
from oceancode_pager.tasks import attempt
from oceancode_pager.transcript.entries import LEAD
from oceancode_pager.widgets.prompt import Prompt

_SLASH = re.compile(r"/([\w:.-]+)(?:\s+(.*))?", re.S)
_OF_A_SOURCE = re.compile(r"[a-z][a-z0-9-]*__")
"""Only the host knows whether such a command exists, since its server may still be starting."""
ALIASES = {
    "exit": "quit",
    "clear": "new",
    "sessions": "resume",
    "config": "settings",
    "models": "model",
}


@dataclass
class BuiltIn:
    run: Callable[[Context], Awaitable[object]]
    summary: str
    usage: str = ""
    key: str = ""


def catalog(client: Client) -> dict[str, tuple[str, str]]:
    """Return every command's usage and summary. A plugin cannot replace a built-in command."""
    own = {name: (each.usage, each.summary) for name, each in BUILT_IN.items()}
    return own | {n: (c.usage, c.summary) for n, c in client.commands.items() if n not in own}


async def submit(ctx: Context, sent: Prompt.Submitted) -> None:
    """Send the text to a shell, a command or an agent. If it is refused, restore the draft."""
    session, prompt = ctx.session, ctx.main.prompt
    # Waiting for the history here would let a later key overtake this text.
    session.unkept.append(sent.text)
    attempt(ctx.app, session.keep_prompts())
    async with session.changing:
        client = session.client
    slash = _SLASH.fullmatch(sent.text)
    name = slash[1].lower() if slash else ""
    if name in ALIASES and name not in client.commands:
        name = ALIASES[name]
    try:
        if is_shell(sent.draft):
            client.send({"type": "shell", "command": sent.text[1:]})
        elif slash and name in BUILT_IN:
            await BUILT_IN[name].run(replace(ctx, arguments=(slash[2] or "").strip()))
        elif name and name not in client.commands and not _OF_A_SOURCE.match(name):
            guess = get_close_matches(name[:50], catalog(client), 1)
            raise CannotRun(
                f"There is no /{name}; " + (f"try /{guess[0]}" if guess else "see /help")
            )
        elif not name and ctx.main.shown_agent != LEAD:
            if sent.images:
                raise CannotRun("Only the lead takes images; Esc goes back to it")
            client.send({"type": "tell", "agent": ctx.main.shown_agent, "text": sent.text})
        else:
            await session.submit(sent.text, sent.images)
    except CannotRun:
        if not prompt.text and (name not in BUILT_IN or (slash and slash[2])):
            prompt.replace_draft(sent.draft)
        raise
    if not prompt.text:
        prompt.forget_attachments()


def start(ctx: Context, name: str) -> None:
    """Run a built-in command in the background, as its key does."""
    # Toasts would lie over whatever the command opens.
    ctx.app.clear_notifications()
    attempt(ctx.app, BUILT_IN[name].run(ctx))


async def open_row(ctx: Context, row: DockRow) -> None:
    if row["kind"] == "agent":
        await ctx.main.open_agent(row["id"])
    elif row["kind"] == "workflow":
        start(ctx, "agents" if row["ended"] else "diagram")
    elif row["kind"] == "queued":
        ctx.main.prompt.take_back(row["id"])
    else:
        await pages.job(ctx.app, ctx.session.client, row)


async def _settings(ctx: Context) -> None:
    from oceancode_pager.screens.settings import SettingsDialog

    await ctx.app.push_screen_wait(SettingsDialog(ctx.session))


async def _change_agent(name: str, ctx: Context) -> None:
    client, task = ctx.session.client, ctx.arguments
    if name == "plan" and not task and ctx.session.activity.proposed_plan:
        await opening.review_plan(ctx)
        return
    client.send({"type": "choose", "choices": {"agent": name}})
    if task:
        await sending.task(ctx, task)


async def _continue(ctx: Context) -> None:
    await ctx.session.until_stopped()
    ctx.session.client.send({"type": "resume"})


async def _rename(ctx: Context) -> None:
    from oceancode_pager.screens.dialog import TextDialog

    title: str | None = ctx.arguments
    if not title:
        explanation = "With no title, the session is named after its first prompt."
        dialog = TextDialog("Title", explanation, ctx.session.activity.status["title"])
        title = await ctx.app.push_screen_wait(dialog)
    if title is not None:
        ctx.session.client.send({"type": "rename", "title": title})
        ctx.app.notify(f"Renamed to {title}" if title else "Named after the first prompt again")


async def _compact(ctx: Context) -> None:
    ctx.session.client.send({"type": "cut"})
    ctx.app.notify("Older history will be folded before the next request")


async def _init(ctx: Context) -> None:
    await sending.task(ctx, Path(__file__).with_name("init.md").read_text("utf-8").strip())


async def _copy(ctx: Context) -> None:
    for event in ctx.session.client.history(sys.maxsize):
        if event["type"] != "response" or event["agent"] != ctx.main.shown_agent:
            continue
        if answer := "\n\n".join(p["text"] for p in event["parts"] if p["kind"] == "text"):
            ctx.app.copy_to_clipboard(answer)
            return
    raise CannotRun("There is no answer to copy yet")


async def _paste(ctx: Context) -> None:
    prompt = ctx.main.prompt
    path = prompt.attachments.scratch_file(".png")
    if not await asyncio.to_thread(terminal.clipboard_image, path):
        raise CannotRun("The clipboard holds no image")
    prompt.type_in(prompt.attachments.image(path))


async def _editor(ctx: Context) -> None:
    if file := ctx.main.cards.file:
        await ctx.terminal.edit(file)
        ctx.main.cards.reread_file()
        return
    prompt = ctx.main.prompt
    path = prompt.attachments.scratch_file(".md")
    path.write_text(prompt.whole_text, encoding="utf-8", errors="replace")
    await ctx.terminal.edit(path)
    text = path.read_text(encoding="utf-8-sig", errors="replace").rstrip()
    prompt.replace_draft(prompt.attachments.shortened(text))


async def _help(ctx: Context) -> None:
    keys = {name: each.key for name, each in BUILT_IN.items()}
    await pages.help(ctx.app, catalog(ctx.session.client), keys)


async def _diagram(ctx: Context) -> None:
    if not ctx.session.activity.pictures:
        raise CannotRun("No workflow is running; /mode shows each mode's diagram")
    ctx.main.diagram.toggle()


async def _cards(ctx: Context) -> None:
    if not (ctx.main.cards.queue.aside or ctx.main.cards.waiting):
        raise CannotRun("No card waits for an answer")
    ctx.main.cards.bring_back()


async def _dock(ctx: Context) -> None:
    ctx.main.dock.toggle()


async def _unfold(ctx: Context) -> None:
    ctx.main.transcript.toggle_all()


BUILT_IN = {
    "help": BuiltIn(_help, "Keys and commands", key="f1"),
    "mode": BuiltIn(pickers.mode, "Choose how the work is organised", "[id] [task]", "f4"),
    "model": BuiltIn(pickers.model, "Choose this session's model", "[name|default]", "f3"),
    "effort": BuiltIn(pickers.effort, "Choose how hard the model thinks", "[level]"),
    "access": BuiltIn(pickers.access, "Choose what runs unasked", "[sandbox|ask]"),
    "plan": BuiltIn(
        partial(_change_agent, "plan"), "Plan first, or review the waiting plan", "[task]"
    ),
    "build": BuiltIn(
        partial(_change_agent, "build"), "Change to the agent that may write", "[task]"
    ),
    "ask": BuiltIn(partial(_change_agent, "ask"), "Change to the read-only agent", "[question]"),
    "diff": BuiltIn(pages.diff, "Show the changes, file by file", "[run|session|tree]"),
    "undo": BuiltIn(undo.undo, "Take back the last run's changes"),
    "redo": BuiltIn(undo.redo, "Bring back what the last undo took back"),
    "rewind": BuiltIn(rewind.rewind, "Go back to an earlier prompt, or to another branch"),
    "fork": BuiltIn(rewind.fork, "Go on in a copy of this session", "[title]"),
    "status": BuiltIn(reports.status, "Show the session, its model and its project"),
    "context": BuiltIn(reports.context, "Show what fills the model's context"),
    "cost": BuiltIn(pages.cost, "Show tokens and spending, by source"),
    "continue": BuiltIn(_continue, "Go on with a run that was stopped"),
    "new": BuiltIn(leaving.new, "Start a new session"),
    "resume": BuiltIn(leaving.resume, "Change to an earlier or a live session", "[id|words]"),
    "rename": BuiltIn(_rename, "Give this session a title", "[title]"),
    "cards": BuiltIn(_cards, "Bring back the cards that you put aside"),
    "agents": BuiltIn(pickers.agent, "Open any sub-agent's work", key="f5"),
    "diagram": BuiltIn(_diagram, "Show or hide the running workflow's diagram", key="f6"),
    "todos": BuiltIn(pages.todos, "Show every row of the plan", key="ctrl+t"),
    "page": BuiltIn(pages.last_page, "Show the last page that a command sent", key="f7"),
    "dock": BuiltIn(_dock, "Hide or show the dock's rows", key="ctrl+g"),
    "unfold": BuiltIn(_unfold, "Fold all output and thinking open, or shut", key="ctrl+o"),
    "compact": BuiltIn(_compact, "Fold older history out of the model's context"),
    "copy": BuiltIn(_copy, "Copy the last answer, as Markdown"),
    "paste": BuiltIn(_paste, "Attach the clipboard's image", key="ctrl+v"),
    "editor": BuiltIn(_editor, "Write the prompt in your editor", key="ctrl+x"),
    "history": BuiltIn(pickers.earlier_prompt, "Search your earlier prompts", key="ctrl+r"),
    "init": BuiltIn(_init, "Have an AGENTS.md written for this project"),
    "settings": BuiltIn(_settings, "Change limits, bounds and other settings", key="f2"),
    "setup": BuiltIn(opening.set_up_model, "Set up a provider of models"),
    "trust": BuiltIn(opening.trust, "Review what in this project waits for trust"),
    "detach": BuiltIn(leaving.detach, "Leave, and let the work go on"),
    "quit": BuiltIn(leaving.quit, "Leave; the session is kept"),
}
