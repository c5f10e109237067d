"""A service takes a moment to start, and the very next call may need it."""

import asyncio
import time

from oceancode import Process, ToolContext

START_SECONDS = 3.0
"""The start waits this long for a port to open. Not every service has one."""
SLOW_START_SECONDS = 30.0
"""For this long after a start, `fetch` tries again when this machine refuses the connection."""
POLL_SECONDS = 0.1


async def wait_for_start(ctx: ToolContext, process: Process) -> list[int]:
    """Wait briefly for a service to listen or to exit, and return its ports."""
    started = time.monotonic()
    _latest(ctx)[:] = [*_starting(ctx), (process, started)]
    while time.monotonic() < started + START_SECONDS and not process.exited.done():
        await asyncio.wait([process.exited], timeout=POLL_SECONDS)
        if ports := await process.ports():
            return ports
    return []


async def wait_for_ports(ctx: ToolContext) -> None:
    """Wait until each service that is still starting listens, or has had its time."""
    for process, started in _starting(ctx):
        while time.monotonic() < started + SLOW_START_SECONDS:
            if process.exited.done() or await process.ports():
                break
            await asyncio.sleep(POLL_SECONDS)


def is_any_starting(ctx: ToolContext) -> bool:
    return bool(_starting(ctx))


def _starting(ctx: ToolContext) -> list[tuple[Process, float]]:
    # One that exited with 0 may have left a daemon or a container to do the work.
    since = time.monotonic() - SLOW_START_SECONDS
    return [
        (process, started)
        for process, started in _latest(ctx)
        if started > since and not (process.exited.done() and process.exited.result())
    ]


def _latest(ctx: ToolContext) -> list[tuple[Process, float]]:
    latest: list[tuple[Process, float]] = ctx.cache.setdefault("tools.services", [])
    return latest
