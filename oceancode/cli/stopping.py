"""Stops a live session: by a command if its process takes one, and otherwise by a signal."""

from __future__ import annotations

import asyncio
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from oceancode.cli.named_session import NamedSession
from oceancode.client.attaching import attach
from oceancode.errors import CannotRun
from oceancode.host.launch import Launch
from oceancode.session import live
from oceancode.session.holder import Holder

_SECONDS_TO_END = 30
_SECONDS_TO_EXIT = 2
"""A host stays if somebody is attached to it, so its exit is not waited for any longer."""


def stop_session(session: NamedSession) -> bool:
    """Return False if the session was not live."""
    if not (held := session.holder):
        live.open_sessions()  # This clears away a socket that it may have left.
        if session.state.cards:
            asyncio.run(_halt(session.launch()))
        return False
    with suppress(CannotRun, TimeoutError):
        asyncio.run(asyncio.wait_for(_halt(session.id), _SECONDS_TO_END))
        _comes_true(lambda: session.holder != held, _SECONDS_TO_EXIT)
        return True
    # It is a plain `-p` run, a host of another version, or stuck.
    for numbers in ((signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)):
        if session.holder == held:
            _signal(session, held, numbers)
        if _comes_true(lambda: session.holder != held, _SECONDS_TO_END):
            return True
    raise CannotRun(f"process {held.pid} does not end; it may be waiting for a disk")


async def _halt(session: str | Launch) -> None:
    async with attach(session) as client:
        client.send({"type": "halt"})
        while client.running:
            await asyncio.sleep(0.02)


def _signal(session: NamedSession, held: Holder, numbers: tuple[signal.Signals, ...]) -> None:
    """In another container, the same number is another process, which must be left alone."""
    lock = os.path.realpath(session.folder / "lock")
    with suppress(psutil.Error):
        process = psutil.Process(held.pid)
        if any(file.path == lock for file in process.open_files()):
            for number in numbers:
                process.send_signal(number)
            return
    if session.holder == held:
        raise CannotRun(
            f"session {session.id} is held from another container or machine; stop it there"
        )


def _comes_true(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()
