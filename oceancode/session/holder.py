"""Lets one process at a time hold a session. The kernel's lock is the only sign of life."""

from __future__ import annotations

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from oceancode.errors import CannotRun

_SERVES = "serves"
_HANDOVER_SECONDS = 2
"""A host whose run has just ended needs a moment to close."""


class Holder(NamedTuple):
    pid: int
    serves: bool
    """Front ends can attach to it."""


def lock(folder: Path, *, serves: bool = False) -> IO[bytes]:
    """Hold the session until the returned file is closed, or this process ends in any way."""
    file = os.fdopen(os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0)
    deadline = time.monotonic() + _HANDOVER_SECONDS
    while not _takes(file, fcntl.LOCK_EX):
        # With no holder, somebody is only looking whether there is one.
        if (other := holder(folder)) and not (other.serves and time.monotonic() < deadline):
            file.close()
            raise refusal(folder.name, other)
        time.sleep(0.01)
    with suppress(OSError):
        file.write(f"{os.getpid():<20}{_SERVES * serves:<10}".encode())
    return file


def holder(folder: Path) -> Holder | None:
    with suppress(OSError), (folder / "lock").open("rb") as file:
        if not _takes(file, fcntl.LOCK_SH):
            pid, *rest = file.read(30).decode(errors="replace").split() or [""]
            return Holder(int(pid) if pid.isdecimal() else 0, _SERVES in rest)
    return None


def is_open(folder: Path) -> bool:
    return holder(folder) is not None


def refusal(session: str, other: Holder) -> CannotRun:
    remedy = (
        f"join it with `oceancode attach {session}`" if other.serves else "close it there first"
    )
    stop = f"`oceancode sessions stop {session}`"
    return CannotRun(f"session {session} is open in process {other.pid}; {remedy}, or use {stop}")


def _takes(file: IO[bytes], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
