"""The channels that deliver a notification. A channel that fails only causes a warning."""

import asyncio
import json
import os
import re
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from oceancode import CannotRun, SessionContext, printable, terminal_notice
from oceancode_notify.notification import Notification

TIMEOUT_SECONDS = 30
_STDERR = 2


def to_terminal(notification: Notification) -> None:
    if os.isatty(_STDERR) and os.environ.get("TERM", "dumb") != "dumb":
        with suppress(OSError):
            os.write(_STDERR, terminal_notice(notification.title).encode())


async def to_command(ctx: SessionContext, command: str, notification: Notification) -> None:
    """Run the user's shell command.

    The notification is passed in variables and on stdin, so the shell never parses its text.
    """
    if not command:
        return
    fields = asdict(notification)
    env = {f"OCEANCODE_NOTIFY_{key.upper()}": value for key, value in fields.items()}
    said = b""
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            ctx.program(["/bin/sh", "-c", f"exec >/dev/null; {command}"], env) as process,
        ):
            assert process.stdin and process.stderr
            process.stdin.write(f"{json.dumps(fields)}\n".encode())
            process.stdin.close()
            while chunk := await process.stderr.read(2**16):
                said = (said + chunk)[-8000:]
            if code := await process.wait():
                line = printable(said.decode(errors="replace")).strip().rpartition("\n")[2]
                line = re.sub(r"://\S+", "://…", line)[:200]
                ctx.warn(f"notify.command exited with code {code}{line and ': '}{line}")
    except TimeoutError:
        ctx.warn(f"notify.command did not finish within {TIMEOUT_SECONDS} s")
    except (OSError, ValueError) as error:
        ctx.warn(f"notify.command could not start: {error}")


def usable_urls(ctx: SessionContext, urls: list[str]) -> dict[str, str]:
    """Return the expanded URLs by names that are safe to show.

    Only a URL's scheme is not secret.
    """
    usable = {}
    for index, setting in enumerate(urls):
        name = f"notify.urls[{index}]"
        try:
            url = ctx.expand(setting).strip()
        except CannotRun as error:
            ctx.warn(f"{name} is left out: {error}")
            continue
        ctx.hide(url)
        scheme = re.match(r"(\w{1,20})://", url)
        usable[f"{name} ({scheme[1]})" if scheme else name] = url
    return usable


async def to_urls(ctx: SessionContext, urls: dict[str, str], notification: Notification) -> None:
    """Send from a child process, since a hung thread could not be ended and would delay exit."""
    if not urls:
        return
    sender = [sys.executable, "-P", str(Path(__file__).with_name("send_urls.py"))]
    waiting = set(urls)
    with suppress(TimeoutError, OSError):
        async with asyncio.timeout(TIMEOUT_SECONDS), ctx.program(sender) as process:
            assert process.stdin and process.stdout
            process.stdin.write(json.dumps({**asdict(notification), "urls": urls}).encode())
            process.stdin.close()
            async for line in process.stdout:
                name, fault = json.loads(line)
                waiting.discard(name)
                if fault:
                    ctx.warn(f"{name} {fault}")
    for name in sorted(waiting):
        ctx.warn(f"{name} gave no answer")
