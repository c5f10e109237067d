"""The real process, ended by SIGKILL in the middle of a workflow."""

import json
import subprocess
import sys
import threading

import pytest

from oceancode.testing import Reply
from oceancode.testing.project import PATIENCE
from oceancode.testing.server import ScriptedServer

WIRE = "openai-compatible"
# Race needs a user, so this is the least front end that can start one.
FRONT_END = """
import asyncio, json, sys
from oceancode import Client, Launch

async def main():
    launch = Launch(choices={"mode": "race", "model": sys.argv[1]}, assume_yes=True)
    async with Client(launch) as it:
        it.send({"type": "prompt", "text": "solve it"})
        async for event in it.events():
            print(json.dumps(event), flush=True)

asyncio.run(main())
"""


class Trap:
    """Holds the `at`-th request of a part, and those after it, until the process is killed."""

    def __init__(self, part, at):
        self.sprung, self.killed = threading.Event(), False
        self._part, self._left, self._lock = part, at, threading.Lock()

    def __call__(self, seen):
        with self._lock:
            self._left -= 1
            if self._left > 0 or self.killed:
                return self._part(seen) if callable(self._part) else self._part
        self.sprung.set()
        return Reply(fault="stall")

    def kill(self, process, after=lambda event: True):
        next(line for line in process.stdout if after(json.loads(line)))
        assert self.sprung.wait(PATIENCE)
        process.kill()
        process.wait()
        self.killed = True


def finished(part, times=1):
    """Matches the event that logs the `times`-th result of an agent under that part of a key."""
    seen = []

    def match(event):
        if "work" in event.get("data", ()) and part in event["position"]:
            seen.append(event)
        return len(seen) == times

    return match


@pytest.mark.parametrize("victim", ["worker", "sceptic"])
def test_goal(project, cast, tmp_path, victim):
    project.configure(test_command=f"echo ran >> {tmp_path}/ran")
    parts = {"worker": cast.writes("a.py", "a"), "sceptic": cast.verdict()}
    trap = parts[victim] = Trap(parts[victim], at=2)
    script = cast(**parts)
    with ScriptedServer(script) as server:
        flags = ["--yes", "--model", server.model(WIRE), "--output"]
        with project.start("-p", "/goal do it", *flags, "jsonl", env=server.env(WIRE)) as process:
            process.stdin.close()
            trap.kill(process, *[finished("/agent")] * (victim == "sceptic"))
        done = project.cli("-p", "--continue", *flags, "json", env=server.env(WIRE))
    result = json.loads(done.stdout)
    assert (result["reason"], result["badge"], done.returncode) == ("done", "goal", 0)
    assert result["steps"] == 5, "each step counts once, over both lives"
    assert [each["name"] for each in result["checks"]] == ["tests", "sceptics"]
    assert (tmp_path / "ran").read_text() == "ran\n" * 2, "the trial, and the one pass"
    assert len(script.seen["worker"][-1].results) == 1
    assert "◇ sceptics passed · 3 of 3 convinced" in done.stderr


@pytest.mark.parametrize("victim", ["attempt", "judge"])
async def test_race(project, cast, tmp_path, monkeypatch, copies, fingerprint, victim):
    project.write("a.txt", "a\n")
    project.commit()
    project.write("staged.txt", "s\n")
    project.git("add", "staged.txt")
    (tmp_path / "ran").touch()  # Landlock lets a copy add no file beside the original.
    log = f"echo {{}} >> {tmp_path}/ran"
    project.configure(test_command=log.format("tests"), copies={"setup": log.format("setup")})
    before = fingerprint()
    writes = cast.writes("answer.txt", lambda seen: str(cast.copy_of(seen)))
    judge = cast.verdict(ranking=[3, 1, 2])
    if victim == "judge":
        trap = Trap(judge, at=1)
        script = cast(attempt=writes, judge=trap)
    else:
        trap = Trap(writes, at=2)
        script = cast(attempt=lambda s: (trap if cast.copy_of(s) == 3 else writes)(s), judge=judge)
    tested = []

    def two_are_tested(event):
        tested.extend([event] * ("verdict" in event.get("data", ())))
        return len(tested) == 2

    with ScriptedServer(script) as server:
        for name, value in server.env(WIRE).items():
            monkeypatch.setenv(name, value)
        command = [sys.executable, "-P", "-c", FRONT_END, server.model(WIRE)]
        with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE) as process:
            trap.kill(process, two_are_tested)
        assert (fingerprint(), len(copies())) == (before, 1)
        async with project.open(resume="last", yes=True) as user:
            await user.answer(0)
            run = await user.finish()
    assert (run.result["reason"], run.result["steps"]) == ("done", 7)
    assert sorted((tmp_path / "ran").read_text().split()) == ["setup"] * 4 + ["tests"] * 4
    assert (fingerprint(), copies()) == (before | {"answer.txt": b"3"}, [])


async def test_a_killed_races_copies_go_once_it_cannot_be_resumed(project, cast, copies):
    project.configure(test_command="true")
    async with project.open(cast(attempt=Reply("…", delay=600)), mode="race", yes=True) as user:
        user.prompt("solve it")
        await user.until("agent_started")
    await project.run("hello", ["Hello."])
    assert len(copies()) == 1
    assert project.cli("sessions", "delete", user.client.session_id).returncode == 0
    await project.run("hello", ["Hello."])
    assert not copies()
