"""A stored session, damaged. It is read by every command, and the model accepts what is left."""

import errno
import json
import os
import shutil

import pytest

from oceancode import CannotRun
from oceancode.session import checkpoint
from oceancode.session.log import Log
from oceancode.session.store import SessionStore
from oceancode.testing import Reply, call
from oceancode.testing.server import ScriptedServer

from .campaign import LONG
from .damage import Cases, damaged_bytes, damaged_value

WIRE = "anthropic"
pytestmark = pytest.mark.timeout(3600 if LONG else 300)


def work():
    yield Reply("First.", [call("todo", rows=[{"id": "1", "text": "a", "status": "done"}])], "Hm.")
    for offset in (1, 2, 3):
        yield call("read", path="long.txt", offset=offset)
    yield [call("agent", task="look"), call("bash", command="true", background=True)]
    yield call("workflow", task="look", agents={"scout": {}}, steps=[{"run": "scout"}])
    yield Reply("Writing.", [call("write", path="a.txt", content="a\n" * 9000)], "Hm.")


@pytest.fixture
async def stored(project, reachable, monkeypatch):
    """The folder of a session with a cut, blobs, a job and a sub-agent; and a way to restore it."""
    steps = work()

    def script(seen):
        if not seen.tools:
            return "A summary."
        if seen.task == "look":
            return "Looked." if seen.results else call("read", path="long.txt", limit=3)
        return next(steps, "Done.")

    project.write("long.txt", "a line of some length\n" * 900)
    with ScriptedServer(script, keep_requests=False) as server:
        reachable.add(server.server_address)
        for name, value in server.env(WIRE).items():
            monkeypatch.setenv(name, value)
        project.configure(tideline={"tokens": 20_000})
        run = await project.run("Work", yes=True)
        assert run.of("cut") and run.of("job_ended") and run.of("agent_ended")
        folder = SessionStore(project.root).latest()
        sound = shutil.copytree(folder, project.root.with_name("sound"))

        def restored():
            shutil.rmtree(folder.parent)
            return shutil.copytree(sound, folder)

        yield restored


async def assert_usable(project, command, session):
    for words in (["list"], ["show", session], ["report", session]):
        assert (await command("sessions", *words))[0] in (0, 2)
    try:
        result = (await project.run("Go on", resume=session)).result
    except CannotRun:
        return None
    assert result["reason"] in ("done", "cannot-run"), result["detail"]
    json.dumps(result, allow_nan=False)
    return result


def damaged_log(chance, data):
    lines = data.splitlines(keepends=True)
    at, how = chance.randrange(len(lines)), chance.random()
    if how < 0.3:
        return damaged_bytes(chance, data)
    if how < 0.4:
        del lines[at]
    elif how < 0.5:
        lines.insert(chance.randrange(len(lines)), lines[at])
    else:
        lines[at] = json.dumps(damaged_value(chance, json.loads(lines[at]))).encode() + b"\n"
    return b"".join(lines)


async def test_a_damaged_log_opens_and_goes_on(project, command, stored):
    for case in Cases("log", 40, 3000):
        with case as chance:
            folder = stored()
            log = folder / "log.jsonl"
            log.write_bytes(damaged_log(chance, log.read_bytes()))
            if chance.random() < 0.5:
                (folder / "checkpoint").unlink()
            await assert_usable(project, command, folder.name)


async def test_a_damaged_blob_is_never_taken_for_the_real_one(project, command, stored):
    for case in Cases("blob", 6, 200):
        with case as chance:
            folder = stored()
            sound = list(Log(folder).forward())
            blob = chance.choice(sorted(folder.glob("blobs/*")))
            blob.write_bytes(damaged_bytes(chance, blob.read_bytes()))
            for before, after in zip(sound, list(Log(folder).forward()), strict=True):
                assert after == before or "missing from the disk" in str(after)
            assert (await assert_usable(project, command, folder.name))["reason"] == "done"


async def test_a_damaged_checkpoint_changes_nothing(stored):
    folder = stored()
    file = folder / "checkpoint"
    sound = file.read_bytes()
    file.unlink()
    replayed = checkpoint.load(Log(folder))
    for case in Cases("checkpoint", 100, 5000):
        with case as chance:
            file.write_bytes(damaged_bytes(chance, sound))
            assert checkpoint.load(Log(folder)) == replayed


async def test_damage_is_told_and_the_rest_of_the_history_is_kept(project):
    project.write("a.txt", "a\n")
    await project.run("One", [call("read", path="a.txt"), "Read."])
    log = SessionStore(project.root).latest() / "log.jsonl"
    log.write_bytes(log.read_bytes().replace(b'{"type":"tool_result"', bytes(21)))
    run = await project.run("Two", ["Done."], resume="last")
    assert "damaged records" in run.result["warnings"][0]
    assert "missing from the stored session" in run.requests[0].results[0].text
    assert (run.requests[0].task, run.requests[0].messages[-2].text) == ("One", "Read.")


@pytest.mark.parametrize("damaged", ["", "é" * 300, "../../1-2", "9" * 400 + "-1", "1-\0"])
async def test_a_damaged_id_of_a_recording_is_passed_over(project, command, damaged):
    run = await project.run("One", [call("write", path="a.txt", content="a\n"), "Done."])
    folder = SessionStore(project.root).latest()
    log, sound = folder / "log.jsonl", json.dumps(run.of("recording")[0]["id"])
    log.write_text(log.read_text().replace(sound, json.dumps(damaged)))
    (folder / "checkpoint").unlink()
    assert (await command("sessions", "report", folder.name))[0] == 0
    assert (await command("undo"))[0] == 0
    assert not (project.root / "a.txt").exists()


async def test_a_checkpoint_that_outlived_the_end_of_its_log_is_not_believed(project):
    """A power cut can leave it so, and the log then grows past that place again."""
    await project.run("One", ["A long answer. " * 50])
    folder = SessionStore(project.root).latest()
    stale, log = (folder / "checkpoint").read_bytes(), folder / "log.jsonl"
    log.write_bytes(log.read_bytes().partition(b"A long answer")[0])
    await project.run("Two", ["Another answer. " * 200], resume="last")
    truth = checkpoint.load(Log(folder))
    (folder / "checkpoint").write_bytes(stale)
    assert checkpoint.load(Log(folder)) == truth


async def test_a_disk_that_fills_at_the_last_answer_is_told(project, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run = await project.run("Go", lambda _: monkeypatch.setattr(os, "pwrite", no_room) or "Done.")
    assert (run.result["reason"], run.result["text"]) == ("done", "Done.")
    assert "No space left" in run.result["warnings"][0]
