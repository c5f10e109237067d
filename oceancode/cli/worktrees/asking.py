"""Plain questions on the terminal, before a front end opens and after it has closed."""

from __future__ import annotations

import asyncio
import os
import sys
import termios
from collections.abc import Coroutine
from typing import Any, TypeVar

from oceancode.cli import signals
from oceancode.text import printable

Outcome = TypeVar("Outcome")


def tell(text: str) -> None:
    try:
        print(printable(text), file=sys.stderr, flush=True)
    except OSError:  # The terminal has closed, and the flush at exit must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def is_someone_there() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


async def ask(question: str) -> str | None:
    """Return the line that the user types, in lower case, or None if the input has ended."""
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    try:
        termios.tcflush(0, termios.TCIFLUSH)  # A key that was meant for the pager is no answer.
        print(printable(question), end=" ", file=sys.stderr, flush=True)
        loop.add_reader(0, typed.set)
        await typed.wait()
        line = os.read(0, 4096)
    except (OSError, termios.error):
        return None
    finally:
        loop.remove_reader(0)
    if not line.endswith(b"\n"):
        tell("")
        return None
    return line.decode(errors="replace").strip().lower()


async def confirm(question: str) -> bool:
    return is_someone_there() and await ask(f"{question} [y/N]") in ("y", "yes")


def run(work: Coroutine[Any, Any, Outcome]) -> Outcome:
    """Run `work`. Any signal to stop cancels it, and then raises `KeyboardInterrupt`."""

    async def stoppable() -> Outcome:
        loop, task = asyncio.get_running_loop(), asyncio.create_task(work)
        with signals.let_in(lambda each: loop.add_signal_handler(each, task.cancel)):
            return await task

    try:
        return asyncio.run(stoppable())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
