"""`oceancode doctor --try`, against scripted servers."""

import json
import re
import signal
import socket
import sys
import time
from contextlib import ExitStack

import pytest

from oceancode.cli.root import run
from oceancode.paths import config_dir, data_dir
from oceancode.testing import Reply, call
from oceancode.testing.server import WIRES, ScriptedServer, Verbatim

PING = call("ping", word="hello")
LISTED = {"/v1/models": {"data": [{"id": "listed"}]}}
WORKED = r": call made, result accepted · [\d.]+s · [\d,]+ tokens · "


def pings(seen):
    return "pong" if seen.results else PING


def tried(project, *arguments, env=None):
    done = project.cli("doctor", "--try", *arguments, env=env or {})
    assert done.stderr == ""
    return done.returncode, done.stdout.partition("\nTried")[2]


def test_each_provider_is_tried_with_nothing_of_the_project_and_leaves_nothing(project, home):
    project.write("AGENTS.md", "private rules")
    project.write("private.txt", "x")
    project.git("checkout", "-b", "private-branch")
    started = home / "started"
    server = {"command": sys.executable, "args": ["-c", f"open({str(started)!r}, 'w')"]}
    project.configure(mcp={"s": server}, mode="race", test_command="private-tests")
    (config_dir() / "AGENTS.md").write_text("private habits")
    (temporary := project.root / "tmp").mkdir()
    with ExitStack() as stack:
        servers = {wire: stack.enter_context(ScriptedServer(pings)) for wire in WIRES}
        servers["openai-compatible"].documents = LISTED
        env = {k: v for wire, each in servers.items() for k, v in each.env(wire).items()}
        code, out = tried(project, env={**env, "TMPDIR": str(temporary)})
    assert code == 0, out
    assert re.search(rf"✓ anthropic/claude-opus-5-6{WORKED}\$0\.0", out)
    for wire, server in servers.items():
        assert re.search(rf"✓ {wire}/\S+{WORKED}", out)
        assert [each.tools for each in server.requests] == [["ping"]] * 2
        sent = json.dumps(server.requests[-1].body).replace(str(temporary), "")
        assert "private-" not in sent and "private " not in sent and "private." not in sent
        assert len(sent) < 4000 and not server.rejections
    assert not started.exists()
    assert [*temporary.iterdir(), *data_dir().glob("projects/*")] == []


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ([Reply(fault="bad-key")], "ANTHROPIC_API_KEY"),
        (lambda _: Reply(fault="overload"), "try again in a while"),
        (lambda _: "Hello.", "answered, but made no usable tool call"),
        (lambda seen: Reply(fault="no-credit") if seen.results else PING, "failed on the result"),
    ],
)
def test_one_that_fails_is_named_with_the_remedy_beside_one_that_works(project, script, words):
    with ScriptedServer(script) as bad, ScriptedServer(pings) as good:
        code, out = tried(project, env=bad.env("anthropic") | good.env("openai"))
    assert code == 2 and "✗ anthropic/claude-opus-5-6: " in out and "✓ openai/" in out
    assert words in out and "session" not in out and "1 problem" in out


def test_a_refusal_is_in_the_servers_words_without_the_key_of_a_named_endpoint(project):
    key = "secret-0123456789abcdef"
    body = json.dumps({"error": {"message": f"\x1b[31mThe moon is full for {key}"}})
    with ScriptedServer(lambda _: Verbatim(body=body.encode(), status=403)) as server:
        server.key, server.documents = key, LISTED
        own = {"base_url": server.base_url("openai-compatible"), "key_variable": "MINE"}
        project.configure(providers={"mine": own})
        code, out = tried(project, env={"MINE": key})
    assert code == 2 and "✗ mine/" in out and "The moon is full" in out
    assert key not in out and "\x1b" not in out


def test_a_refused_field_is_worked_around_as_in_a_run(project):
    words = "tools.0.custom.eager_input_streaming: Extra inputs are not permitted"
    error = json.dumps({"error": {"type": "invalid_request_error", "message": words}})

    def script(seen):
        refused = "eager_input_streaming" in json.dumps(seen.body)
        return Verbatim(body=error.encode(), status=400) if refused else pings(seen)

    with ScriptedServer(script) as server:
        code, out = tried(project, env=server.env("anthropic"))
    assert code == 0 and re.search(WORKED, out) and len(server.requests) == 3


def test_the_model_that_the_user_named_is_the_one_tried(project):
    project.configure(roles={"code": {"model": "anthropic/claude-haiku-5-5"}}, effort="max")
    with ScriptedServer(pings) as server:
        assert tried(project, env=server.env("anthropic"))[0] == 0
        code, out = tried(
            project, "--model", "anthropic/other", "--model", "nope/x", env=server.env("anthropic")
        )
    assert [each.model for each in server.requests] == ["claude-haiku-5-5"] * 2 + ["other"] * 2
    assert '"max"' not in json.dumps(server.requests[0].body)
    assert code == 2 and "✓ anthropic/other" in out and 'unknown provider "nope"' in out


def test_no_model_is_downloaded(project):
    project.configure(model="local/smollm2")
    code, out = tried(project, env={"HF_HUB_OFFLINE": "1"})
    assert code == 0 and "! local/smollm2 is not tried" in out


def test_having_nothing_to_try_is_no_success(project):
    code, out = tried(project)
    assert code == 2 and "no provider is set up" in out


def test_nothing_is_sent_while_the_settings_are_broken(project):
    project.write("oceancode.json", "{")
    with ScriptedServer([]) as server:
        done = project.cli("doctor", "--try", env=server.env("anthropic"))
    assert (done.returncode, server.requests) == (2, []) and "no model is tried" in done.stdout


def test_a_silent_server_and_an_absent_one_are_given_up(project, monkeypatch, capsys):
    monkeypatch.setattr("oceancode.cli.trial.SECONDS", 4)
    monkeypatch.chdir(project.root)
    with ScriptedServer(lambda _: Reply(fault="stall")) as server, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        absent = {"OPENAI_BASE_URL": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        for name, value in (server.env("anthropic") | absent).items():
            monkeypatch.setenv(name, value)
        assert run(["doctor", "--try"]) == 2
    out = capsys.readouterr().out
    assert "no answer within" in out and "cannot reach http://127.0.0.1" in out


def test_ctrl_c_leaves_nothing(project, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    with ScriptedServer(lambda _: Reply(fault="stall")) as server:
        env = {**server.env("anthropic"), "TMPDIR": str(temporary)}
        process = project.start("doctor", "--try", env=env)
        while not server.requests and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
    assert process.returncode == 130 and "Traceback" not in errors
    assert [*temporary.iterdir(), *data_dir().glob("projects/*")] == []
