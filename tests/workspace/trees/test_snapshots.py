import asyncio
import os
import shutil
import time

import psutil
import pytest

from oceancode.workspace.local import snapshots
from oceancode.workspace.local.git import GitError, is_git_project
from oceancode.workspace.local.snapshots import Difference, Snapshots, listing
from oceancode.workspace.local.snapshots.store import EMPTY_TREE


async def names(store, tree):
    return {change.path for change in await store.changes(EMPTY_TREE, tree)}


def settle(repo):
    """Age the files and tell git, which rehashes whatever is as new as its index."""
    for path in repo.files():
        os.utime(repo / path, (1e9, 1e9), follow_symlinks=False)
    repo.git("update-index", "-q", "--refresh")


async def test_changes_diff_and_read(repo):
    store = Snapshots(repo.root)
    before = await store.take()
    assert await store.take() == before
    repo.replace("text.txt", "line 2\n", "zwölf\n")
    repo.write("é/new.txt", "new\n")
    repo.write("ignored.log", "noise")
    (repo / "image.bin").unlink()
    after = await store.take()
    assert await store.changes(before, after) == [
        Difference("image.bin", "deleted"),
        Difference("text.txt", "changed"),
        Difference("é/new.txt", "added"),
    ]
    diff = await store.diff(before, after)
    assert "-line 2\n+zwölf\n" in diff and "+++ b/é/new.txt" in diff and "Binary files" in diff
    assert await store.read(before, "image.bin") == bytes(range(256))
    assert await store.read(before, "tab\t*") == b"tab\t*"
    for absent in ("image.bin", "src", "src/", ".", "", "../x", "/etc/passwd", "*.txt", "a\0b"):
        assert await store.read(after, absent) is None


async def test_committed_files_are_not_stored_again(repo):
    settle(repo)
    store = Snapshots(repo.root)
    tree = await store.take()
    own = await store.store.git(
        "cat-file", "--batch-all-objects", "--batch-check", use_alternates=False
    )
    assert b"tree" in own and b"blob" not in own
    assert await store.read(tree, "text.txt") == repo.lines.encode()


async def test_bytes_are_those_on_disk_whatever_git_converts(repo):
    repo.git("config", "filter.rot.clean", "tr a-z n-za-m")
    repo.git("config", "core.autocrlf", "true")
    repo.write(".gitattributes", "*.secret filter=rot\n")
    repo.write("a.secret", "same length\n")
    repo.write("crlf.txt", "a\r\n")
    repo.commit()
    settle(repo)
    store = Snapshots(repo.root)
    tree = await store.take()
    assert await store.read(tree, "a.secret") == b"same length\n"
    assert await store.read(tree, "crlf.txt") == b"a\r\n"


async def test_an_edit_that_keeps_size_and_time_is_seen(repo):
    store = Snapshots(repo.root)
    for number in range(5):
        repo.write("src/code.py", f"VALUE = {number}\n")
        assert await store.read(await store.take(), "src/code.py") == b"VALUE = %d\n" % number


@pytest.mark.parametrize("recorded_by", ["a snapshot", "the user's git"])
async def test_such_an_edit_is_still_seen_in_the_next_second(repo, recorded_by):
    """git compares times by the second, and trusts them once its index is of a later one."""
    store = Snapshots(repo.root)
    await asyncio.sleep(1.02 - time.time() % 1)
    repo.write("src/code.py", "VALUE = 2\n")
    await store.take() if recorded_by == "a snapshot" else repo.commit()
    repo.write("src/code.py", "VALUE = 3\n")
    (repo / "text.txt").unlink()
    await asyncio.sleep(1.02 - time.time() % 1)
    assert await store.read(await store.take(), "src/code.py") == b"VALUE = 3\n"


async def test_the_users_hooks_settings_and_variables_play_no_part(repo, tmp_path, monkeypatch):
    fired = tmp_path / "fired"
    for hook in ("post-index-change", "reference-transaction", "watch"):
        repo.write(f".git/hooks/{hook}", f"#!/bin/sh\ntouch '{fired}'\n")
        (repo / f".git/hooks/{hook}").chmod(0o755)
    repo.write(".gitattributes", "* filter=spy diff=spy\n")
    for scope in ("--global", "--local"):
        for name in ("filter.spy.clean", "diff.spy.textconv", "core.fsmonitor"):
            repo.git("config", scope, name, ".git/hooks/watch")
    repo.git("config", "--global", "diff.noprefix", "true")
    for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY", "GIT_TRACE"):
        monkeypatch.setenv(name, str(fired))
    store = Snapshots(repo.root)
    before = await store.take()
    repo.write("text.txt", "x\n")
    assert "+++ b/text.txt" in await store.diff(before, await store.take())
    assert not fired.exists()


