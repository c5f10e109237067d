"""The memory watch, with real processes."""

import asyncio
import os
import subprocess
import sys
import textwrap

import psutil
import pytest

from oceancode.workspace.local.processes import memory, reaper

MB = 2**20
LIMIT = 100 * MB
PRELUDE = """
import mmap, os, sys, time
MB = 2**20
def say(): print(os.getpid(), flush=True)
def hold(megabytes):
    held = b"x" * (megabytes * MB)
    time.sleep(100)
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


class Commands:
    def __init__(self):
        self.live = {}
        self.ended = []
        self.sizes = []
        self.limit = LIMIT
        self.watch = memory.MemoryWatch(lambda: self.limit, lambda: self.live, self.end)

    def end(self, session, limit):
        self.ended.append((session, limit))
        reaper.end({session})

    def start(self, code):
        process = subprocess.Popen(
            [sys.executable, "-ISc", PRELUDE + textwrap.dedent(code)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self.live[process.pid] = process
        self.watch.wake()
        return process

    async def scans(self, count=2):
        wanted = len(self.sizes) + count
        await until(lambda: len(self.sizes) >= wanted or self.ended)


async def said(process):
    return int(await asyncio.to_thread(process.stdout.readline))


@pytest.fixture
async def commands(monkeypatch):
    commands, measure = Commands(), memory._measure

    def noting(families, limit):
        sizes, work = measure(families, limit)
        commands.sizes.append(sizes)
        return sizes, work

    monkeypatch.setattr(memory, "_measure", noting)
    yield commands
    commands.watch.close()
    reaper.end(commands.live)
    for process in commands.live.values():
        process.communicate()


@pytest.mark.parametrize("through_proc", [pytest.param(True, marks=linux_only), False])
@pytest.mark.parametrize(
    "code",
    [
        "hold(150)",
        "os.fork(); os.fork(); hold(35)",
        "os.fork() and hold(0); os.setsid(); os.fork() and hold(0); os.setsid(); hold(150)",
        "shared = mmap.mmap(-1, 150 * MB)\nfor _ in range(150): shared.write(b'x' * MB)\nhold(0)",
    ],
    ids=["alone", "together", "in another session", "shared memory"],
)
async def test_only_the_command_that_outgrows_the_limit_is_ended(
    commands, monkeypatch, code, through_proc
):
    monkeypatch.setattr(memory, "_LINUX", through_proc)
    modest, greedy = commands.start("hold(20)"), commands.start(code)
    await until(lambda: greedy.poll() is not None)
    scans = len(commands.sizes)
    await until(lambda: len(commands.sizes) > scans + 1)
    assert commands.ended == [(greedy.pid, LIMIT)]
    assert modest.poll() is None


async def test_a_daemon_still_counts_and_is_ended_after_its_parent_has_gone(commands):
    process = commands.start("""
        if os.fork():
            os.wait(); say(); hold(0)
        if os.fork():
            os.read(0, 1); os._exit(0)
        os.setsid(); say()
        parent = os.getppid()
        while os.getppid() == parent: time.sleep(0.01)
        os.read(0, 1); hold(150)
    """)
    daemon = psutil.Process(await said(process))
    try:
        await commands.scans()
        process.stdin.write(b".")
        await said(process)
        process.stdin.write(b".")
        await until(lambda: not reaper.is_alive(daemon.pid))
        assert commands.ended == [(process.pid, LIMIT)]
    finally:
        reaper.end({daemon.pid} if reaper.is_alive(daemon.pid) else ())


@linux_only
@pytest.mark.parametrize(
    "code",
    [
        "space = mmap.mmap(-1, 1000 * MB)",
        "held = b'x' * (50 * MB)\nfor _ in range(4): os.fork() or hold(0)",
        "open('/proc/self/comm', 'wb').write(b'a\\nVmRSS: \\xff')",
    ],
    ids=["address space", "pages shared by a fork", "an odd name"],
)
async def test_what_is_not_real_memory_does_not_count(commands, code):
    await said(commands.start(f"{code}\nsay(); hold(0)"))
    await commands.scans()
    assert not commands.ended
    assert MB < commands.sizes[-1][0] < LIMIT


@linux_only
def test_swapped_pages_count_and_mapped_files_do_not(monkeypatch):
    files = {
        "status": {b"VmRSS": 900, b"RssFile": 800, b"VmSwap": 50},
        "smaps_rollup": {b"Pss": 450, b"Pss_File": 400, b"SwapPss": 25},
    }
    monkeypatch.setattr(memory, "_numbers", lambda pid, file: files[file])
    assert (memory._most_held(1), memory._share_held(1)) == (150 * 1024, 75 * 1024)
    files["smaps_rollup"] = {}
    assert memory._share_held(1) == 150 * 1024


async def test_a_changed_limit_holds_for_a_running_command(commands):
    process = commands.start("hold(40)")
    await commands.scans()
    commands.limit = 30 * MB
    await until(lambda: commands.ended)
    assert commands.ended == [(process.pid, 30 * MB)]


async def test_short_commands_are_never_measured_and_then_the_watch_sleeps(commands):
    fresh = iter([{1001}, {1002}, {1003}])
    watch = memory.MemoryWatch(lambda: LIMIT, lambda: next(fresh, ()), commands.end)
    watch.wake()
    await until(lambda: watch._timer is None)
    assert next(fresh, None) is None
    assert not commands.sizes


async def test_a_command_far_from_its_limit_does_not_delay_the_check_of_a_new_one(
    commands, monkeypatch
):
    monkeypatch.setattr(memory, "_LONGEST_PAUSE", 1000)
    commands.limit = 2**50
    commands.start("hold(0)")
    await commands.scans(1)
    commands.start("hold(0)")
    await commands.scans(1)
    assert list(map(len, commands.sizes)) == [1, 1]


async def test_a_closed_watch_ends_nothing(commands):
    commands.limit = 1
    commands.start("hold(0)")
    commands.watch.close()
    await asyncio.sleep(0.2)
    assert not commands.sizes


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"memory.max": 400 * MB}, 300 * MB),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 40 * MB}, 30 * MB),
        ("5:cpu:/x\n4:memory:/docker/1", {"memory/memory.limit_in_bytes": 80 * MB}, 60 * MB),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, None),
        ("0::/", {"memory.max": "max"}, None),
        (None, {}, None),
    ],
)
def test_the_default_limit_follows_the_container(tmp_path, monkeypatch, groups, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_SYSTEM", tmp_path)
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert memory.default_limit.__wrapped__() == (expected or machine * 3 // 4)
