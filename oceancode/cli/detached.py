"""Hands work to a session's own process, and stays only until that work has safely begun."""

from __future__ import annotations

import asyncio
import json
from contextlib import suppress
from dataclasses import replace

from oceancode.cli.headless import print_ending
from oceancode.cli.shared import say, warn
from oceancode.client.attaching import attach
from oceancode.client.client import Client
from oceancode.host.launch import Launch
from oceancode.protocol.events import Result

_SECONDS_TO_BEGIN = 30
_SECONDS_FOR_A_BAD_KEY = 1
_SECONDS_TO_NOTICE = 0.1
"""Once we have left, the host stops a loop that is not to go on, and warns of that."""


def run_detached(launch: Launch, output: str) -> int:
    """Do what `oceancode -p --detach` does, and return the exit code."""
    # Nobody is there for a script's opening card, which would only keep the work from starting.
    launch = replace(launch, interactive=True, preflight_card=False)
    session, failure = asyncio.run(hand_over(launch, detaches=True))
    if failure:
        return print_ending(failure, output)
    say(session if output == "text" else json.dumps({"type": "detached", "session": session}))
    return 0


async def hand_over(launch: Launch, *, detaches: bool) -> tuple[str, Result | None]:
    """Send the prompt, or else resume. Return the session's id, and the result of a false start."""
    async with attach(launch) as client:
        was_running = client.running
        if detaches:
            client.send({"type": "detach"})
        if launch.prompt.strip() or launch.images:
            await client.submit(launch.prompt, list(launch.images))
        elif not was_running:
            client.send({"type": "resume"})
        failure = None if was_running else await false_start(client)
    await asyncio.sleep(_SECONDS_TO_NOTICE)
    with suppress(FileNotFoundError):  # A session in which nothing was said is deleted.
        for event in client.history(start=client.offset):
            if event["type"] == "warning":
                warn(event["text"])
    return client.session_id, failure


async def false_start(client: Client) -> Result | None:
    """Wait until a run is under way. One that cannot run must not pass for one that was started."""
    if not any(each["type"] == "run_started" for each in client.history(start=client.offset)):
        return None  # A slash command need not start a run.
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS_TO_BEGIN) as patience:
            async for event in client.events():
                if event.get("at", client.offset) < client.offset:
                    continue  # This card was open already.
                if event["type"] == "result":
                    return None if event["reason"] == "done" else event
                if event["type"] in ("delta", "response", "ask"):
                    break
                if event["type"] == "routed":
                    patience.reschedule(asyncio.get_running_loop().time() + _SECONDS_FOR_A_BAD_KEY)
    return None
