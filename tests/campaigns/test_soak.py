"""A detached host does the same round of work again and again, and must not grow.

Its commands run in the sandbox, and clients come and go all the while.
"""

import asyncio
import os
import random
import re
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from statistics import median

import psutil
import pytest

from oceancode import Launch, StoredSession, attach, live_sessions
from oceancode.testing import Reply, call
from oceancode.testing.server import ScriptedServer
from oceancode.workspace.sandbox.support import support

from .campaign import LONG, SEED, assert_none_left, new_mark
from .visitors import Visitors

WIRE = "anthropic"
LEAST_ROUNDS = 8
SECONDS = 60 * 60 if LONG else 0
PACE = 0.2 if LONG else 0
"""Seconds that the model takes. The soak is about time, and need not keep a core busy."""
MOST_GROWTH = 1.05
LISTEN = "import _socket as s, time; a = s.socket(); a.bind(('127.0.0.1', 0)); a.listen()"
SERVICE = f'{os.path.realpath(sys.executable)} -IS -c "{LISTEN}; time.sleep(600)"'


@dataclass
class Sample:
    host_megabytes: float
    megabytes: float
    """Those of the host and of every process below it. So it is with the counts too."""
    descriptors: int
    threads: int
    processes: int


class Soak:
    def __init__(self):
        self.process, self.samples, self.errors, self.counts = None, [], [], Counter()
        self._random, self._heard = random.Random(SEED), set()
        self.is_ending, self.may_end, self.at_rest = False, threading.Event(), None
        self._lead = self._rounds()
        next(self._lead)

    def __call__(self, seen):
        if self._random.random() < 0.03:
            self.counts["faults"] += 1
            fault = self._random.choice(["rate-limit", "drop"] if LONG else ["rate-limit"])
            return Reply("Lost.", fault=fault, retry_after=0.01)
        results = seen.messages[-1].results
        self.errors += [each.text for each in results if each.is_error]
        if not seen.tools:
            self.counts["summaries"] += 1
            return "A summary."
        if seen.task.startswith("Help"):
            said = self._helper(seen)
        else:
            self._heard.update(re.findall(r"\w+-\d+\.", seen.last))
            said = self._lead.send(seen)
        text, calls = (said, []) if isinstance(said, str) else ("Going on.", said)
        return Reply(text, calls, "Thinking it over. " * 20, delay=PACE)

    def levels(self):
        size = len(self.samples) // 4
        return [level(self.samples[n * size : (n + 1) * size]) for n in range(4)]

    def _helper(self, seen):
        self.counts["sub-agents"] += len(seen.messages) == 1
        if len(seen.messages) > 1:
            return f"helped-{seen.task.split()[-1]}"
        looking = [call("read", path="long.txt", limit=50), call("bash", command="ls | sort")]
        if "build" not in seen.task:
            return [*looking, call("grep", pattern="line 7")]
        return [
            *looking,
            call("bash", command=SERVICE, service=True),  # ends with its agent
            call("agent", task="Help below", type="explore"),
        ]

    def _rounds(self):
        yield
        seen = yield [
            call("monitor", command="while sleep 7; do date; done"),
            call("schedule", prompt="Look at the build.", every="11s"),
        ]
        lasting, began = job_ids(seen), time.monotonic()
        for number in count():
            if number >= LEAST_ROUNDS and time.monotonic() - began >= SECONDS:
                break
            yield from self._round(number)
            self.samples.append(sample(self.process))
            if len(self.samples) % 25 == 0:  # With `-s`, a trend shows long before the end.
                print(f"{time.monotonic() - began:.0f} s", level(self.samples[-25:]), flush=True)
        self.is_ending = True  # The clients leave first, so that none finds the host gone.
        self.may_end.wait(60)
        self.at_rest, deadline = sample(self.process), time.monotonic() + 20
        while grown(self.levels()[1], self.at_rest) and time.monotonic() < deadline:
            time.sleep(0.05)
            self.at_rest = sample(self.process)
        yield [call("job", action="kill", id=each) for each in lasting]
        while True:
            yield "Soaked."

    def _round(self, number):
        seen = yield [
            call("bash", command=f"sleep 600 & {SERVICE}", service=True),
            call("monitor", command=f"echo watched-$(({number})).; sleep 600", pattern="watched"),
            call("schedule", prompt="Not yet.", at="20m"),
        ]
        to_kill = job_ids(seen)
        self.counts["jobs"] += 5
        yield [
            call("agent", task=f"Help to look {number}.", type="explore", background=True),
            call("bash", command=f"seq 300; echo ended-$(({number})).", background=True),
            call("write", path="work.txt", content=f"round {number}\n" * 200),
            call("edit", path="work.txt", old_string="round", new_string="lap", replace_all=True),
            call("todo", rows=[{"id": str(number % 20), "text": f"{number}", "status": "done"}]),
        ]
        yield [call("bash", command=f"seq {number} {number + 6000} | tee numbers.txt")]
        yield [call("agent", task="Help to build", type="general")]
        while {f"{word}-{number}." for word in ("watched", "helped", "ended")} - self._heard:
            yield "Waiting."
        self._heard.clear()
        yield [call("job", action="kill", id=each) for each in to_kill]


