"""Lists the open sessions of every project, without a look at those that are only stored.

Each has a link to its folder, and a host has its socket beside that. Both are named after the
process too, so what a dead one left behind is never in the way of the next.
"""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from oceancode.paths import data_dir, private_dir
from oceancode.session.holder import Holder, holder


def link_path(session: str, pid: int) -> Path:
    return data_dir() / "live" / f"{session}.{pid}"


def socket_path(session: str, pid: int) -> Path:
    return Path(f"{link_path(session, pid)}.sock")


def announce(folder: Path) -> None:
    """List a session that this process holds, and clear away what the dead have left."""
    link = link_path(folder.name, os.getpid())
    with suppress(OSError):
        private_dir(link.parent)
        link.symlink_to(folder)
        open_sessions()


def withdraw(session: str, pid: int) -> None:
    for path in (socket_path(session, pid), link_path(session, pid)):
        with suppress(OSError):
            path.unlink()


def open_sessions() -> dict[Path, Holder]:
    """Return each open session's folder and holder, oldest first, and clear away the stale."""
    found = {}
    for link in sorted((data_dir() / "live").glob("*.*[0-9]")):
        session, _, pid = link.name.rpartition(".")
        with suppress(OSError, ValueError):
            if (held := holder(folder := link.readlink())) and held.pid == int(pid):
                found[folder] = held
            else:
                withdraw(session, int(pid))
    return found
