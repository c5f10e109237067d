import asyncio
import errno
import itertools
import os
import shutil

import pytest

from oceancode.workspace.local.snapshots import applying
from oceancode.workspace.local.snapshots.store import content_of
from oceancode.workspace.local.undo.content_store import ContentStore


def versions(project):
    paths = [str(path.relative_to(project.root)) for path in project.root.rglob("*")]
    contents = ContentStore(project.root, project.root.parent / "store")
    return asyncio.run(contents.capture(paths))


def changes(folder, wanted):
    now, then = versions(folder), versions(wanted)
    pairs = {path: applying.Change(now.get(path), then.get(path)) for path in now | then}
    return {path: pair for path, pair in pairs.items() if pair.old != pair.new}


@pytest.fixture
def plan(folder, at, tmp_path):
    wanted = at(tmp_path / "wanted")
    wanted.fill()
    wanted.change_everything()
    return wanted, changes(folder, wanted)


def fail_at(patch, number, error):
    calls = itertools.count()
    real = os.replace

    def move(*args):
        if next(calls) == number:
            raise error
        return real(*args)

    patch.setattr(os, "rename", move)
    patch.setattr(os, "replace", move)


def run(folder, wanted, edits):
    sources = {}
    for path, (_, new) in edits.items():
        if applying.is_file(new):
            source = sources[new.content] = wanted.root.with_name(new.content)
            source.write_bytes(content_of(wanted / path, (wanted / path).lstat()))
    try:
        applying.apply(folder.root, sources, edits)
    finally:
        shutil.rmtree(folder / applying.STAGE, ignore_errors=True)


def test_a_failure_at_any_step_rolls_back(folder, plan, monkeypatch):
    files = folder.files()
    for number in itertools.count():
        with monkeypatch.context() as patch:
            fail_at(patch, number, OSError(errno.ENOSPC, "No space left on device"))
            try:
                run(folder, *plan)
                break
            except OSError:
                assert folder.files() == files
    assert number > 20 and folder.files() == plan[0].files()


@pytest.mark.parametrize("number", range(0, 24, 3))
def test_its_own_death_tears_no_file_and_a_second_run_completes(folder, plan, monkeypatch, number):
    before, after = folder.files(), plan[0].files()
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        fail_at(patch, number, SystemExit)
        run(folder, *plan)
    assert all(file in (before.get(p), after.get(p)) for p, file in folder.files().items())
    run(folder, plan[0], changes(folder, plan[0]))
    assert folder.files() == after


def test_a_file_saved_at_the_last_moment_is_a_conflict(folder, plan):
    folder.write("text.txt", "just saved")
    files = folder.files()
    with pytest.raises(applying.Unexpected, match=r"^text\.txt$"):
        run(folder, *plan)
    assert folder.files() == files


@pytest.mark.parametrize("path", ["text.txt", "moved.txt", "src/here.txt"])
def test_so_is_one_saved_after_the_check(folder, plan, monkeypatch, path):
    swap, files = applying._swap, folder.files() | {path: (b"just saved", False)}
    monkeypatch.setattr(applying, "_swap", lambda *a: (folder.write(path, "just saved"), swap(*a)))
    with pytest.raises(applying.Unexpected, match=path):
        run(folder, *plan)
    assert folder.files() == files


def test_a_file_that_is_replaced_keeps_its_extended_attributes(folder, at, tmp_path):
    folder.write("tagged", "now")
    try:
        os.setxattr(folder.root / "tagged", "user.tag", b"kept")
    except (AttributeError, OSError):
        pytest.skip("this system has no extended attributes")
    (wanted := at(tmp_path / "wanted")).write("tagged", "then")
    run(folder, wanted, {"tagged": changes(folder, wanted)["tagged"]})
    assert (folder.root / "tagged").read_text() == "then"
    assert os.getxattr(folder.root / "tagged", "user.tag") == b"kept"
