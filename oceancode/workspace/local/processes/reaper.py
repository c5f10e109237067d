"""Finds and ends the processes of commands. Each command leads a Unix session of its own.

The orphan guard runs this file as a script after Ocean Code has died, so it imports nothing of
ours.
"""

from __future__ import annotations

import os
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psutil import Process

MARK_VARIABLE = "OCEANCODE_SHELL"
DYING_SECONDS = 5.0
_ROUNDS = 20


def members(sessions: Collection[int]) -> dict[int, int]:
    """Map the id of every process in one of `sessions` to its session."""
    found = {}
    for pid in all_pids():
        with suppress(OSError):
            if (session := os.getsid(pid)) in sessions:
                found[pid] = session
    return found


def end(sessions: Collection[int]) -> list[Process]:
    """Kill the sessions' processes and their descendants, and return them."""
    if not sessions or not members(sessions):
        return []
    import psutil

    # Freeze first: killing a parent would hide a child that has left the session.
    frozen: dict[int, Process] = {}
    seen: set[int] = set()
    for _ in range(_ROUNDS):
        fresh = _with_descendants(members(sessions)) - seen
        if not fresh:
            break
        seen |= fresh
        for pid in fresh:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                process.suspend()
                frozen[pid] = process
    for process in frozen.values():
        with suppress(psutil.Error):
            process.kill()
    return list(frozen.values())


def has_group(group: int) -> bool:
    try:
        os.killpg(group, 0)  # Signal 0 only tests whether the group exists.
    except OSError:
        return False
    return True


def has_live_process(session: int) -> bool:
    import psutil

    for pid in members({session}):
        with suppress(psutil.Error):
            if is_alive(psutil.Process(pid)):
                return True
    return False


def is_alive(process: Process) -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def all_pids() -> list[int]:
    if sys.platform == "linux":  # Reading /proc spares every run the import of psutil.
        return [int(name) for name in os.listdir("/proc") if name.isdigit()]  # noqa: PTH208
    import psutil

    return psutil.pids()


def _with_descendants(pids: Collection[int]) -> set[int]:
    import psutil

    children = defaultdict(list)
    for pid in all_pids():
        with suppress(psutil.Error):
            children[psutil.Process(pid).ppid()].append(pid)
    family = list(pids)
    for pid in family:
        family += children.pop(pid, ())
    return set(family)


def _marked_sessions(mark: str) -> Iterator[int]:
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(MARK_VARIABLE) == mark:
                yield os.getsid(process.pid)


def _clean_up(mark: str, folder: str, *sessions: str) -> None:
    killed = end({*map(int, sessions), *(_marked_sessions(mark) if mark else ())})
    # Whoever waits for this process assumes that no command writes after it exits.
    deadline = time.monotonic() + DYING_SECONDS
    while any(map(is_alive, killed)) and time.monotonic() < deadline:
        time.sleep(0.005)
    if folder:
        shutil.rmtree(os.fsdecode(bytes.fromhex(folder)), ignore_errors=True)


if __name__ == "__main__":
    _clean_up(*sys.argv[1:])
