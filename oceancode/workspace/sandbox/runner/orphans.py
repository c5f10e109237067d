"""Ends all that descends from a process which adopts its orphans."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from oceancode.workspace.sandbox.runner import kernel, procfs

_MOST_ROUNDS = 200


def end_all(reap: Callable[[], bool]) -> None:
    """Each orphan becomes our child in turn, so this reaches daemons too.

    `reap` collects the children that have ended, and returns whether any is left.
    """
    for _ in range(_MOST_ROUNDS):
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                if procfs.number(f"/proc/{pid}/status", "PPid") == os.getpid():
                    kernel.kill(int(pid))
        time.sleep(0.005)
        if not reap():
            return
