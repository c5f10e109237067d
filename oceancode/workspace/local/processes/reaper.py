"""Finds and ends the processes of commands. Each command leads a Unix session of its own.

The orphan guard runs this file as a script after Ocean Code has died, so it imports nothing of
ours. On Linux it needs no psutil either, since the far side of a remote copy has none.
"""

from __future__ import annotations

import os
import shutil
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

MARK_VARIABLE = "OCEANCODE_SHELL"
"""It holds the guard's mark. In a sandbox, a dash and that sandbox's name follow."""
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


def end(sessions: Collection[int]) -> list[int]:
    """Kill the sessions' processes and their descendants, and return their ids."""
    if not sessions or not members(sessions):
        return []
    # Freeze first: killing a parent would hide a child that has left the session.
    frozen: list[int] = []
    seen: set[int] = set()
    for _ in range(_ROUNDS):
        fresh = _with_descendants(members(sessions)) - seen
        if not fresh:
            break
        seen |= fresh
        for pid in fresh:
            with suppress(OSError):
                os.kill(pid, signal.SIGSTOP)
                frozen.append(pid)
    for pid in frozen:
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)
    return frozen


def has_group(group: int) -> bool:
    try:
        os.killpg(group, 0)  # Signal 0 only tests whether the group exists.
    except OSError:
        return False
    return True


def has_live_process(session: int) -> bool:
    return any(map(is_alive, members({session})))


def is_alive(pid: int) -> bool:
    return _parent_of(pid) is not None


def all_pids() -> list[int]:
    if sys.platform == "linux":
        return [int(name) for name in os.listdir("/proc") if name.isdigit()]  # noqa: PTH208
    import psutil

    return psutil.pids()


def _parent_of(pid: int) -> int | None:
    """Return None for a process that has ended, even if it is yet to be reaped."""
    if sys.platform == "linux":
        with suppress(OSError, ValueError):
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            state, parent = fields[:2]
            return None if state in (b"Z", b"X") else int(parent)
        return None
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else int(process.ppid())
    return None


def _has_mark(pid: int, mark: str) -> bool:
    if sys.platform == "linux":
        variables = Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
        wanted = f"{MARK_VARIABLE}={mark}".encode()
        return any(each.startswith(wanted) for each in variables)
    import psutil

    with suppress(psutil.Error):
        return bool(psutil.Process(pid).environ().get(MARK_VARIABLE, "").startswith(mark))
    return False


def _with_descendants(pids: Collection[int]) -> set[int]:
    children = defaultdict(list)
    for pid in all_pids():
        children[_parent_of(pid)].append(pid)
    family = list(pids)
    for pid in family:
        family += children.pop(pid, ())
    return set(family)


def marked_sessions(mark: str) -> set[int]:
    """Return the sessions of the processes whose mark begins with `mark`."""
    found = set()
    for pid in all_pids():
        with suppress(OSError):
            if _has_mark(pid, mark):
                found.add(os.getsid(pid))
    return found


def _clean_up(mark: str, folder: str, *sessions: str) -> None:
    killed = end({*map(int, sessions), *marked_sessions(mark)})
    # Whoever waits for this process assumes that no command writes after it exits.
    deadline = time.monotonic() + DYING_SECONDS
    while any(map(is_alive, killed)) and time.monotonic() < deadline:
        time.sleep(0.005)
    if folder:
        shutil.rmtree(os.fsdecode(bytes.fromhex(folder)), ignore_errors=True)


if __name__ == "__main__":
    _clean_up(*sys.argv[1:])
