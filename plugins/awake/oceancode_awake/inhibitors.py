"""Runs the system's own programs that hold off sleep. One that is missing or fails is let be."""

import asyncio
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from oceancode import SessionContext

_WHO, _WHY = "Ocean Code", "A run is under way"
_UNTIL_WE_END = "cat"
"""The lock lasts as long as this command, which reads a pipe that only we hold open."""
_NO_PROMPT = "--no-ask-password"
_LEAVING_SECONDS = 0.2


async def hold(ctx: SessionContext) -> None:
    """Keep the machine awake until this is cancelled, or return if nothing can."""
    if sys.platform == "darwin":
        await _run(ctx, "caffeinate", "-i", _UNTIL_WE_END)
    else:
        async with asyncio.TaskGroup() as group:
            group.create_task(_hold_logind(ctx))
            group.create_task(_hold_gnome(ctx))


async def _hold_logind(ctx: SessionContext) -> None:
    """Take the `sleep` lock, or else `idle`, which is all that a remote login may take.

    `idle` comes second as some desktops ignore it, and others no longer lock the screen.
    """
    no_prompt = [_NO_PROMPT]
    for lock in ("sleep", "idle"):
        arguments = [f"--what={lock}", f"--who={_WHO}", f"--why={_WHY}", _UNTIL_WE_END]
        said = await _run(ctx, "systemd-inhibit", *no_prompt, *arguments)
        if no_prompt and _NO_PROMPT in said:  # An older systemd has no such option, and no prompt.
            no_prompt = []
            await _run(ctx, "systemd-inhibit", *arguments)


async def _hold_gnome(ctx: SessionContext) -> None:
    """GNOME suspends in the user's name, and an older logind lets a user pass their own lock."""
    if "GNOME" in os.environ.get("XDG_CURRENT_DESKTOP", "").split(":"):
        arguments = ["--app-id", _WHO, "--reason", _WHY, "--inhibit", "suspend", _UNTIL_WE_END]
        await _run(ctx, "gnome-session-inhibit", *arguments)


async def _run(ctx: SessionContext, name: str, *arguments: str) -> str:
    """Run a program to its end, and return the last that it wrote to stderr."""
    said = b""
    if program := shutil.which(name):
        with suppress(OSError):
            async with ctx.program([program, *arguments], cwd=Path("/")) as process:
                assert process.stdin and process.stderr
                try:
                    while chunk := await process.stderr.read(2**16):
                        said = (said + chunk)[-2000:]
                    await process.wait()
                finally:  # It leaves by itself in less time than it takes to hunt it down.
                    process.stdin.close()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(process.wait(), _LEAVING_SECONDS)
    return said.decode(errors="replace")
