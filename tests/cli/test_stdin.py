"""What is piped to a headless run reaches the model, or the result says that it did not."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from oceancode.protocol.commands import MAX_PROMPT
from oceancode.testing.server import ScriptedServer

IMPATIENT = (
    "import oceancode.cli, oceancode.cli.stdin as stdin\n"
    "stdin.QUIET_WAIT, stdin.PIPE_WAIT = 0.05, {pipe_wait}\n"
    "oceancode.cli.main()"
)


@contextmanager
def started(project, prompt="Review this", stdin=subprocess.PIPE, pipe_wait=60):
    program = [sys.executable, "-P", "-c", IMPATIENT.format(pipe_wait=pipe_wait)]
    with (
        ScriptedServer(["Done."]) as server,
        subprocess.Popen(
            [*program, "-p", prompt, "--output", "json"],
            cwd=project.root,
            env=os.environ | server.env("anthropic"),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process,
    ):
        yield process, server


def test_input_that_starts_late_is_waited_for(project):
    with started(project) as (process, server):
        assert b"waiting up to" in process.stderr.readline()
        result = json.loads(process.communicate(b"late words")[0])
    assert (server.requests[0].task, result["warnings"]) == ("Review this\n\nlate words", [])


def test_a_pipe_that_never_speaks_is_given_up_with_a_warning_in_the_result(project):
    with started(project, pipe_wait=0.1) as (process, server):
        result = json.loads(process.stdout.read())
    assert (result["reason"], server.requests[0].task) == ("done", "Review this")
    assert "nothing came on stdin" in result["warnings"][0]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows who writes to a pipe")
def test_a_command_in_a_pipeline_is_given_longer(project):
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as slow,
        started(project, stdin=slow.stdout, pipe_wait=0.05) as (process, server),
    ):
        note = process.stderr.readline()
        slow.stdin.write(b"3 tests failed")
        slow.stdin.close()
        process.communicate()
    assert b"waiting up to 5m" in note
    assert server.requests[0].task.endswith("3 tests failed")


def test_line_ends_are_kept_and_replaced_bytes_are_told_of(project):
    with started(project) as (process, server):
        result = json.loads(process.communicate(b"\xef\xbb\xbf-a\r\n+a\n+caf\xe9")[0])
    assert server.requests[0].task == "Review this\n\n-a\r\n+a\n+caf\ufffd"
    assert "not UTF-8" in result["warnings"][0]


def test_text_past_the_limit_is_refused_even_if_the_limit_falls_on_white_space(project):
    with started(project, "-") as (process, server):
        result = json.loads(process.communicate(b"x" * (MAX_PROMPT - 5) + b"\n" * 9 + b"more")[0])
    assert (result["reason"], server.requests) == ("cannot-run", [])
    assert "put it in a file" in result["detail"]
