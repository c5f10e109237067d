"""The pager's own slash commands, and what becomes of a submitted prompt."""

from __future__ import annotations

import asyncio
import re
import sys
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oceancode import CannotRun, Client
from oceancode_pager import pages, pickers, setup, terminal, undoing
from oceancode_pager.draft import is_shell
from oceancode_pager.transcript.entries import LEAD

if TYPE_CHECKING:
    from oceancode_pager.app import PagerApp
    from oceancode_pager.widgets.prompt import Prompt

Run = Callable[["PagerApp", str], Coroutine[Any, Any, object]]
_SLASH = re.compile(r"/([\w:.-]+)(?:\s+(.*))?", re.S)
_ALIASES = {
    "exit": "quit",
    "clear": "new",
    "sessions": "resume",
    "config": "settings",
    "models": "model",
}
_INIT = (
    "Write or improve this project's AGENTS.md: how to build, test and lint it, its layout, and "
    "the conventions that a newcomer would get wrong. Check each command. Stay under 60 lines."
)


@dataclass
class BuiltIn:
    run: Run
    summary: str
    usage: str = ""
    key: str = ""


def catalogue(client: Client) -> dict[str, tuple[str, str]]:
    """The usage and summary of every command. A plugin cannot take a name of the pager's."""
    own = {name: (each.usage, each.summary) for name, each in BUILT_IN.items()}
    return own | {n: (c.usage, c.summary) for n, c in client.commands.items() if n not in own}


async def submit(app: PagerApp, sent: Prompt.Submitted) -> None:
    """Whatever is refused goes back into the draft."""
    client, prompt = app.session.client, app.main.prompt
    await client.query("keep_prompt", text=sent.text)
    slash = _SLASH.fullmatch(sent.text)
    name = slash[1].lower() if slash else ""
    if name in _ALIASES and name not in client.commands:
        name = _ALIASES[name]
    try:
        if is_shell(sent.draft):
            client.send({"type": "shell", "command": sent.text[1:]})
        elif slash and name in BUILT_IN:
            await BUILT_IN[name].run(app, (slash[2] or "").strip())
        elif name and name not in client.commands:
            guess = get_close_matches(name[:50], catalogue(client), 1)
            raise CannotRun(
                f"There is no /{name}; " + (f"try /{guess[0]}" if guess else "see /help")
            )
        elif not name and app.main.watched != LEAD:
            if sent.images:
                raise CannotRun("Only the lead takes images; Esc goes back to it")
            client.send({"type": "tell", "agent": app.main.watched, "text": sent.text})
        else:
            await client.submit(sent.text, sent.images)
    except CannotRun:
        if not prompt.text and (name not in BUILT_IN or (slash and slash[2])):
            prompt.replace_draft(sent.draft)
        raise
    if not prompt.text:
        prompt.forget_attachments()


async def trust(app: PagerApp, _: str) -> None:
    client = app.session.client
    if not (withheld := await client.query("withheld")):
        raise CannotRun("Nothing in this project waits for trust")
    title = "This project's files loosen your settings or reach out. Trust them?"
    options = "Trust this, until it changes", "Not now: go on without it"
    if await app.main.confirm("trust", title, *options, body="\n".join(withheld)) == 0:
        await client.query("trust")
        changed = "The files changed meanwhile, so they are not trusted; /trust shows them again"
        app.notify("Trusted" if client.project.trusted else changed)


async def review_plan(app: PagerApp) -> None:
    from oceancode_pager.screens.plan import PlanViewer

    if path := app.session.activity.proposed_plan:
        await app.push_screen_wait(PlanViewer(Path(path)))


async def _settings(app: PagerApp, _: str) -> None:
    from oceancode_pager.screens.settings import Settings

    await app.push_screen_wait(Settings())


async def _agent(name: str, app: PagerApp, task: str) -> None:
    client = app.session.client
    if name == "plan" and not task and app.session.activity.proposed_plan:
        await review_plan(app)
        return
    client.send({"type": "choose", "choices": {"agent": name}})
    if task:
        images = app.main.prompt.attachments.images(task)
        client.send({"type": "prompt", "text": task, "images": images})


async def _may_leave(app: PagerApp, verb: str) -> bool:
    if not app.session.busy:
        return True
    while app.screen is not app.main:
        await app.pop_screen()
    title = f"Work is still running. {verb} anyway?"
    body = "It stops here. The session is kept, and can be resumed."
    return (
        await app.main.confirm("leave", title, f"{verb} and stop it", "Keep working", body=body)
        == 0
    )


async def _quit(app: PagerApp, _: str) -> None:
    if await _may_leave(app, "Quit"):
        app.exit()


async def _new(app: PagerApp, _: str) -> None:
    if await _may_leave(app, "Leave"):
        kept = (await app.session.client.query("overview"))["choices"]
        await app.reopen(None, **{key: kept[key] for key in ("model", "effort") if key in kept})


