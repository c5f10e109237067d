"""`oceancode -p`, as a script or a CI job meets it."""

import json
import os
import pty
import signal
import socket
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oceancode.cli.root import run
from oceancode.testing import Reply, call
from oceancode.testing.server import ScriptedServer

WIRE = "openai-compatible"
KEYS = (
    "type version session reason detail text mode badge steps seconds cost tokens spend plan "
    "files checks warnings refused proof"
)


def env(server):
    return server.env(WIRE) | {"OCEANCODE_MODEL": server.model(WIRE)}


def test_stdout_carries_only_the_answer_as_text(project):
    script = [
        Reply("Looking.", [call("write", path="a.txt", content="a")]),
        "Done \x1b[2J\x1b]0;x\x07now.",
    ]
    with ScriptedServer(script) as server:
        done = project.cli("-p", "go", env=env(server), stdin="piped words")
    assert (done.returncode, done.stdout) == (0, "Done now.\n")
    assert "write a.txt" in done.stderr
    assert server.requests[0].task == "go\n\npiped words"


def test_progress_names_a_call_by_its_words_and_never_by_raw_json(project):
    rows = [{"id": "1", "text": "Look", "status": "done"}]
    script = [call("todo", rows=rows), call("grep", pattern='"quoted"'), "Done."]
    with ScriptedServer(script) as server:
        done = project.cli("-p", "go", env=env(server))
    assert done.stderr.splitlines()[:3] == ["✓ Look", "· todo", '· grep "quoted"']


def test_jsonl_ends_with_the_json_object_and_continue_goes_on(project):
    with ScriptedServer(["One.", "Two."]) as server:
        first = project.cli("-p", "-", "--output", "jsonl", env=env(server), stdin="from stdin")
        second = project.cli(
            "--continue", "-p", "more", env=server.env(WIRE) | {"OCEANCODE_OUTPUT": "json"}
        )
    events = [json.loads(line) for line in first.stdout.splitlines()]
    result = json.loads(second.stdout)
    assert [event["type"] for event in events].index("result") == len(events) - 1
    assert list(events[-1]) == list(result) == KEYS.split()
    assert (result["session"], result["cost"], result["badge"]) == (
        events[-1]["session"],
        None,
        None,
    )
    assert [message.text for message in server.requests[1].messages] == [
        "from stdin",
        "One.",
        "more",
    ]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--max-cots", "1"], "--max-cost"),
        (["--max-time", "soon"], "90s"),
        (["--max-cost", "nan"], "dollars"),
        (["--model", "nobody/x"], "unknown provider"),
        (["--mode", "sol"], "solo"),
        (["--continue"], "no session"),
        (["--resume", "../x"], "sessions list"),
        (["--image", "missing.png", "--model", "ollama/m"], "no such file"),
    ],
)
def test_bad_usage_is_one_object_and_exit_2(project, flags, words):
    done = project.cli("-p", "go", "--output=json", *flags)
    result = json.loads(done.stdout)
    assert (done.returncode, result["reason"], list(result)) == (2, "cannot-run", KEYS.split())
    assert words in result["detail"]
    assert "Traceback" not in done.stderr


def test_an_unreachable_server_fails_soon_and_says_where(project):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        done = project.cli(
            "-p", "go", "--model", f"{WIRE}/m", env={"OPENAI_COMPATIBLE_BASE_URL": url}
        )
    assert (done.returncode, done.stdout) == (1, "")
    assert f"cannot reach {url}" in done.stderr


def test_a_bound_exits_3(project):
    with ScriptedServer([call("glob", pattern="*")]) as server:
        assert project.cli("-p", "go", "--max-steps", "1", env=env(server)).returncode == 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_with_a_result(project, number):
    flags = ["-p", "go", "--yes", "--output", "jsonl"]
    with (
        ScriptedServer([call("bash", command="sleep 600")]) as server,
        project.start(*flags, env=env(server)) as process,
    ):
        process.stdin.close()
        next(line for line in process.stdout if '"tool_started"' in line)
        process.send_signal(number)
        last = process.stdout.readlines()[-1]
    assert (process.returncode, json.loads(last)["reason"]) == (130, "interrupted")


