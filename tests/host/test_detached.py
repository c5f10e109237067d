"""A session in a process of its own, driven by `attach` and by the command line."""

import asyncio
import json
import os
import signal
import socket
import stat
import sys
import threading

import pytest

from oceancode import CannotRun, Launch, StoredSession, attach, live_sessions
from oceancode.client import connection, remote
from oceancode.host.serving import wire
from oceancode.paths import data_dir
from oceancode.session.live import socket_path
from oceancode.testing import Reply, call
from oceancode.testing.project import Driver
from oceancode.workspace.sandbox.support import support

ASK = call("question", question="Which colour?", options=["Red", "Blue"])
LOOP = call("schedule", every="1h", prompt="Look again")


async def until(condition):
    async with asyncio.timeout(60):
        while not (found := condition()):
            await asyncio.sleep(0.02)
    return found


async def nothing_is_left():
    await until(lambda: not any((data_dir() / "live").iterdir()))


async def at_a_card(**launch):
    user = Driver(await attach(Launch(**launch)), None)
    await user.client.submit("Go")
    return user, await user.until("ask")


def socket_of(user):
    return socket_path(user.client.session_id, live_sessions()[0]["pid"])


def say_to(path, words):
    with socket.socket(socket.AF_UNIX) as raw, wire.address(path) as address:
        raw.connect(address)
        raw.sendall(words)
        raw.shutdown(socket.SHUT_WR)
        return json.loads(raw.makefile().readline())