async def _resume(app: PagerApp, name: str) -> None:
    chosen = name or await pickers.session(app)
    if chosen and chosen != app.session.client.session_id and await _may_leave(app, "Leave"):
        await app.reopen(chosen)


async def _continue(app: PagerApp, _: str) -> None:
    app.session.client.send({"type": "resume"})


async def _compact(app: PagerApp, _: str) -> None:
    app.session.client.send({"type": "cut"})
    app.notify("Older history will be folded before the next request")


async def _init(app: PagerApp, _: str) -> None:
    app.session.client.send({"type": "prompt", "text": _INIT})


async def _copy(app: PagerApp, _: str) -> None:
    for event in app.session.client.history(sys.maxsize):
        if event["type"] != "response" or event["agent"] != app.main.watched:
            continue
        if said := "\n\n".join(p["text"] for p in event["parts"] if p["kind"] == "text"):
            app.copy_to_clipboard(said)
            return
    raise CannotRun("There is no answer to copy yet")


async def _paste(app: PagerApp, _: str) -> None:
    prompt = app.main.prompt
    path = prompt.attachments.scratch_file(".png")
    if not await asyncio.to_thread(terminal.clipboard_image, path):
        raise CannotRun("The clipboard holds no image")
    prompt.type_in(prompt.attachments.image(path))


async def _editor(app: PagerApp, _: str) -> None:
    prompt = app.main.prompt
    path = prompt.attachments.scratch_file(".md")
    path.write_text(prompt.whole_text, encoding="utf-8", errors="replace")
    await terminal.edit(app, path)
    text = path.read_text(encoding="utf-8-sig", errors="replace").rstrip()
    prompt.replace_draft(prompt.attachments.shortened(text))


async def _help(app: PagerApp, _: str) -> None:
    keys = {name: each.key for name, each in BUILT_IN.items()}
    await pages.help(app, catalogue(app.session.client), keys)


async def _diagram(app: PagerApp, _: str) -> None:
    if not app.session.activity.pictures:
        raise CannotRun("No workflow is running; /mode shows each mode's diagram")
    app.main.diagram.toggle()


async def _dock(app: PagerApp, _: str) -> None:
    app.main.dock.toggle()


async def _unfold(app: PagerApp, _: str) -> None:
    app.main.transcript.toggle_all()


BUILT_IN = {
    "help": BuiltIn(_help, "Keys and commands", key="f1"),
    "mode": BuiltIn(pickers.mode, "Choose how the work is organised", "[id|default]", "f4"),
    "model": BuiltIn(pickers.model, "Choose this session's model", "[name|default]", "f3"),
    "effort": BuiltIn(pickers.effort, "Choose how hard the model thinks", "[level]"),
    "plan": BuiltIn(partial(_agent, "plan"), "Plan first, or review the waiting plan", "[task]"),
    "build": BuiltIn(partial(_agent, "build"), "Change to the agent that may write", "[task]"),
    "ask": BuiltIn(partial(_agent, "ask"), "Change to the read-only agent", "[question]"),
    "diff": BuiltIn(pages.diff, "Show what the last run changed"),
    "undo": BuiltIn(undoing.undo, "Take back the last run's changes"),
    "redo": BuiltIn(undoing.redo, "Bring back what the last undo took back"),
    "cost": BuiltIn(pages.cost, "Show tokens and spending, by source"),
    "continue": BuiltIn(_continue, "Go on with a run that was stopped"),
    "new": BuiltIn(_new, "Start a new session"),
    "resume": BuiltIn(_resume, "Change to an earlier session", "[id]"),
    "agents": BuiltIn(pickers.agent, "Open any sub-agent's work", key="f5"),
    "diagram": BuiltIn(_diagram, "Show or hide the running workflow's diagram", key="f6"),
    "todos": BuiltIn(pages.todos, "Show every row of the plan", key="ctrl+t"),
    "dock": BuiltIn(_dock, "Hide or show the dock's rows", key="ctrl+g"),
    "unfold": BuiltIn(_unfold, "Fold all output and thinking open, or shut", key="ctrl+o"),
    "compact": BuiltIn(_compact, "Fold older history out of the model's context"),
    "copy": BuiltIn(_copy, "Copy the last answer, as Markdown"),
    "paste": BuiltIn(_paste, "Attach the clipboard's image", key="ctrl+v"),
    "editor": BuiltIn(_editor, "Write the prompt in your editor", key="ctrl+x"),
    "history": BuiltIn(pickers.earlier_prompt, "Search your earlier prompts", key="ctrl+r"),
    "init": BuiltIn(_init, "Have an AGENTS.md written for this project"),
    "settings": BuiltIn(_settings, "Change limits, bounds and other settings", key="f2"),
    "setup": BuiltIn(setup.guide, "Set up a provider of models"),
    "trust": BuiltIn(trust, "Review what in this project waits for trust"),
    "quit": BuiltIn(_quit, "Leave; the session is kept"),
}
