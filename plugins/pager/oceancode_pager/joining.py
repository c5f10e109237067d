"""Learns how a session stands when the pager comes to it, which may be in the middle of a run."""

from collections.abc import AsyncIterator, Awaitable
from dataclasses import dataclass

from oceancode import CannotRun, Client, Event
from oceancode_pager.activity import Activity


@dataclass
class Joined:
    client: Client
    activity: Activity
    events: AsyncIterator[Event]
    """These are all the events since the opening. `activity` has yet to follow them."""


async def join(coming: Awaitable[Client]) -> Joined:
    client = await coming
    try:
        first: list[Event] = []
        async for event in (later := client.events()):
            first.append(event)
            if event["type"] == "status":
                activity = Activity(status=dict(event), joined_at=client.offset)
                await _catch_up(client, activity)
                return Joined(client, activity, _chained(first, later))
        raise await loss(client, first[-1] if first else None)
    except BaseException:
        await client.close()
        raise


async def loss(client: Client, last: Event | None) -> CannotRun:
    """Say why the events have ended. A process that was told to end sends no last notice."""
    try:
        await client.query("overview")
    except CannotRun as error:
        return error
    if last and last["type"] == "notice":
        return CannotRun(last["text"])
    return CannotRun(f"the connection has ended; use `oceancode attach {client.session_id}`")


async def _catch_up(client: Client, activity: Activity) -> None:
    """Look up what the events from here on will not tell."""
    overview = await client.query("overview")
    rows = overview["plan"]
    activity.plan = {row["id"]: row for row in rows}
    activity.queued, activity.proposed_plan = overview["queued"], overview["proposed_plan"]
    if has_writers := any("owner" in row for row in rows):
        activity.script_can_resume = any(row["status"] != "done" for row in rows)
    if has_writers or activity.running:
        for agent in await client.query("agents"):
            activity.name_agent(agent["id"], agent["name"], agent["title"])
    activity.was_idle = not activity.running
    if activity.running:
        activity.output_tokens = (await client.query("spend"))["run"]["tokens"]["output"]
        activity.waiting, activity.parked = overview["is_waiting"], set(overview["parked"])
        activity.paused_until = overview["paused_until"]


async def _chained(first: list[Event], later: AsyncIterator[Event]) -> AsyncIterator[Event]:
    for event in first:
        yield event
    async for event in later:
        yield event