async def test_a_stuck_host_is_waited_for_once_and_does_not_do_what_was_given_up(
    project, serve, monkeypatch
):
    serve([ASK, "Done."])
    user, card = await at_a_card(cwd=project.root)
    client, pid = user.client, live_sessions()[0]["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        with monkeypatch.context() as patched:
            patched.setattr(connection, "PATIENCE", 0.05)
            with pytest.raises(CannotRun, match="has not answered"):
                client.send({"type": "prompt", "text": "Given up"})
            patched.setattr(connection.Connection, "read_now", pytest.fail)
            with pytest.raises(CannotRun, match="has not answered"):
                client.send({"type": "interrupt"})
    finally:
        os.kill(pid, signal.SIGCONT)
    assert not (await client.query("overview"))["queued"]
    client.send({"type": "answer", "id": card["id"], "choice": 0})
    assert (await user.until("result"))["text"] == "Done."
    await client.close()
    await nothing_is_left()


def test_a_detached_run_is_listed_answered_and_waited_for(project, serve, tmp_path):
    server = serve([ASK, "Blue it is.", "Noted."])
    session = project.cli("-p", "--detach", "Go").stdout.strip()
    waiter = project.start("sessions", "wait", session, "--output", "json")
    next(line for line in waiter.stderr if "sessions answer" in line)
    [listed] = json.loads(project.cli("ps", "--json").stdout)
    assert (listed["id"], listed["project"]) == (session, str(project.root))
    assert (listed["state"], listed["cards"][0]["options"]) == ("needs-answer", ["Red", "Blue"])
    assert listed["cost"] > 0 and f"answer {session} NUMBER" in project.cli("ps").stdout
    wrong = project.cli("sessions", "answer", session, "3")
    assert wrong.returncode == 2 and "1. Red; 2. Blue or --text" in wrong.stderr

    elsewhere = type(project)(tmp_path / "elsewhere")
    assert "Blue" in elsewhere.cli("sessions", "answer", session[-4:], "2").stdout
    result = json.loads(waiter.communicate()[0])
    assert (waiter.returncode, result["text"]) == (0, "Blue it is.")
    assert "answered: Blue" in server.requests[1].last

    assert elsewhere.cli("sessions", "send", session, "One more thing").returncode == 0
    assert elsewhere.cli("sessions", "wait", session).stdout == "Noted.\n"
    asyncio.run(nothing_is_left())


def test_a_run_that_cannot_start_is_not_reported_as_detached(project):
    done = project.cli("-p", "--detach", "Go")
    assert (done.returncode, done.stdout) == (2, "") and "model" in done.stderr


async def test_an_answer_from_a_shell_with_no_key_is_kept_and_says_so(project, serve):
    hand_over = call("agent", task="Touch", type="general")
    project.configure(access="ask")
    serve([hand_over, call("bash", command="touch a")])
    await at_a_card()
    os.kill(live_sessions()[0]["pid"], signal.SIGKILL)
    await nothing_is_left()
    done = project.cli("sessions", "answer", "last", "1", env={"ANTHROPIC_API_KEY": ""})
    assert done.returncode == 2 and "is kept, but the work cannot go on" in done.stderr
    assert "ANTHROPIC_API_KEY" in done.stderr and not StoredSession("last").cards


async def test_front_ends_share_a_session_and_the_first_answer_wins(project, serve, monkeypatch):
    monkeypatch.setenv("COLOUR", "teal")
    server = serve([ASK, call("bash", command="echo $COLOUR"), "Done."])
    first, card = await at_a_card(assume_yes=True)
    async with attach(Launch(resume="last", bounds={"max_steps": 9})) as client:
        second = Driver(client, None)
        assert (await second.until("ask"))["id"] == card["id"] and client.running
        assert next(each for each in client.history() if each["type"] == "message")["text"] == "Go"
        assert "goal" in client.commands and client.project.root == project.root
        await first.until("status", lambda event: event["bounds"]["max_steps"] == 9)
        with pytest.raises(CannotRun, match="started without this --allow"):
            await attach(Launch(resume="last", allow=[("bash", "rm *")]))
        second.send({"type": "answer", "id": card["id"], "choice": 1})
        with pytest.raises(CannotRun, match=r'another answer came first \("Blue"\)'):
            first.send({"type": "answer", "id": card["id"], "choice": 0})
        assert (await first.finish()).result == (await second.finish()).result
        assert (await client.query("spend"))["run"]["steps"] == 3 and not client.running
    assert "teal" in server.requests[2].last and live_sessions()[0]["state"] == "idle"
    await first.client.close()
    await nothing_is_left()


@pytest.mark.parametrize("leave", ["close", "detach", "bound"])
async def test_the_run_in_hand_goes_on_but_a_loop_only_if_that_is_wanted(project, serve, leave):
    has_left = threading.Event()
    serve(lambda seen: has_left.wait(60) and "Done." if seen.results else LOOP)
    async with attach(Launch(bounds={"max_cost": 5} if leave == "bound" else {})) as client:
        await client.submit("Go")
        await Driver(client, None).until("job_started")
        if leave == "detach":
            client.send({"type": "detach"})
    has_left.set()
    await until(lambda: StoredSession("last").outcome == "done")
    if leave != "close":
        await asyncio.sleep(0.2)
        assert live_sessions()[0]["state"] == "waiting"
        assert "Stopped" in project.cli("sessions", "stop", "last").stdout
    await nothing_is_left()
    warnings = [
        each["text"] for each in StoredSession("last").events() if each["type"] == "warning"
    ]
    assert any("loop j1" in each for each in warnings) == (leave == "close")


async def test_a_kill_is_final_and_an_answer_carries_the_work_on(project, serve):
    server = serve([ASK, call("bash", command="pwd"), LOOP, "Done."])
    cwd = project.write("api/a.txt", "").parent
    user, _ = await at_a_card(cwd=cwd, test_command="make check")
    user.send({"type": "detach"})
    os.kill(live_sessions()[0]["pid"], signal.SIGKILL)
    assert "has ended; use `oceancode --resume" in (await user.until("notice"))["text"]
    await nothing_is_left()
    with pytest.raises(CannotRun, match="has ended"):
        user.prompt("Hello?")
    assert project.cli("sessions", "wait", "last").returncode == 130
    assert "was killed" in project.cli("attach", "last").stderr and len(server.requests) == 1
    assert project.cli("sessions", "answer", "last", "--text", "Green").returncode == 0
    assert project.cli("sessions", "wait", "last").returncode == 0
    assert '"Which colour?": Green' in server.requests[1].last
    assert server.requests[2].last.strip() == str(cwd) and "make check" in server.requests[2].system
    assert live_sessions()[0]["state"] == "waiting"


async def test_stopping_a_killed_session_withdraws_its_cards(project, serve):
    server = serve([ASK])
    await at_a_card()
    os.kill(live_sessions()[0]["pid"], signal.SIGKILL)
    await nothing_is_left()
    assert project.cli("sessions", "stop", "last").returncode == 0
    assert not StoredSession("last").cards and len(server.requests) == 1


async def test_bad_clients_are_told_and_do_not_harm_the_run(project, serve, monkeypatch):
    serve([ASK, Reply("word " * 100_000)])
    user, card = await at_a_card()
    path = socket_of(user)
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]
    for rubbish in (b"", b"GET / HTTP/1.1\r\n\r\n", b"\xff\0\n", b"[]\n", b"[" * 10**5 + b"\n"):
        assert "no request" in say_to(path, rubbish)["error"]
    assert "needs the key" in say_to(path, remote.request("send"))["error"]
    assert "unknown command" in say_to(path, remote.request("send", command={"type": "x"}))["error"]
    with monkeypatch.context() as patch, pytest.raises(CannotRun, match=r"this is 9\.9; let it"):
        patch.setattr(remote, "__version__", "9.9")
        await attach(user.client.session_id)
    async with attach(user.client.session_id) as stalled:
        user.send({"type": "answer", "id": card["id"], "choice": 0})
        assert (await user.finish()).result["reason"] == "done"
        assert (await Driver(stalled, None).finish()).result["text"].count("word") == 100_000


