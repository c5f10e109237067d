"""Finds the TCP ports on which commands listen."""

import os
import sys
from collections.abc import Collection
from contextlib import suppress

from oceancode.workspace.local.processes import reaper
from oceancode.workspace.sandbox.runner import procfs


def listening(sessions: Collection[int], *, only_here: bool = False) -> dict[int, int]:
    """Map each port of these Unix sessions' processes to its session.

    `only_here` leaves out the ports in a sandbox's own network.
    """
    members = reaper.members(set(sessions) - {0})
    found: dict[int, int] = {}
    for session in set(members.values()):
        pids = [pid for pid in members if members[pid] == session]
        if sys.platform == "linux":
            held = procfs.sockets_of(pids)
            servers = procfs.bound("tcp", os.getpid() if only_here else pids[0]) if held else []
            found |= {each.port: session for each in servers if each.inode in held}
        else:
            found |= {port: session for pid in pids for port in _by_psutil(pid)}
    return found


def _by_psutil(pid: int) -> list[int]:
    import psutil

    with suppress(psutil.Error, OSError):
        sockets = psutil.Process(pid).net_connections("tcp")
        return [each.laddr[1] for each in sockets if each.status == psutil.CONN_LISTEN]
    return []
