"""These commands leave the session, for the shell or for another, and settle what its work does."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from dataclasses import replace
from typing import Any, Literal

from oceancode import CannotRun, Client, Launch, attach, format_duration
from oceancode_pager.commands import Context, opening, pickers
from oceancode_pager.connecting import connect
from oceancode_pager.drawing import figures
from oceancode_pager.joining import Joined, join
from oceancode_pager.session import Session

Fate = Literal["stop", "stay", "detach", "idle"]
_CHOICES: tuple[Fate, ...] = ("stop", "stay", "detach")
"""The one that is not always offered comes last, so that each digit keeps its meaning."""
_SECONDS_TO_ANSWER = 5
_FROM_ASKING_MOST = ("ask", "sandbox", "yes")
_LOOSER = {
    "sandbox": "This session runs commands unasked, in the sandbox; /access ask changes that",
    "yes": "This session runs under --yes, and asks nothing",
}


async def quit(ctx: Context) -> None:
    await _exit(ctx, wants_detach=False)


async def detach(ctx: Context) -> None:
    await _exit(ctx, wants_detach=True)


async def new(ctx: Context) -> None:
    session = ctx.session
    async with session.changing:
        if (fate := await _ask(ctx, "Leave", await _can_detach(session))) == "stay":
            return
        overview = await session.client.query("overview")
        kept = overview["choices"] | ({"access": "ask"} if session.owes_asking else {})
        choices = {key: each for key, each in kept.items() if key in ("model", "effort", "access")}
        # A session that was joined has not taken the launch's bounds, which still hold here.
        launch = _launch(session, None, choices, session.launch.bounds | overview["bounds"])
        await _switch(ctx, fate, connect(launch))
        session.launch, session.owes_asking = launch, False


async def resume(ctx: Context) -> None:
    session = ctx.session
    if not (name := ctx.arguments or await pickers.session(ctx.app, session)):
        return
    async with session.changing:
        chosen, is_live = await asyncio.to_thread(_find, name, session.client)
        if chosen == session.client.session_id:
            return
        if (fate := await _ask(ctx, "Leave", await _can_detach(session))) == "stay":
            return
        # A change of session must not end the asking that the user has chosen.
        access = (await session.client.query("overview"))["choices"].get("access")
        asks = session.owes_asking or access == "ask"
        if is_live:
            try:
                await _switch(ctx, fate, attach(chosen))
            except CannotRun:
                if (await asyncio.to_thread(_find, chosen, session.client))[1]:
                    raise
            else:
                session.owes_asking = asks
                return
        launch = _launch(session, chosen, {"access": "ask"} if asks else {}, session.launch.bounds)
        await _switch(ctx, fate, connect(launch))
        session.launch, session.owes_asking = launch, False


async def _exit(ctx: Context, *, wants_detach: bool) -> None:
    try:
        can_detach = await asyncio.wait_for(_can_detach(ctx.session), _SECONDS_TO_ANSWER)
    except (CannotRun, TimeoutError):
        # A process that is stuck or gone must not keep the user in. The last line tells of it.
        ctx.app.exit()
        return
    fate = "detach" if wants_detach and can_detach else await _ask(ctx, "Quit", can_detach)
    if fate != "stay":
        await _settle(ctx, fate)
        ctx.app.exit()


async def _can_detach(session: Session) -> bool:
    return (await session.client.query("overview"))["can_detach"]


async def _ask(ctx: Context, verb: str, can_detach: bool) -> Fate:
    """The cursor starts on staying, so that a hasty Enter neither stops work nor hides it."""
    session = ctx.session
    if not (can_detach or session.busy or session.may_be_running):
        return "idle"
    while ctx.app.screen is not ctx.main:
        await ctx.app.pop_screen()
    options = [f"{verb} and stop it", "Stay here"]
    body = "If you stop it, the session is kept, and can be resumed."
    if can_detach:
        options.append(f"{verb} and let it run")
        body += f"\nIf you let it run, loops and schedules go on too, {_bounds(session)}."
    title = f"Work is still running. {verb} anyway?"
    choice = await ctx.main.confirm("leave", title, *options, body=body, preferred=1)
    return "stay" if choice is None else _CHOICES[choice]


def _bounds(session: Session) -> str:
    bounds, named = session.activity.status["bounds"], []
    if bounds["max_cost"] is not None:
        named.append(figures.dollars(bounds["max_cost"]))
    if bounds["max_seconds"]:
        named.append(format_duration(bounds["max_seconds"]))
    if bounds["max_steps"]:
        named.append(figures.count(bounds["max_steps"], "step"))
    return f"up to {' or '.join(named)}" if named else "with no bound on the cost"


async def _settle(ctx: Context, fate: Fate) -> None:
    if fate == "detach":
        ctx.session.client.send({"type": "detach"})
    elif fate == "stop":
        ctx.app.notify("Stopping the work…")
        await ctx.session.halt()


async def _switch(ctx: Context, fate: Fate, coming: Awaitable[Client]) -> None:
    """The other session is opened first, so that nothing is stopped if it cannot be."""
    session, joined = ctx.session, await join(coming)
    left, status = session.client.session_id, session.activity.status
    try:
        await _settle(ctx, fate)
    except BaseException:
        await joined.client.close()
        raise
    await session.switch(joined)
    ctx.main.reset()
    ctx.app.clear_notifications()
    if fate == "detach":
        session.left_running.append(left)
        ctx.app.notify(f"The work goes on in session {left}; /resume goes back to it", timeout=10)
    _warn_if_looser(ctx, status, joined)
    opening.offer_plan(ctx)


def _warn_if_looser(ctx: Context, before: dict[str, Any], joined: Joined) -> None:
    access, rank = joined.activity.status["access"], _FROM_ASKING_MOST.index
    # Where there is no sandbox, commands ask although the user chose it.
    if rank(access) > rank("sandbox" if before["access_note"] else before["access"]):
        ctx.app.notify(_LOOSER[access], severity="warning", timeout=30)


def _launch(
    session: Session, resume: str | None, choices: dict[str, str], bounds: dict[str, Any]
) -> Launch:
    """A bound that was lifted is left out, so that the other session keeps its own."""
    return replace(
        session.launch,
        prompt="",
        images=(),
        resume=resume,
        choices=dict(choices),
        bounds={key: value for key, value in bounds.items() if value is not None},
    )


def _find(name: str, client: Client) -> tuple[str, bool]:
    """Return the whole id of the session with this name, and whether it is live. This may block."""
    from oceancode import StoredSession, live_sessions

    root = client.project.root
    found = StoredSession(name, root).id
    live = next((each for each in live_sessions() if each["id"] == found), None)
    if live and live["project"] != str(root):
        raise CannotRun(f"That session is in {live['project']}; use `oceancode attach {found}`")
    return found, live is not None