def job_ids(seen):
    results = seen.messages[-1].results
    assert not [each.text for each in results if each.is_error]
    return [re.search(r"\bj\d+\b", each.text)[0] for each in results]


def sample(host):
    rows = []
    for process in [host, *host.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            memory, descriptors = process.memory_info().rss / 1e6, 0
            with suppress(psutil.AccessDenied):  # The sandbox's runner hides its own.
                descriptors = process.num_fds()
            rows.append((memory, descriptors, process.num_threads(), 1))
    return Sample(rows[0][0], *map(sum, zip(*rows, strict=True)))


@pytest.mark.skipif(bool(support().lack), reason="needs a sandbox")
@pytest.mark.timeout(SECONDS + 300)
async def test_a_soak_leaks_no_memory_descriptors_threads_or_processes(project, monkeypatch):
    project.write("long.txt", "".join(f"line {number}\n" for number in range(500)))
    if not LONG:  # A few rounds would never reach the usual tideline.
        project.configure(tideline={"tokens": 20_000})
    soak, mark = Soak(), new_mark()
    with ScriptedServer(soak, keep_requests=False) as server:
        for name, value in (server.env(WIRE) | mark).items():
            monkeypatch.setenv(name, value)
        async with attach(Launch(cwd=project.root, choices={"model": server.model(WIRE)})) as first:
            soak.process = psutil.Process(live_sessions()[0]["pid"])
            status = await anext(each async for each in first.events() if each["type"] == "status")
            assert status["access"] == "sandbox"
            first.send({"type": "prompt", "text": "Soak"})
            first.send({"type": "detach"})
        visitors = Visitors(first.session_id, random.Random(SEED))
        try:
            await visitors.come_and_go(
                until=lambda: soak.is_ending or not soak.process.is_running()
            )
            soak.may_end.set()
        finally:
            await asyncio.to_thread(assert_none_left, mark)

    stored = StoredSession(first.session_id, project.root)
    kinds, offsets = Counter(), []
    for event in stored.events():
        kinds[event["type"]] += 1
        offsets.append(event["at"])
        if event["type"] == "result":
            result = event
    assert (result["reason"], result["text"]) == ("done", "Soaked.")
    assert (kinds["warning"], kinds["ask"], server.rejections, soak.errors) == (0, 0, [], [])
    assert soak.counts["summaries"] > 0
    visitors.check(offsets)

    print(f"\n{len(soak.samples)} rounds, {kinds['response']} steps, {dict(soak.counts)}")
    print(f"Clients: {dict(visitors.counts)}")
    levels = soak.levels()
    print(*levels, sep="\n")
    early, late = levels[1], levels[3]  # The first quarter fills pools and caches.
    assert not grown(early, soak.at_rest)
    if LONG:  # A few rounds say nothing about memory, and need not hold a quiet moment.
        assert late.host_megabytes <= early.host_megabytes * MOST_GROWTH
        assert late.megabytes <= early.megabytes * MOST_GROWTH
        assert not grown(early, late)


def grown(early, late):
    names = "descriptors", "threads", "processes"
    return [name for name in names if getattr(late, name) > getattr(early, name) + 2]


def level(samples):
    """A leak raises the floor; work that happens to be under way only raises the peaks."""
    return Sample(
        round(median(each.host_megabytes for each in samples), 1),
        round(median(each.megabytes for each in samples), 1),
        min(each.descriptors for each in samples),
        min(each.threads for each in samples),
        min(each.processes for each in samples),
    )
