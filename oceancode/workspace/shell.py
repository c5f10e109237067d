"""Starts a command as our own child."""

import asyncio
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Command(NamedTuple):
    argv: Sequence[str]
    env: dict[str, str]
    cwd: Path
    output: int
    """The descriptor for its stdout and stderr."""
    exited: Callable[[int], None]
    """Takes the exit code, which is negative for a signal."""


def start_shell(command: Command) -> int:
    """Return the process id of the command, which leads a Unix session of its own."""
    loop = asyncio.get_running_loop()
    shell = subprocess.Popen(
        command.argv,
        stdin=subprocess.DEVNULL,
        stdout=command.output,
        stderr=command.output,
        cwd=command.cwd,
        env=command.env,
        start_new_session=True,
    )

    def notice(handle: int) -> None:
        loop.remove_reader(handle)
        os.close(handle)
        command.exited(shell.wait())

    def wait_in_thread() -> None:
        code = shell.wait()
        with suppress(RuntimeError):  # The event loop may have closed by now.
            loop.call_soon_threadsafe(command.exited, code)

    if sys.platform == "linux" and hasattr(os, "pidfd_open"):
        with suppress(OSError):  # An old kernel has no pidfd, and a container may forbid it.
            handle = os.pidfd_open(shell.pid)
            loop.add_reader(handle, notice, handle)
            return shell.pid
    threading.Thread(target=wait_in_thread, daemon=True).start()
    return shell.pid
