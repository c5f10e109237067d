"""Undo after kills, and with a store that is full, damaged, old or another project's."""

import asyncio
import errno
import os
import shutil
import time

import psutil
import pytest

from oceancode.errors import CannotRun
from oceancode.paths import project_data_dir
from oceancode.workspace.local.undo import content_store, ending, history
from oceancode.workspace.local.undo.actions import Undo

from .recording import (
    LARGE,
    command,
    last_run_diff,
    redo,
    shell,
    start,
    step,
    undo,
)

pytestmark = pytest.mark.usefixtures("feed")


@pytest.mark.parametrize("with_git", [True, False])
async def test_a_new_project_at_the_same_path_has_no_history(folder, with_git):
    def make():
        folder.write("a", "x")
        with_git and folder.git("init", "-q")

    folder.git("init", "-q") if with_git else None
    await command(folder, "printf x > a")
    shutil.rmtree(folder.root)
    time.sleep(0.02)
    make()
    assert await last_run_diff(folder.root) == ""
    with pytest.raises(CannotRun, match=r"Nothing to undo.*earlier project"):
        await undo(folder.root)
    assert await undo(folder.root, force=True) == ["a"]


@pytest.mark.parametrize("seconds", [0, 0.005, 0.2])
async def test_a_run_that_only_read_leaves_nothing_behind(repo, seconds):
    children = psutil.Process().children()
    run = start(repo)
    await asyncio.sleep(seconds)
    assert await run.finish() == []
    assert psutil.Process().children() == children
    assert len(asyncio.all_tasks()) == 1
    assert not list(project_data_dir(repo.root).glob("undo/work/*"))


def _full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("fault", ["install git", "No space left"])
async def test_a_run_that_is_not_recorded_warns_once_and_is_never_passed_over(
    repo, monkeypatch, fault
):
    await command(repo, "touch earlier")
    warnings, logged = [], {}
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "") if "git" in fault else patch.setattr(
            content_store.ContentStore, "create", _full_disk
        )
        run = start(repo, warnings.append, log=lambda id, why: logged.update({id: ("s", why)}))
        for path in (None, repo / "a", None):
            await step(run, lambda: repo.write("a", "x"), path)
        assert await run.changed_since_last_call()
        assert await run.finish() == ["a"]
    assert len(warnings) == 1 and "Undo is off" in warnings[0] and fault in warnings[0]
    for _ in range(2):
        with pytest.raises(CannotRun, match=f"not recorded.*{fault}"):
            await Undo(repo.root, logged).undo()
    await Undo(repo.root, logged).skip()
    assert list((await Undo(repo.root, logged).undo())["files"]) == ["earlier"]


