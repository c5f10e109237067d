"""Sessions on disk: reopening, locks, privacy, damage and a full disk."""

import errno
import os
import random

import pytest

from oceancode import CannotRun
from oceancode.session.store import SessionStore
from oceancode.testing import call

WORK = [
    call("todo", rows=[{"id": "a", "text": "a", "status": "done"}]),
    call("bash", command="echo hi"),
    "First.",
]


def folder(project):
    return SessionStore(project.root).latest()


@pytest.mark.parametrize("checkpoint", [None, b"", b"rubbish"])
async def test_a_session_reopens_whole_with_or_without_its_checkpoint(project, checkpoint):
    first = await project.run("one", WORK)
    if checkpoint is not None:
        (folder(project) / "checkpoint").write_bytes(checkpoint)
    second = await project.run("two", ["Second."], resume=first.result["session"][-6:])
    assert second.requests[0].messages[:5] == first.requests[-1].messages
    assert (second.result["plan"]["done"], second.result["steps"]) == (1, 1)


async def test_a_log_cut_at_any_byte_reopens_and_every_call_has_a_result(project):
    await project.run("one", [call("agent", task="sub"), *WORK[1:], *WORK])
    log = folder(project) / "log.jsonl"
    whole = log.read_bytes()
    start = whole.index(b"\n", whole.index(b'"message"')) + 1
    for size in random.Random(1).sample(range(start, len(whole)), 40):
        log.write_bytes(whole[:size])
        log.with_name("checkpoint").unlink()
        run = await project.run("two", ["ok"], resume="last")  # the model checks the history
        assert (run.result["reason"], run.of("tool_started")) == ("done", [])


async def test_a_second_opener_is_refused_by_name(project):
    session = (await project.run("one", ["ok"])).result["session"]
    async with project.open([], resume=session):
        with pytest.raises(CannotRun, match=f"{session} is open in process {os.getpid()}"):
            await project.run("two", [], resume=session)


async def test_a_session_in_which_nothing_was_said_is_not_the_last_one(project):
    session = (await project.run("one", ["ok"])).result["session"]
    async with project.open([]):
        pass
    assert folder(project).name == session


async def test_a_session_from_a_newer_version_is_left_alone(project):
    session = (await project.run("one", ["ok"])).result["session"]
    log = folder(project) / "log.jsonl"
    log.write_bytes(newer := log.read_bytes().replace(b'"version":1', b'"version":9', 1))
    log.with_name("checkpoint").unlink()
    with pytest.raises(CannotRun, match="newer Ocean Code"):
        await project.run("two", [], resume=session)
    assert log.read_bytes() == newer


async def test_files_are_private_and_hold_no_key(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key := "sk-very-secret-key")
    project.write("notes.txt", f"the key is {key}\n" * 2000)
    run = await project.run(
        "go", [[call("read", path="notes.txt"), call("bash", command="env")], "ok"], yes=True
    )
    assert key not in str(run.events) + run.requests[-1].text
    assert "ANTHROPIC_API_KEY" not in run.of("tool_result")[1]["text"]
    for path in [folder(project), *folder(project).rglob("*")]:
        assert path.stat().st_mode & 0o077 == 0
        assert path.is_dir() or key.encode() not in path.read_bytes()


async def test_a_full_disk_stops_the_run_before_an_unlogged_call_and_loses_nothing(
    project, monkeypatch
):
    real, full = os.pwrite, []

    def pwrite(descriptor, data, offset):
        if full:
            real(descriptor, data[:10], offset)
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(descriptor, data, offset)

    def script(seen):
        if seen.last == "go":
            full.append(True)
            return call("write", path="a", content="a")
        return "Recovered."

    monkeypatch.setattr(os, "pwrite", pwrite)
    async with project.open(script) as user:
        user.prompt("go")
        result = (await user.finish()).result
        assert (result["reason"], (project.root / "a").exists()) == ("failed", False)
        assert "No space left" in result["detail"]
        full.clear()
        user.prompt("again")
        assert (await user.finish()).result["text"] == "Recovered."
    (folder(project) / "checkpoint").unlink()
    run = await project.run("and now?", ["ok"], resume="last")
    assert run.requests[0].messages[1].calls[0].name == "write"


async def test_a_log_that_cannot_be_read_is_not_deleted_as_empty(project):
    session = (await project.run("one", ["ok"])).result["session"]
    log = folder(project) / "log.jsonl"
    log.write_bytes(damaged := log.read_bytes().replace(b'"', b"'"))
    async with project.open([], resume=session):
        pass
    assert log.read_bytes().startswith(damaged)