def test_on_a_terminal_progress_is_drawn_and_text_stays_text(project):
    ours, theirs = pty.openpty()
    with ScriptedServer([call("bash", command="echo '[red]\x1b]0;title\x07'"), "ok"]) as server:
        process = subprocess.Popen(
            [sys.executable, "-m", "oceancode", "-p", "go"],
            cwd=project.root,
            env=os.environ | env(server) | {"TERM": "xterm-256color"},
            stdin=theirs,
            stdout=subprocess.DEVNULL,
            stderr=theirs,
        )
        os.close(theirs)
        screen = b""
        with os.fdopen(ours, "rb", buffering=0) as terminal, pytest.raises((OSError, EOFError)):
            while chunk := terminal.read(4096):
                screen += chunk
            raise EOFError
    assert process.wait() == 0
    assert b"[red]" in screen
    assert b"\x1b]0;" not in screen
    assert screen.rindex(b"\x1b[?25h") > screen.rindex(b"\x1b[?25l")


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["--version"], "asyncio httpx pluggy pydantic rich json5"),
        (["-p", "go"], "pydantic json5 rich pygments textual PIL mcp psutil yaml apprise"),
    ],
)
def test_a_start_loads_nothing_heavy_that_it_does_not_need(project, arguments, absent):
    project.configure(effort="low")
    with ScriptedServer(lambda seen: "ok") as server:
        for _ in range(2):  # the first start parses the settings and the mode
            done = project.cli(*arguments, env=env(server) | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "click" in loaded, loaded & set(absent.split())) == (0, True, set())


WORDS = [
    "--max-cost",
    "--max-time",
    "--max-steps",
    "--effort",
    "--agent",
    "--output",
    "json",
    "=",
    "-",
    "--",
    "1e999",
    "-1",
    "",
    "\udcff",
    "x",
    "modes",
    "show",
]


@given(st.lists(st.sampled_from(WORDS), max_size=5))
def test_any_command_line_gets_a_clear_refusal(project, monkeypatch, capsys, arguments):
    monkeypatch.chdir(project.root)
    assert run(arguments) == 2
    assert capsys.readouterr().err.strip()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_from_the_first_import_to_the_exit_leave_one_result(project, number):
    early = (
        "import os, sys, oceancode.cli\n"
        "def hook(event, details):\n"
        "    if event == 'import' and details[0] == 'click':\n"
        f"        os.kill(os.getpid(), {int(number)}), print(file=sys.stderr, flush=True)\n"
        "sys.addaudithook(hook), oceancode.cli.main()"
    )
    with (
        ScriptedServer([Reply(delay=60)]) as server,
        subprocess.Popen(
            [sys.executable, "-c", early, "-p", "go", "--output", "json"],
            cwd=project.root,
            env=os.environ | env(server),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process,
    ):
        process.stderr.readline()
        while process.poll() is None:
            process.send_signal(number)
            time.sleep(0.002)
        assert json.loads(process.stdout.read())["reason"] == "interrupted"
        assert (process.returncode, b"Traceback" in process.stderr.read()) == (130, False)


@pytest.mark.parametrize("prompt", ["- one\n- two", "---\ntitle: x\n---\nDo it", "--yes is lost"])
def test_a_prompt_may_begin_with_a_dash(project, prompt):
    with ScriptedServer(["Done."]) as server:
        assert project.cli("-p", prompt, "--max-time=1h 5m", env=env(server)).returncode == 0
    assert server.requests[0].task == prompt


def test_a_flag_that_names_a_session_beats_a_variable_that_names_another(project, work):
    first, _ = work("First"), work("Second")
    with ScriptedServer(["Done."]) as server:
        variables = env(server) | {"OCEANCODE_CONTINUE": "1"}
        project.cli("-p", "more", "--resume", first["session"], env=variables)
    assert server.requests[0].task == "First"


def test_a_closed_stderr_leaves_the_answer_alone(project):
    with ScriptedServer(["Done."]) as server:
        line = ["sh", "-c", '"$0" -m oceancode -p go 2>&- </dev/null', sys.executable]
        out = subprocess.check_output(line, cwd=project.root, env=os.environ | env(server))
    assert out == b"Done.\n"