def _flip(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


DAMAGE = {
    "no store": (".", shutil.rmtree, "missing"),
    "no journal": ("runs/*", os.unlink, "missing"),
    "a flipped bit": ("runs/*", _flip, "damaged"),
    "half a journal": ("runs/*", lambda f: os.truncate(f, f.stat().st_size // 2), "breaks off"),
    "no objects": ("objects/??", shutil.rmtree, "damaged"),
    "bad objects": ("objects/??/*", _flip, "damaged"),
    "no large file": ("bulky/*", os.unlink, "damaged"),
    "half a large file": ("bulky/*", lambda file: os.truncate(file, 99), "damaged"),
}


@pytest.mark.parametrize("damage", DAMAGE)
async def test_a_damaged_store_is_a_refusal_and_the_next_run_is_recorded(repo, damage):
    shell(repo, f"echo secret > .env; {LARGE} large.log")()
    logged = {}
    line = "rm .env large.log; touch made"
    await command(repo, line, log=lambda id, why: logged.update({id: ("s", why)}))
    pattern, harm, words = DAMAGE[damage]
    store = project_data_dir(repo.root) / "undo"
    for file in [store] if pattern == "." else list(store.glob(pattern)):
        harm(file)
    files = repo.files()
    with pytest.raises(CannotRun, match=words):
        await Undo(repo.root, logged).undo()
    assert repo.files() == files
    await command(repo, "rm text.txt")
    assert await undo(repo.root) == ["text.txt"] and repo.files() == files


async def test_the_store_is_bounded(repo, monkeypatch):
    monkeypatch.setattr(history, "RUNS_KEPT", 2)
    monkeypatch.setattr(history, "DAYS_KEPT", 0)
    logged, past = {}, history.UndoHistory(repo.root)
    for value in "abcd":
        line = f"printf {value} > text.txt"
        await command(repo, line, log=lambda id, why: logged.update({id: ("s", why)}))
    forgotten = past.contents.store.put(b"a")
    os.utime(past.contents.folder / "tidied", (1e9, 1e9))
    await past.tidy()
    assert not await past.contents.store.present([forgotten], use_alternates=False)
    for expected in "cb":
        await Undo(repo.root, logged).undo()
        assert repo.read("text.txt") == expected
    with pytest.raises(CannotRun, match="Nothing to undo"):
        await Undo(repo.root, logged).undo()


KILLED_RUN = """
    from oceancode.workspace.local.undo.recorder import Owner, Recorder
    run = Recorder(root, Owner("s", os.pipe()[0], print, print), "go")
    await run.before_edit(root / "text.txt", lambda: True)
    (root / "text.txt").write_text("top\\n" + (root / "text.txt").read_text())
    await run.settle()
    (root / "mine.txt").write_text("by the user")
    await run.before_command(lambda: False)
    (root / "made.txt").write_text("by a command")
    (root / "image.bin").unlink()
    print("written")
    await asyncio.sleep(100)
"""


def last_record(repo):
    return history.UndoHistory(repo.root).runs({})[0]


def until_written(child):
    assert "written\n" in iter(child.stdout.readline, "")


async def test_a_killed_run_is_undone_and_later_changes_are_kept(repo, spawn, eventually):
    files = repo.files() | {"mine.txt": (b"by the user", False)}
    child = spawn(repo, KILLED_RUN)
    until_written(child)
    child.kill()
    eventually(lambda: last_record(repo).ended)
    repo.replace("text.txt", "line 20", "mine")
    (repo / "tool.sh").unlink()
    assert await undo(repo.root) == ["image.bin", "made.txt", "text.txt"]
    del files["tool.sh"]
    assert repo.files() == files | {"text.txt": (repo.lines.replace("line 20", "mine").encode(), 0)}


async def test_a_run_that_died_with_the_whole_machine(repo, spawn, monkeypatch):
    child = spawn(repo, KILLED_RUN)
    until_written(child)
    for process in psutil.Process(child.pid).children():
        if "oceancode-witness" in process.cmdline():
            process.kill()
    child.kill()
    child.wait()
    monkeypatch.setattr(ending, "HEARTBEAT_SECONDS", 0)
    next(project_data_dir(repo.root).glob("undo/work/*/live")).touch()
    time.sleep(0.05)
    repo.write("tool.sh", "mine")
    outcome = await Undo(repo.root, {}).undo()
    assert list(outcome["files"]) == ["image.bin", "made.txt", "text.txt"]
    assert repo.read("tool.sh") == "mine" and "tool.sh" in outcome["notes"][0]


async def test_an_undo_that_is_killed_half_way_completes_by_itself(repo, spawn, eventually):
    files = repo.files()
    await command(repo, lambda: [repo.write(f"many/{n}", "x") for n in range(300)])
    record = last_record(repo)
    body = "from oceancode.workspace.local.undo.actions import Undo\nawait Undo(root, {}).undo()"
    child = spawn(repo, body)
    eventually(lambda: (repo / ".oceancode-applying").exists() or record.receipt.exists())
    child.kill()
    with pytest.raises(CannotRun, match="Nothing to undo"):
        await undo(repo.root)
    assert repo.files() == files
    assert len(await redo(repo.root)) == 300
