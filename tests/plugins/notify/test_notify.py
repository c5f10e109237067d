"""Notifications: a command, Apprise against a server on loopback, and the terminal."""

import asyncio
import json
import os
import pty
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from oceancode import CannotRun
from oceancode.testing import Reply, call
from oceancode.testing.server import ScriptedServer

WIRE = "openai-compatible"
SECRET = "s3cret-0123456789abcdef"
RECORD = 'cat >> "$HOME/news"'
TITLE = "Ocean Code in project: done · nothing was changed or run"
QUESTION = call("question", question="Which colour?")


def env(server):
    return server.env(WIRE) | {"OCEANCODE_MODEL": server.model(WIRE)}


def recorded(home):
    file = home / "news"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


async def warnings_of(project, script):
    """With those that come after the result, while the session closes."""
    async with project.open(script, interactive=False) as driver:
        driver.prompt("go")
        assert (await driver.finish()).result["reason"] == "done"
    events = [*driver.events, *[event async for event in driver.client.events()]]
    return sorted(event["text"] for event in events if event["type"] == "warning")


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if "hangs" in self.path:
            self.rfile.read(1)
            return
        self.server.posts.append((self.path, json.loads(body)))
        self.send_response(500 if "fails" in self.path else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.posts, server.url = [], f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


async def test_a_command_gets_the_news_as_data_and_no_providers_key(project, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    answer = "$(touch a) `touch b` \"; touch c; '%s {body}"
    show = 'printf %s "$OCEANCODE_NOTIFY_TITLE|$OCEANCODE_NOTIFY_BODY|$OPENAI_API_KEY" > ~/shown'
    project.configure(notify={"command": f"{RECORD}; {show}"})
    run = await project.run("go", [f"\x1b[2J{answer}"])
    [news] = recorded(home)
    assert (news["event"], news["session"]) == ("done", run.result["session"])
    assert news["body"].splitlines()[0] == answer
    assert news["proof"] == "none"
    assert (home / "shown").read_text() == f"{TITLE}|{news['body']}|"
    assert project.git("status", "--short") == ""


@pytest.mark.parametrize(("command", "proof"), [("true", "passed"), ("false", "failed")])
async def test_the_title_says_how_the_tests_fared(project, home, command, proof):
    project.configure(notify={"command": RECORD}, test_command=command)
    await project.run("go", [call("bash", command=command), "The tests pass."], yes=True)
    [news] = recorded(home)
    assert news["title"] == f"Ocean Code in project: done · tests {proof}"
    assert news["proof"] == proof


async def test_a_stop_and_a_card_notify_but_the_users_own_interrupt_does_not(project, home):
    project.configure(notify={"command": RECORD, "on": ["stopped", "ask"]})
    async with project.open([QUESTION, "ok", Reply(stop="refusal")]) as driver:
        driver.prompt("go")
        await until(lambda: recorded(home))
        driver.send({"type": "interrupt"})
        await driver.finish()
        for prompt in ("ends well", "is refused"):
            driver.prompt(prompt)
            await driver.finish()
    card, stop = recorded(home)
    assert (card["event"], card["reason"], card["card"]) == ("ask", "question", "k1")
    command = f"oceancode sessions answer {stop['session']} --text 'WORDS' --card k1"
    assert card["body"] == f"Which colour?\nAnswer: {command}"
    assert (stop["event"], stop["title"]) == ("stopped", TITLE.replace("done", "refused"))


@pytest.mark.parametrize(("after", "events"), [("1h", []), ("0.5s", ["ask", "done"])])
async def test_after_keeps_quiet_until_a_card_has_waited(project, home, after, events):
    project.configure(notify={"command": RECORD, "after": after})
    async with project.open([QUESTION, "ok"]) as driver:
        driver.prompt("go")
        await until(lambda: recorded(home) or not events)
        await asyncio.sleep(0.02)
        await driver.answer(None, "blue")
        await driver.finish()
    assert [each["event"] for each in recorded(home)] == events
    assert not [event async for event in driver.client.events() if event["type"] == "warning"]


async def test_a_projects_channels_wait_for_trust(project, home):
    project.write("oceancode.json", json.dumps({"notify": {"command": RECORD}}))
    [warning] = await warnings_of(project, ["ok"])
    assert "ignoring notify until" in warning and not recorded(home)
    assert project.cli("trust", "--yes").returncode == 0
    assert (await warnings_of(project, ["ok"]), len(recorded(home))) == ([], 1)


async def test_a_failing_command_is_a_warning(project):
    project.configure(notify={"command": f"echo no route to https://a/{SECRET} >&2; exit 7"})
    assert await warnings_of(project, ["ok"]) == [
        "notify.command exited with code 7: no route to https://…"
    ]


async def test_channels_that_hang_hold_up_no_run_and_are_ended(project, home, hook, monkeypatch):
    monkeypatch.setattr("oceancode.host.watchers.GRACE_SECONDS", 0.1)
    command = "sleep 600 & echo $! >> ~/news; wait"
    project.configure(notify={"command": command, "urls": [f"{hook.url}/hangs", hook.url]})
    async with project.open([QUESTION, "ok"]) as driver:
        driver.prompt("go")
        await until(lambda: hook.posts and recorded(home))
        started = psutil.Process().children(recursive=True)
        await driver.answer(None, "blue")
        assert (await driver.finish()).result["reason"] == "done"
    late = [each["text"] async for each in driver.client.events() if each["type"] == "warning"]
    assert late == ["notify did not finish within 0.1 s"]
    assert recorded(home)[0] in [each.pid for each in started]
    await until(lambda: not any(map(is_alive, started)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_a_headless_run_delivers_before_it_exits_and_no_url_reaches_a_log(project, home, hook):
    urls = [
        f"{hook.url}/ok/${{HOOK_TOKEN}}",
        f"{hook.url}/fails/{SECRET}",
        f"nonsense://{SECRET}",
        SECRET,
        f"{hook.url}/${{NOT_SET}}",
    ]
    project.configure(notify={"urls": urls})
    script = [call("bash", command="cat ~/.config/oceancode/*.json; env"), "All <b>done</b>"]
    with ScriptedServer(script) as server:
        variables = env(server) | {"HOOK_TOKEN": SECRET[::-1]}
        done = project.cli("-p", "go", "--yes", "--output", "jsonl", env=variables)
    assert (done.returncode, json.loads(done.stdout.splitlines()[-1])["reason"]) == (0, "done")
    post = dict(hook.posts)[f"/ok/{SECRET[::-1]}"]
    assert post["title"].endswith("done · nothing changed, no passing test run seen")
    assert post["type"] == "info"
    assert post["message"].startswith("All <b>done</b>\n")
    for words in (
        "urls[1] (json) was not delivered",
        "urls[2] (nonsense) is not a URL that Apprise knows",
        "urls[3] is not a URL",
        "urls[4] is left out: the variable NOT_SET is not set",
    ):
        assert words in done.stderr
    files = [path for path in home.rglob("*") if path.is_file() and "sessions" in path.parts]
    stored = "".join(path.read_text(errors="replace") for path in files)
    assert "HOOK_TOKEN=[key hidden]" in stored
    for secret in (SECRET, SECRET[::-1]):
        assert secret not in stored + done.stdout + done.stderr + server.requests[1].text


async def test_without_the_extra_the_warning_names_it(project, hook, tmp_path, monkeypatch):
    (tmp_path / "apprise.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    project.configure(notify={"urls": [hook.url]})
    [warning] = await warnings_of(project, ["ok"])
    assert "`notify` extra" in warning


async def test_a_misplaced_url_is_not_repeated_in_the_error(project):
    project.configure(notify={"urls": f"json://127.0.0.1/{SECRET}"})
    with pytest.raises(CannotRun, match=r"notify\.urls: should be a valid array") as refusal:
        await project.run("go", [])
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize("settings", [{}, {"notify": {"terminal": False}}])
def test_a_headless_run_on_a_terminal_notifies_by_default(project, settings, monkeypatch):
    for name in ("TMUX", "KITTY_WINDOW_ID", "VTE_VERSION"):
        monkeypatch.delenv(name, raising=False)
    project.configure(**settings)
    ours, theirs = pty.openpty()
    with ScriptedServer(["ok"]) as server:
        process = subprocess.Popen(
            [sys.executable, "-m", "oceancode", "-p", "go"],
            cwd=project.root,
            env=os.environ | env(server) | {"TERM": "xterm-256color"},
            stdin=theirs,
            stdout=subprocess.PIPE,
            stderr=theirs,
        )
        os.close(theirs)
        screen = b""
        with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                screen += chunk
    assert process.communicate()[0] == b"ok\n", screen
    assert screen.count(f"\x1b]9;{TITLE}\a\a".encode()) == (not settings)
