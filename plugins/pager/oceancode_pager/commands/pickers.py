"""These commands choose something, by name if one is given and otherwise from a list."""

from __future__ import annotations

import asyncio
from typing import Any

from textual.app import App

from oceancode import CannotRun, Client, ModelSummary
from oceancode_pager import other_sessions
from oceancode_pager.commands import Context, sending
from oceancode_pager.drawing import figures
from oceancode_pager.session import EFFORTS, Session
from oceancode_pager.transcript.entries import agent_label
from oceancode_pager.widgets.menu import Item

_ACCESS = {
    "sandbox": "Commands run unasked, inside the sandbox",
    "ask": "A command that may write asks first",
}
_UNDER_YES = "Nothing is asked while --yes holds. To end that, quit and start without it."


async def mode(ctx: Context) -> None:
    from oceancode_pager.screens.modes import ModePicker

    if not (name := ctx.arguments):
        await ctx.app.push_screen_wait(ModePicker(ctx.session))
        return
    modes = {each["id"]: each for each in await ctx.session.client.query("modes")}
    name, *task = name.split(maxsplit=1) if name not in modes else [name]
    name = name if name in modes else name.lower()
    if task:
        if name not in modes:
            raise CannotRun(f"There is no mode {name}; /mode lists them")
        await sending.task(ctx, task[0], name)
        return
    _choose(ctx.session.client, "mode", name)
    if name in modes and modes[name]["unmet"]:
        ctx.app.notify("\n".join(modes[name]["unmet"]), severity="warning")


async def model(ctx: Context) -> None:
    if not (name := ctx.arguments):
        current = ctx.session.activity.status["model"]
        items = [
            Item([m["id"]], m["id"], _facts(m)) for m in await ctx.session.client.query("models")
        ]
        if current and all(item.value != current for item in items):
            items.insert(0, Item([current], current))
        if not items:
            raise CannotRun("No provider is set up; /setup guides you to one")
        name = await _pick(ctx.app, "Model", items, current, other="as typed: PROVIDER/ID")
    _choose(ctx.session.client, "model", name)


async def effort(ctx: Context) -> None:
    items = [Item([each], each) for each in ("default", *EFFORTS)]
    current = ctx.session.activity.status["effort"]
    _choose(
        ctx.session.client,
        "effort",
        ctx.arguments.lower() or await _pick(ctx.app, "Effort", items, current),
    )


async def access(ctx: Context) -> None:
    status, client = ctx.session.activity.status, ctx.session.client
    if not (name := ctx.arguments.lower()):
        items = [Item([level], level, meaning) for level, meaning in _ACCESS.items()]
        chosen = (await client.query("overview"))["choices"].get("access")
        current = chosen or client.project.settings.access
        name = await _pick(ctx.app, "Access", items, current, explanation=access_caveat(status))
    elif status["access"] == "yes" and name in _ACCESS:
        ctx.app.notify(_UNDER_YES, severity="warning")
    elif name == "sandbox" and status["access_note"]:  # Nothing changes, so no event says why.
        ctx.app.notify(access_caveat(status), severity="warning")
    _choose(client, "access", name)


def access_caveat(status: dict[str, Any]) -> str:
    """Say why the access that was chosen is not the one in force, if it is not."""
    if status["access"] == "yes":
        return _UNDER_YES
    return str(status["access_note"] and f"Commands ask first: {status['access_note']}")


async def session(app: App[None], current: Session, search: str = "") -> str | None:
    from oceancode import live_sessions
    from oceancode_pager.screens.sessions import SessionPicker

    client = current.client
    others = await asyncio.to_thread(live_sessions, client.session_id)
    marks = {each["id"]: f"live: {other_sessions.doing(each)}" for each in others}
    marks[client.session_id] = "open here"
    if not (stored := await client.query("sessions")):
        raise CannotRun("This project has no earlier session")
    return str(await app.push_screen_wait(SessionPicker(current, stored, marks, search)) or "")


async def agent(ctx: Context) -> None:
    items = [
        Item(
            agent_label(each["name"], each["title"]),
            each["id"],
            f"{each['state']} · {figures.count(each['tools'], 'tool')}",
        )
        for each in reversed(await ctx.session.client.query("agents"))
    ]
    if not items:
        raise CannotRun("This session has had no sub-agent yet")
    if chosen := await _pick(ctx.app, "Sub-agents", items):
        await ctx.main.open_agent(chosen)


async def earlier_prompt(ctx: Context) -> None:
    prompt = ctx.main.prompt
    items = [Item([" ".join(text[:300].split())], text) for text in reversed(prompt.past_prompts)]
    if chosen := await _pick(ctx.app, "Earlier prompts", items):
        prompt.replace_draft(prompt.attachments.shortened(chosen))


async def _pick(
    app: App[None], heading: str, items: list[Item], current: Any = None, **words: str
) -> Any:
    from oceancode_pager.screens.dialog import Chooser

    return await app.push_screen_wait(Chooser(heading, items, current, **words))


def _choose(client: Client, what: str, name: str | None) -> None:
    if name:
        choices = {what: None if name == "default" else name}
        client.send({"type": "choose", "choices": choices})


def _facts(model: ModelSummary) -> str:
    price = model["price"]
    cost = f"${price['input']:g} in, ${price['output']:g} out" if price else ""
    return " · ".join(filter(None, [figures.tokens(model["context"]), cost, model["note"]]))
