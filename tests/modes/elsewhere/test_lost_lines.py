"""What is left when a workspace cannot be reached, a line drops, or Ocean Code is killed."""

import asyncio
import json
import socket
import sys

import psutil
import pytest

from oceancode import WorkspaceSpec, hookimpl
from oceancode.testing import call
from oceancode.testing.server import ScriptedServer
from oceancode.workspace.remote.line import Line, LineDropped

LINGERING = "(setsid sleep 601 > /dev/null 2>&1 &); sleep 602"


async def until(condition):
    async with asyncio.timeout(60):
        while not (found := condition()):
            await asyncio.sleep(0.02)
    return found


def sleepers(host):
    found = psutil.process_iter(["name", "cwd"])
    there = (each for each in found if (each.info["cwd"] or "").startswith(str(host.temp)))
    return [each for each in there if each.info["name"] == "sleep"]


async def test_a_dropped_line_ends_its_commands_and_fails_only_its_attempt(
    project, host, send_copies, attempts
):
    project.write("a.txt", "a\n")
    project.commit()
    project.configure(test_command="test -f answer.txt")
    closed = {**host.workspace, "options": ["-p", str(host.closed_port), "-F", "/dev/null"]}
    send_copies(["big", "here", "gone"], big=host.workspace, gone=closed)
    script = attempts("echo $N > answer.txt", f'[ -z "$SSH_CONNECTION" ] || {{ {LINGERING}; }}')
    async with project.open(script, mode="race") as user:
        user.prompt("solve it")
        await until(lambda: len(sleepers(host)) == 2)
        (session,) = host.server.children()
        session.kill()
        await until(lambda: not sleepers(host) and host.is_clear())
        card = await user.answer(0)
        run = await user.finish()
    assert (run.result["reason"], project.read("answer.txt")) == ("done", "2\n")
    assert {number: len(told) for number, told in script.told.items()} == {1: 1, 2: 2}
    by_letter = {each["label"][8]: each for each in card["options"][:3]}
    assert "the workspace big was lost: the line closed" in by_letter["A"]["detail"]
    assert by_letter["A"]["diff"].endswith("+1\n")  # What it had finished is still on offer.
    assert "gone could not be reached" in by_letter["C"]["detail"]
    assert "Connection refused" in by_letter["C"]["detail"]
    assert [each["branch"] for each in run.of("check") if each["name"] == "tests"] == ["2"]


async def test_a_kill_ends_the_far_commands_and_a_resume_has_the_work(
    project, host, send_copies, alone
):
    project.write(".gitignore", "node_modules/\n")
    project.commit()
    send_copies(big=host.workspace, setup="mkdir -p node_modules; echo ready > node_modules/state")
    before = [call("bash", command="echo first > work.txt"), call("bash", command=LINGERING)]
    after = [call("bash", command="cat node_modules/state >> work.txt"), "Done."]
    with ScriptedServer([*before, *after]) as server:
        flags = ["--model", server.model("anthropic"), "--output", "json"]
        with project.start("-p", "go", "--mode", alone, *flags, env=server.env("anthropic")) as run:
            try:
                await until(lambda: len(sleepers(host)) == 2)
            finally:
                run.kill()
        await until(lambda: not sleepers(host) and host.is_clear())
        resumed = project.cli("-p", "continue", "--continue", *flags, env=server.env("anthropic"))
    result = json.loads(resumed.stdout)
    assert (result["reason"], project.read("work.txt")) == ("done", "first\nready\n")
    assert not result["warnings"]


class Stranger:
    @hookimpl
    def oceancode_workspaces(self):
        return [WorkspaceSpec("pod", lambda project, name, arguments: self.reach(arguments))]

    def __init__(self, reach):
        self.reach = reach


NO_BASH = "import os, sys; os.environ['PATH'] = os.defpath = '/nowhere'; exec(sys.argv[-1])"
OLD_PYTHON = (
    "import sys; sys.version_info, sys.version = (3, 8), '3.8.10 (old)'; exec(sys.argv[-1])"
)


@pytest.mark.parametrize(
    ("reach", "cause"),
    [
        (lambda _: ["no-such-program"], "`no-such-program` is not installed here"),
        (lambda _: ["sh", "-c", "echo '\033[31mno route' >&2"], "reached: no route"),
        (lambda _: ["true"], "`true` gave no answer"),
        (lambda _: ["yes"], "`yes` gave no answer"),
        (lambda words: [sys.executable, "-c", OLD_PYTHON, *words], "has Python 3.8.10, and 3.11"),
        (lambda words: [sys.executable, "-c", NO_BASH, *words], "it has no bash"),
        (lambda _: 1 / 0, "its plugin failed (ZeroDivisionError"),
    ],
)
async def test_a_workspace_that_does_not_start_costs_no_request(project, alone, reach, cause):
    project.commit()
    project.configure(copies={"on": ["pod"]})
    run = await project.run("go", [], mode=alone, plugins={"stranger": Stranger(reach)})
    assert run.result["reason"] == "failed" and not run.requests
    assert "the workspace pod could not be reached" in run.result["detail"]
    assert cause in run.result["detail"]


async def test_a_name_that_no_workspace_has_is_refused_at_once(project, alone):
    project.commit()
    project.configure(workspaces={"big": {"ssh": "nowhere.invalid"}}, copies={"on": ["bgi"]})
    result = (await project.run("go", [], mode=alone)).result
    assert result["reason"] == "cannot-run"
    assert 'unknown workspace "bgi"; did you mean "big"?' in result["detail"]


async def test_a_silent_line_counts_as_dropped():
    ours, theirs = socket.socketpair()
    with theirs:
        line = Line(*await asyncio.open_connection(sock=ours))
        line.open({}, beat=0.001)
        with pytest.raises(LineDropped, match="it was silent for"):
            await line.call("anything")
