import asyncio
import os
import signal
import subprocess

import psutil
import pytest

from oceancode.testing import call
from oceancode.testing.server import ScriptedServer
from oceancode.workspace.sandbox import linux


def runner():
    (found,) = [p for p in psutil.Process().children(True) if p.name().startswith("oceancode-run")]
    return found


def living_in(folder):
    found = psutil.process_iter(["cwd", "status", "name"])
    return [p for p in found if p.info["cwd"] == str(folder) and p.info["status"] != "zombie"]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


async def test_a_sandbox_that_dies_fails_the_call_and_is_started_again(project, tmp_path):
    daemon = "(setsid sh -c 'touch up; exec sleep 300' > /dev/null 2>&1 &)"
    commands = [f"{daemon}; sleep 300", "touch again", "touch ../beside"]
    async with project.open([[call("bash", command=each) for each in commands], "ok"]) as user:
        user.prompt("go")
        await until((project.root / "up").exists)
        runner().kill()
        died, again, beside = (await user.finish()).requests[-1].results
        # The open session may be asking git for the branch just now.
        assert not [each for each in living_in(project.root) if each.info["name"] != "git"]
    assert "The sandbox died" in died.text
    assert (died.is_error, again.is_error, beside.is_error) == (True, False, True)
    assert not (tmp_path / "beside").exists()


async def test_one_that_dies_between_commands_costs_nothing(project, in_turn):
    def kill(_):
        line = [runner(), *runner().parents()]
        our_child = line[line.index(psutil.Process()) - 1]
        line[0].kill()
        os.waitid(os.P_PID, our_child.pid, os.WEXITED | os.WNOWAIT)
        return call("bash", command="touch again")

    await project.run("go", in_turn(call("bash", command="true"), kill, "ok"))
    assert (project.root / "again").exists()


async def test_a_sandbox_that_cannot_start_runs_nothing(project, shell, monkeypatch):
    monkeypatch.setattr(linux, "_PROGRAM", "raise SystemExit('out of order')")
    _, results = await shell("touch new", "touch new")
    assert all("nothing was run: out of order" in result.text for result in results)
    assert not (project.root / "new").exists()


async def test_a_command_can_signal_neither_the_sandbox_nor_the_users_programs(shell):
    with subprocess.Popen(["sleep", "300"]) as theirs:
        try:
            start = "sleep 300 > /dev/null 2>&1 & echo $! > pid"
            _, results = await shell(start, f"kill {theirs.pid}", "kill $PPID", "kill $(cat pid)")
            assert theirs.poll() is None
        finally:
            theirs.kill()
    assert [result.is_error for result in results] == [False, True, True, False]


async def test_a_command_cannot_read_our_environment(shell):
    _, (result,) = await shell(f"wc -c < /proc/{os.getpid()}/environ")
    assert result.is_error


@pytest.mark.parametrize(
    ("ending", "with_runner"),
    [(signal.SIGKILL, False), (signal.SIGTERM, False), (signal.SIGKILL, True)],
)
async def test_even_a_daemon_ends_with_us(project, ending, with_runner):
    command = "(setsid sh -c 'touch up; sleep 300' > /dev/null 2>&1 &); sleep 300"
    with ScriptedServer([call("bash", command=command), "ok"]) as server:
        arguments = ("-p", "go", "--model", "openai-compatible/m")
        with project.start(*arguments, env=server.env("openai-compatible")) as engine:
            engine.stdin.close()
            await until((project.root / "up").exists)
            if with_runner:
                engine.send_signal(signal.SIGSTOP)  # It gets no chance to notice.
                runner().kill()
            engine.send_signal(ending)
    await until(lambda: not living_in(project.root))


@pytest.mark.parametrize("yes", [False, True])
async def test_a_command_that_outgrows_its_memory_is_ended(project, shell, python, yes):
    project.configure(sandbox={"max_memory": "60MB"})
    greedy = python("import time; held = b'x' * 150_000_000; time.sleep(300)")
    _, (ended, modest) = await shell(greedy, "sleep 0.2; echo fine", yes=yes)
    assert "over 60 MB of memory" in ended.text
    assert (ended.is_error, modest.text) == (True, "fine\n")


async def test_so_is_a_daemon(project, shell, python):
    project.configure(sandbox={"max_memory": "60MB"})
    greedy = "import os, time; print(os.getpid(), flush=True); x = b'x' * 10**8; time.sleep(300)"
    start = f"setsid -f {python(greedy)} > pid; until [ -s pid ]; do sleep 0.01; done"
    _, results = await shell(start, "while kill -0 $(cat pid); do sleep 0.05; done")
    assert any("left in the background was ended" in result.text for result in results)


async def test_a_process_id_means_the_same_outside(project, shell):
    project.configure(permissions={"bash": {"sh -c*": "allow"}})
    start = "sleep 301 > /dev/null 2>&1 & echo $! > pid; sleep 0.1"
    _, (_, seen) = await shell(start, "sh -c 'tr -d [:cntrl:] < /proc/$(cat pid)/cmdline'")
    assert seen.text == "sleep301"


async def test_a_flood_of_events_holds_nothing_up(shell, python):
    flood = python("import socket\nwhile True: socket.create_server(('127.0.0.1', 0)).close()")
    stops = "for n in $(seq 400); do setsid -w touch ../$n; done"
    _, results = await shell(f"{flood} &", f"{stops} &> /dev/null &", *["sleep 0.02"] * 25)
    assert not [result.text for result in results if result.is_error]
