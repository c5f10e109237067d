"""Notices a command that outgrows its share of the machine's memory."""

import asyncio
import functools
import math
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

from oceancode.workspace.local.processes import reaper

_LINUX = sys.platform == "linux"
_SYSTEM = Path("/")
_SHORTEST_PAUSE = 0.03
_LONGEST_PAUSE = 2.0
_FASTEST_GROWTH = 4 * 2**30
"""A busy program fills about this many bytes a second."""
_REST_PER_WORK = 20
_FIELDS = (b"PPid", b"VmRSS", b"RssFile", b"VmSwap", b"Pss", b"SwapPss")


@functools.cache
def default_limit() -> int:
    """Return three quarters of the machine's memory, or of the container's if that is less."""
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([machine, *_cgroup_limits()]) * 3 // 4


class MemoryWatch:
    """Calls `end(session, limit)` once for each command that outgrows the limit.

    All three callables are called in the event loop. Only the measuring is done in a thread.
    """

    def __init__(
        self,
        limit: Callable[[], int],
        sessions: Callable[[], Collection[int]],
        end: Callable[[int, int], None],
    ) -> None:
        self._limit = limit
        self._sessions = sessions
        self._end = end
        self._families: dict[int, _Family] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._check: asyncio.Task[None] | None = None

    def wake(self) -> None:
        """Look for new commands soon. The watch sleeps while there are none."""
        self._look_at(asyncio.get_running_loop().time() + _SHORTEST_PAUSE)

    def close(self) -> None:
        for waiting in (self._timer, self._check):
            if waiting:
                waiting.cancel()
        self._timer, self._check, self._families = None, None, {}

    def _look_at(self, when: float) -> None:
        if when < (self._timer.when() if self._timer else math.inf):
            if self._timer:
                self._timer.cancel()
            self._timer = asyncio.get_running_loop().call_at(when, self._look)

    def _look(self) -> None:
        self._timer = None
        if self._check and not self._check.done():
            self.wake()
            return
        now = asyncio.get_running_loop().time()
        # A new command is only noted, so one that is soon over is never measured.
        self._families = {
            session: self._families.get(session) or _Family(session, now + _SHORTEST_PAUSE)
            for session in self._sessions()
        }
        if any(family.due <= now for family in self._families.values()):
            self._check = asyncio.create_task(self._check_all())
        else:
            self._look_when_due()

    def _look_when_due(self) -> None:
        self._look_at(min((family.due for family in self._families.values()), default=math.inf))

    async def _check_all(self) -> None:
        loop, limit = asyncio.get_running_loop(), self._limit()
        # The others that are nearly due come along, so that many commands share one scan.
        soon = loop.time() + _SHORTEST_PAUSE
        families = [family for family in self._families.values() if family.due <= soon]
        for family in families:
            family.due = loop.time() + _LONGEST_PAUSE
        # This keeps the watch going even if the check fails.
        self._look_when_due()
        sizes, work = await asyncio.to_thread(_measure, families, limit)
        for family, size in zip(families, sizes, strict=True):
            if size <= limit:
                pause = max((limit - size) / _FASTEST_GROWTH, work * _REST_PER_WORK)
                family.due = loop.time() + min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE)
            elif family.leader in self._sessions():
                family.due = math.inf
                self._end(family.leader, limit)
                # A daemon whose parent has gone can no longer be found from the command.
                await asyncio.to_thread(reaper.end, family.sessions - {family.leader})
        self._look_when_due()


class _Family:
    """A command's Unix session, and the sessions that its processes were seen to start."""

    def __init__(self, leader: int, due: float) -> None:
        self.leader = leader
        self.due = due
        self.sessions = {leader}
        self._seen: set[int] = set()

    def pids(self, members: dict[int, list[int]]) -> list[int]:
        self.sessions = (self.sessions & members.keys()) | {self.leader}
        fresh = members.keys() - self._seen - self.sessions
        self._seen = set(members)
        origins = {new: _parents_session(new, members[new]) for new in fresh}
        while ours := {new for new in fresh - self.sessions if origins[new] in self.sessions}:
            self.sessions |= ours
        return [pid for session in self.sessions for pid in members.get(session, ())]


def _measure(families: list[_Family], limit: int) -> tuple[list[int], float]:
    """Return the bytes that each family holds, and the processor time that it took to find out."""
    began, members, sizes = time.thread_time(), _members(), []
    for family in families:
        pids = family.pids(members)
        size = sum(map(_most_held, pids))
        # A process that forks or exits during a count can have its pages counted twice.
        for _ in range(2):
            if size > limit:
                size = sum(map(_share_held, pids))
        sizes.append(size)
    return sizes, time.thread_time() - began


def _members() -> dict[int, list[int]]:
    """Map every Unix session on the machine to its processes."""
    members = defaultdict(list)
    for pid in filter(None, reaper.all_pids()):
        with suppress(OSError):
            members[os.getsid(pid)].append(pid)
    return members


def _parents_session(session: int, members: list[int]) -> int | None:
    pid = session if session in members else members[0]
    if _LINUX:
        parent = _numbers(pid, "status").get(b"PPid", 0)
    else:
        import psutil

        try:
            parent = psutil.Process(pid).ppid()
        except psutil.Error:
            return None
    try:
        return os.getsid(parent) if parent else None
    except OSError:
        return None


def _most_held(pid: int) -> int:
    """Count shared pages in full, which is quick. Mapped files are left out, as mere cache."""
    if not _LINUX:
        return _footprint(pid)
    status = _numbers(pid, "status")
    return 1024 * (status.get(b"VmRSS", 0) - status.get(b"RssFile", 0) + status.get(b"VmSwap", 0))


def _share_held(pid: int) -> int:
    """Divide each shared page among its users, which takes a walk over all the pages."""
    pages = _numbers(pid, "smaps_rollup") if _LINUX else {}
    if b"Pss" not in pages:
        return _most_held(pid)
    return 1024 * (pages[b"Pss"] - pages.get(b"Pss_File", 0) + pages.get(b"SwapPss", 0))


def _numbers(pid: int, file: str) -> dict[bytes, int]:
    try:
        lines = Path(f"/proc/{pid}/{file}").read_bytes().split(b"\n")
    except OSError:
        return {}
    rows = (line.split() for line in lines if line.startswith(_FIELDS))
    return {row[0].rstrip(b":"): int(row[1]) for row in rows}


def _footprint(pid: int) -> int:
    """Ask macOS for Activity Monitor's figure, as the resident size omits compressed pages."""
    import ctypes

    import psutil

    usage = (ctypes.c_uint64 * 12)()  # This is `rusage_info_v0`, with `ri_phys_footprint` tenth.
    with suppress(AttributeError):
        if ctypes.CDLL(None).proc_pid_rusage(pid, 0, usage) == 0:
            return int(usage[9])
    try:
        return int(psutil.Process(pid).memory_info().rss)
    except psutil.Error:
        return 0


def _cgroup_limits() -> Iterator[int]:
    """Yield the limits of our control group and of those above it."""
    try:
        lines = os.fsdecode((_SYSTEM / "proc/self/cgroup").read_bytes()).splitlines()
    except OSError:
        return
    for line in lines:
        controllers, _, group = line.partition(":")[2].partition(":")
        if not controllers:
            mount, name = "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):
            mount, name = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
        else:
            continue
        # A container may have its own group mounted as the top, whatever the group is called.
        below = Path(group.lstrip("/"))
        for folder in (below, *below.parents):
            with suppress(OSError, ValueError):
                yield int((_SYSTEM / mount / folder / name).read_bytes())
