"""Keeping the machine awake, with fake programs on the path."""

import asyncio
import os
import sys
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

from oceancode.testing import Reply, call
from oceancode.testing.server import ScriptedServer

QUESTION = call("question", question="Which colour?")
HOLD = 'echo $$ >> "$HOME/holders"; exec cat'
OLD = "case $1 in --no-ask*) echo \"unrecognized option '$1'\" >&2; exit 1;; esac; "
REMOTE = 'case $* in *what=sleep*) echo "Access denied" >&2; exit 1;; esac; '


@pytest.fixture
def fake(home, tmp_path, monkeypatch):
    """`fake(name, script)` installs a program that first notes its arguments."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setattr("oceancode_awake.watcher.DELAY_SECONDS", 0)
    on("linux", monkeypatch)

    def fake(name, script=HOLD):
        (folder / name).write_text(f'#!/bin/sh\necho "{name} $*" >> "$HOME/calls"\n{script}\n')
        (folder / name).chmod(0o755)

    return fake


def on(platform, monkeypatch):
    monkeypatch.setattr("oceancode_awake.inhibitors.sys", SimpleNamespace(platform=platform))


def lines(file):
    return file.read_text().splitlines() if file.exists() else []


def holders(home):
    return [pid for pid in map(int, lines(home / "holders")) if is_alive(pid)]


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


async def test_the_hold_spans_queued_runs_and_ends_with_the_last(project, home, fake):
    fake("systemd-inhibit")
    async with project.open([QUESTION, "ok", QUESTION, "ok"]) as user:
        user.prompt("go")
        await until(lambda: holders(home))
        user.send({"type": "prompt", "text": "more", "mode": "solo"})
        await user.answer(None, "blue")
        await user.finish()
        await user.answer(None, "red")
        assert len(holders(home)) == 1
        await user.finish()
        await until(lambda: not holders(home))
    [started] = lines(home / "calls")
    assert started.startswith("systemd-inhibit --no-ask-password --what=sleep --who=Ocean Code")


@pytest.mark.parametrize(
    ("platform", "desktop", "script", "expected"),
    [
        ("darwin", "", HOLD, ["caffeinate -i cat"]),
        ("linux", "", OLD + HOLD, ["systemd-inhibit --what=sleep"]),
        ("linux", "", OLD + REMOTE + HOLD, ["systemd-inhibit --what=idle"]),
        ("linux", "KDE", REMOTE + HOLD, ["systemd-inhibit --no-ask-password --what=idle"]),
        ("linux", "ubuntu:GNOME", HOLD, ["--inhibit suspend cat", "--what=sleep"]),
    ],
)
async def test_each_system_gets_a_lock_that_it_allows(
    project, home, fake, monkeypatch, platform, desktop, script, expected
):
    on(platform, monkeypatch)
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", desktop)
    for name in ("caffeinate", "systemd-inhibit", "gnome-session-inhibit"):
        fake(name, script)
    async with project.open([QUESTION]) as user:
        user.prompt("go")
        await until(lambda: len(holders(home)) == len(expected))
    last = sorted(lines(home / "calls")[-len(expected) :])
    assert all(words in line for words, line in zip(expected, last, strict=True)), last
    assert holders(home) == []


async def test_a_program_that_fails_is_not_heard_of(project, home, fake, capfd):
    fake("systemd-inhibit", "echo no bus; echo no bus >&2; exit 1")
    async with project.open([QUESTION, "ok"]) as user:
        user.prompt("go")
        await until(lambda: len(lines(home / "calls")) == 2)
        await user.answer(None, "blue")
        result = (await user.finish()).result
    assert (result["reason"], result["warnings"]) == ("done", [])
    assert (len(lines(home / "calls")), *capfd.readouterr()) == (2, "", "")


@pytest.mark.parametrize("settings", [{"away": {"keep_awake": False}}, {"notify": {"on": []}}])
async def test_a_change_of_the_settings_leaves_no_hold_behind(project, home, fake, settings):
    fake("systemd-inhibit")
    async with project.open([QUESTION]) as user:
        user.prompt("go")
        await user.until("ask")
        await until(lambda: holders(home))
        [first] = holders(home)
        project.configure(**settings)
        await user.client.query("save_setting", key="effort", value="low")
        await until(lambda: not is_alive(first))
    assert holders(home) == []


async def test_a_kill_ends_even_a_program_that_reads_no_pipe(project, home, fake):
    fake(
        "caffeinate" if sys.platform == "darwin" else "systemd-inhibit",
        HOLD.replace("cat", "sleep 600"),
    )
    wire = "openai-compatible"
    with (
        ScriptedServer([Reply(delay=60)]) as server,
        project.start("-p", "go", "--model", server.model(wire), env=server.env(wire)) as process,
    ):
        try:
            process.stdin.close()
            await until(lambda: holders(home))
        finally:
            process.kill()
    await until(lambda: not holders(home))
    assert len(lines(home / "holders")) == 1