async def test_a_long_path_and_a_stale_socket_are_no_obstacle(project, serve, monkeypatch, home):
    monkeypatch.setenv("XDG_DATA_HOME", str(home / ("long" * 50)))
    serve([ASK])
    (live := data_dir() / "live").mkdir(parents=True)
    (live / "20270101-000000-dead.1").symlink_to(home)
    (live / "20270101-000000-dead.1.sock").touch()
    user, _ = await at_a_card()
    assert [each["state"] for each in live_sessions()] == ["needs-answer"]
    user.send({"type": "halt"})
    await user.client.close()
    await nothing_is_left()


async def test_a_plain_run_is_listed_and_can_be_stopped_but_not_joined(project, serve):
    server = serve([Reply("Late.", delay=60)])
    run = project.start("-p", "Go")
    run.stdin.close()
    await until(lambda: server.requests)
    [listed] = live_sessions()
    assert (listed["pid"], listed["state"], listed["attachable"]) == (run.pid, "working", False)
    with pytest.raises(CannotRun, match=f"open in process {run.pid}"):
        await attach(listed["id"])
    assert project.cli("sessions", "stop", "last").returncode == 0
    with run:
        assert run.wait() == 130


@pytest.mark.skipif(bool(support().lack), reason="no sandbox works here")
async def test_no_sandboxed_command_reaches_the_socket(project, serve):
    knock = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1]); print('in')"
    named = []
    server = serve(lambda seen: "Done." if seen.results else call("bash", command=named[0]))
    async with attach(Launch()) as client:
        user = Driver(client, None)
        with wire.address(socket_of(user)) as address:
            named.append(f'{sys.executable} -c "{knock}" {address}')
            user.prompt("Go")
            await user.finish()
            assert os.system(f"{named[0]} >/dev/null") == 0
    assert "Error: [Errno" in server.requests[1].last and "\nin" not in server.requests[1].last


async def test_a_fan_out_runs_detached_and_its_pick_can_be_read_and_answered(project, serve):
    project.write("a.txt", "old\n")
    project.commit()

    def script(seen):
        return "Changed." if seen.results else call("bash", command="echo new > a.txt")

    serve(script)
    project.write(
        ".oceancode/modes/duel.jsonc",
        """{"name": "Duel", "summary": "s", "flow": "script", "agents": {"a": {"write": true}},
        "steps": [{"times": 2, "copy": true, "steps": [{"run": "a"}]}, {"check": "pick"}]}""",
    )
    started = project.cli("-p", "--detach", "--mode", "duel", "Change it")
    assert started.returncode == 0, started.stderr
    await until(lambda: live_sessions()[0]["cards"])
    assert "+new" in project.cli("sessions", "report", "last").stdout
    assert project.cli("sessions", "answer", "last", "1").returncode == 0
    assert project.cli("sessions", "wait", "last").returncode == 0
    assert project.read("a.txt") == "new\n"


def test_a_loop_that_is_sent_to_a_session_which_was_never_detached_is_a_warning(project, serve):
    serve(["Done.", LOOP, "Looping."])
    project.cli("-p", "Go")
    assert project.cli("sessions", "send", "last", "Keep looking").returncode == 0
    asyncio.run(nothing_is_left())
    assert "only after a detach" in project.cli("sessions", "report", "last").stdout