async def test_the_users_own_ignore_file_counts(repo, tmp_path):
    (tmp_path / "home/ignore").write_text("*.mine\n")
    repo.git("config", "--global", "core.excludesFile", "~/ignore")
    repo.write("notes.mine", "private")
    store = Snapshots(repo.root)
    assert "notes.mine" not in await names(store, await store.take())


async def test_outside_git_dependencies_huge_and_special_files_are_skipped(folder):
    expected = set(folder.files())
    folder.write("venv/lib/x.py", "")
    folder.write("src/__pycache__/x.pyc", "")
    folder.write("huge.bin", bytes(2000))
    os.mkfifo(folder / "pipe")
    store = Snapshots(folder.root, largest_file=1000)
    assert await names(store, await store.take()) == expected
    assert not is_git_project(folder.root) and not (folder / ".git").exists()


async def test_an_empty_folder(at, tmp_path):
    assert await Snapshots(at(tmp_path / "empty").root).take() == EMPTY_TREE


@pytest.mark.parametrize(
    ("module", "limit", "words"),
    [
        (listing, "MOST_FILES", "more than 0 files"),
        (listing, "LISTING_SECONDS", "took over"),
        (snapshots, "MOST_NEW_BYTES", "of uncommitted files"),
    ],
)
async def test_limits(folder, monkeypatch, module, limit, words):
    monkeypatch.setattr(module, limit, 0)
    with pytest.raises(GitError, match=f"{words}.*gitignore"):
        await Snapshots(folder.root).take()


async def test_the_home_folder_is_refused(tmp_path):
    with pytest.raises(GitError, match="home folder"):
        await Snapshots(tmp_path / "home").take()


async def test_many_tasks_and_processes_at_once(repo, spawn):
    children = [spawn(repo, "print(await Snapshots(root).take())") for _ in range(2)]
    trees = await asyncio.gather(*(Snapshots(repo.root).take() for _ in range(6)))
    assert len({*trees, *(child.stdout.readline().strip() for child in children)}) == 1


async def test_a_stale_lock_and_a_broken_index_do_no_harm(repo):
    store = Snapshots(repo.root)
    tree = await store.take()
    (store.store.folder / "index.lock").touch()
    store.store.index.write_bytes(b"cut short")
    assert await store.take() == tree


async def test_blobs_that_the_users_git_dropped_are_stored_anew(repo):
    settle(repo)
    await Snapshots(repo.root).take()
    shutil.rmtree(repo / ".git")
    store = Snapshots(repo.root)
    assert await store.read(await store.take(), "text.txt") == repo.lines.encode()


async def test_cancelling_kills_git(repo, at, tmp_path, monkeypatch):
    programs = at(tmp_path / "bin")
    programs.write("git", f"#!/bin/sh\necho $$ > '{tmp_path}/pid'\nexec sleep 100\n")
    (programs / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs.root}:{os.environ['PATH']}")
    task = asyncio.create_task(Snapshots(repo.root).take())
    while not (tmp_path / "pid").exists() or not (pid := (tmp_path / "pid").read_text()):
        await asyncio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task])
    assert not psutil.pid_exists(int(pid))


async def test_what_a_killed_save_left_is_no_change(repo):
    store = Snapshots(repo.root)
    before = await store.take()
    repo.write(".oceancode-0a1b2c3d4e5f.tmp", "half")
    assert await store.take() == before


async def test_a_snapshot_of_unchanged_files_only_lists_and_compares(repo, monkeypatch):
    settle(repo)
    store, started, start = Snapshots(repo.root), [], asyncio.create_subprocess_exec
    before = await store.fingerprint()
    await store.take()
    monkeypatch.setattr(
        asyncio, "create_subprocess_exec", lambda *a, **k: started.append(a) or start(*a, **k)
    )
    assert await store.fingerprint() == before
    assert len(started) == 2


async def test_what_is_remembered_of_an_index_ends_when_another_changes_the_store(repo):
    settle(repo)
    ours, theirs = Snapshots(repo.root), Snapshots(repo.root)
    first, fingerprint = await ours.take(), await ours.fingerprint()
    repo.write("new.txt", "new\n")
    os.utime(repo / "new.txt", (1e9, 1e9))
    second = await theirs.take()
    assert await ours.take() == second != first
    assert await ours.fingerprint() != fingerprint

    (ours.store.objects / second[:2] / second[2:]).unlink()
    assert await ours.read(await ours.take(), "new.txt") == b"new\n"
    (repo / "new.txt").unlink()
    assert await ours.fingerprint() == fingerprint
