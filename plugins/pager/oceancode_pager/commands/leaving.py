"""These commands leave the session, for the shell or for another, and settle what its work does."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from oceancode import CannotRun, Client, Launch, attach, format_duration
from oceancode_pager.commands import Context, opening, pickers
from oceancode_pager.connecting import connect
from oceancode_pager.drawing import figures
from oceancode_pager.joining import Joined, join
from oceancode_pager.session import Session

Fate = Literal["stop", "stay", "detach", "idle"]
"""What becomes of running work. With `stay` the user does not leave, and with `idle` none runs."""
_CHOICES: tuple[Fate, ...] = ("stop", "stay", "detach")
"""The one that is not always offered comes last, so that each digit keeps its meaning."""
_SECONDS_TO_ANSWER = 5
_WHOLE_ID = re.compile(r"\d{8}-\d{6}-\w+")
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
    async with ctx.session.changing:
        if (fate := await _ask(ctx, "Leave", await _can_detach(ctx.session))) != "stay":
            await open_fork(ctx, None, fate)


async def resume(ctx: Context) -> None:
    session, name = ctx.session, ctx.arguments
    if not (name and await _is_id(name, session.client)):
        name = await pickers.session(ctx.app, session, name) or ""
    if not name:
        return
    async with session.changing:
        chosen, _ = await asyncio.to_thread(_find, name, session.client)
        if chosen == session.client.session_id:
            return
        if (fate := await _ask(ctx, "Leave", await _can_detach(session))) != "stay":
            await open_session(ctx, chosen, fate)


async def open_fork(ctx: Context, fork: str | None, fate: Fate) -> None:
    """Open a fork that was just made, or else a new session, with this one's choices and bounds."""
    session = ctx.session
    overview = await session.client.query("overview")
    kept = overview["choices"] | ({"access": "ask"} if session.owes_asking else {})
    # A fork has the choices of its time, so a default that holds now must be chosen again.
    choices = {key: kept.get(key) for key in ("model", "effort", "access") if fork or key in kept}
    # A session that was joined has not taken the launch's bounds, which still hold here.
    launch = _launch(session, fork, choices, session.launch.bounds | overview["bounds"])
    await _switch(ctx, fate, connect(launch))
    session.launch, session.owes_asking = launch, False


async def open_session(ctx: Context, chosen: str, fate: Fate) -> None:
    """Join the session with this id if it is live, and otherwise resume it."""
    session = ctx.session
    # A change of session must not end the asking that the user has chosen.
    access = (await session.client.query("overview"))["choices"].get("access")
    asks = session.owes_asking or access == "ask"
    if (await asyncio.to_thread(_find, chosen, session.client))[1]:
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


async def settle_first(ctx: Context, verb: str) -> Fate:
    """Ask what running work is to do, and stop it now if it is not to go on."""
    fate = await _ask(ctx, verb, await _can_detach(ctx.session))
    return await _stop_now(ctx) if fate == "stop" else fate


async def stop_work(ctx: Context, verb: str) -> bool:
    """Stop the running work, unless the user would rather stay. Return whether none is left."""
    await ctx.session.until_stopped()
    if (fate := await _ask(ctx, verb, can_detach=False)) == "stop":
        await _stop_now(ctx)
    return fate != "stay"


async def _stop_now(ctx: Context) -> Fate:
    await _settle(ctx, "stop")
    await ctx.session.until_jobs_end()
    ctx.app.clear_notifications()
    return "idle"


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
        body += f"\nIf you let it run, loops and schedules go on too, {bounds(session)}."
    title = f"Work is still running. {verb} anyway?"
    choice = await ctx.main.confirm("leave", title, *options, body=body, preferred=1)
    return "stay" if choice is None else _CHOICES[choice]


def bounds(session: Session) -> str:
    in_force, named = session.activity.status["bounds"], []
    if in_force["max_cost"] is not None:
        named.append(figures.dollars(in_force["max_cost"]))
    if in_force["max_seconds"]:
        named.append(format_duration(in_force["max_seconds"]))
    if in_force["max_steps"]:
        named.append(figures.count(in_force["max_steps"], "step"))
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
    session: Session, resume: str | None, choices: dict[str, str | None], bounds: dict[str, Any]
) -> Launch:
    """A bound that was lifted is left out, so that the other session keeps its own."""
    project, cwd = session.client.project, session.launch.cwd
    # A session that was joined may be another project's, and its relatives are found only there.
    is_elsewhere = not (cwd or Path.cwd()).resolve().is_relative_to(project.root)
    return replace(
        session.launch,
        cwd=project.cwd if resume and is_elsewhere else cwd,
        prompt="",
        images=(),
        resume=resume,
        fork=None,
        choices=dict(choices),
        bounds={key: value for key, value in bounds.items() if value is not None},
    )


async def _is_id(name: str, client: Client) -> bool:
    """Return whether this names one session. If not, it is taken for words to search for."""
    from oceancode import StoredSession

    try:
        await asyncio.to_thread(StoredSession, name, client.project.root)
    except CannotRun:
        # The error for a whole id says more than a search, as when it is another project's.
        return bool(_WHOLE_ID.fullmatch(name))
    return True


def _find(name: str, client: Client) -> tuple[str, bool]:
    """Return the whole id of the session with this name, and whether it is live. This may block."""
    from oceancode import StoredSession, live_sessions

    root = client.project.root
    found = StoredSession(name, root).id
    live = next((each for each in live_sessions() if each["id"] == found), None)
    if live and live["project"] != str(root):
        raise CannotRun(f"That session is in {live['project']}; use `oceancode attach {found}`")
    return found, live is not None
