"""Whose change it is, and how undo and redo keep the rest."""

import asyncio
import shutil

import pytest

from oceancode.errors import CannotRun
from oceancode.workspace.local import locks
from oceancode.workspace.local.undo import history, inventory
from oceancode.workspace.local.undo.actions import Undo

from .recording import (
    LARGE,
    command,
    last_run_diff,
    notes_of_undo,
    redo,
    shell,
    start,
    step,
    undo,
)

pytestmark = pytest.mark.usefixtures("feed")


async def test_everything_is_taken_back_and_git_is_untouched(any_repo):
    files, git_files = any_repo.files(), any_repo.git_files()
    changed = await command(any_repo, any_repo.change_everything)
    after = any_repo.files()
    assert set(changed) == {path for path in files | after if files.get(path) != after.get(path)}
    assert "-line 2\n+second\n" in await last_run_diff(any_repo.root)
    assert await undo(any_repo.root) == changed
    assert any_repo.files() == files and not (any_repo / "src/new").exists()
    assert await redo(any_repo.root) == changed
    assert any_repo.files() == after
    assert any_repo.git_files() == git_files


async def test_a_project_without_git(folder):
    files = folder.files()
    await command(folder, folder.change_everything)
    await undo(folder.root)
    assert folder.files() == files


async def test_later_changes_are_kept_also_across_a_rename(repo):
    await command(repo, lambda: repo.replace("text.txt", "line 2\n", "by the run\n"))
    repo.replace("text.txt", "line 20\n", "by the user\n")
    (repo / "text.txt").rename(repo / "renamed.txt")
    repo.write("mine.txt", "mine")
    repo.commit()
    assert await undo(repo.root) == ["renamed.txt"]
    assert repo.read("renamed.txt") == repo.lines.replace("line 20\n", "by the user\n")
    assert repo.read("mine.txt") == "mine" and not (repo / "text.txt").exists()


@pytest.mark.parametrize("path", ["text.txt", "image.bin", "src/new/deep.py", "src/code.py"])
async def test_a_later_edit_in_the_way_changes_nothing(repo, path):
    await command(repo, repo.change_everything)
    repo.write(path, "the user's\n")
    files = repo.files()
    with pytest.raises(CannotRun, match=f"later changes to {path}\\."):
        await undo(repo.root)
    assert repo.files() == files


@pytest.mark.parametrize("name", ["mine.txt", "ignored.log"])
async def test_a_file_in_a_folder_that_must_go_is_never_lost(repo, name):
    await command(repo, repo.change_everything)
    repo.write(f"becomes-folder/{name}", "mine")
    files = repo.files()
    with pytest.raises(CannotRun, match="becomes-folder"):
        await undo(repo.root)
    assert repo.files() == files


async def test_repeated_undo_walks_back_past_runs_that_changed_nothing(repo):
    for value in "ab":
        await command(repo, lambda value=value: repo.write("src/code.py", value))
        assert await command(repo, lambda: None) == []
    for expected in ("a", "VALUE = 1\n"):
        await undo(repo.root)
        assert repo.read("src/code.py") == expected
    assert await last_run_diff(repo.root) == ""
    with pytest.raises(CannotRun, match="Nothing to undo"):
        await undo(repo.root)


async def test_edits_by_path_need_no_inventory_and_claim_no_other_file(repo, monkeypatch):
    monkeypatch.setattr(inventory.Inventory, "take", lambda self: asyncio.Future())
    run = start(repo)
    for path in ("link", "link", "fresh/new.txt", "../outside.txt", ".git/description"):
        await step(run, lambda path=path: repo.write(path, "edited"), repo / path)
    repo.write("mine.txt", "typed by the user meanwhile")
    assert await run.finish() == ["fresh/new.txt", "text.txt"]
    await undo(repo.root)
    assert repo.read("link") == repo.lines and (repo / "link").is_symlink()
    assert (repo / "mine.txt").exists() and not (repo / "fresh").exists()


async def test_edits_by_path_are_undone_even_in_the_home_folder(at, tmp_path):
    home = at(tmp_path / "home")
    run = start(home)
    await step(run, lambda: home.write("note.txt", "new"), home / "note.txt")
    assert await run.finish() == await undo(home.root) == ["note.txt"]


async def test_what_the_user_does_between_steps_stays(repo):
    run = start(repo)
    await step(run, lambda: repo.replace("text.txt", "line 2\n", "run 1\n"))
    repo.replace("text.txt", "line 10\n", "user 1\n")
    repo.write("notes.md", "mine")
    (repo / "tool.sh").unlink()
    await step(run, lambda: repo.replace("text.txt", "line 20\n", "run 2\n"), repo / "text.txt")
    repo.replace("text.txt", "line 25\n", "user 2\n")
    await step(run, shell(repo, "mv text.txt renamed.txt"))
    repo.replace("renamed.txt", "line 15\n", "user 3\n")
    repo.write("last.md", "mine")
    assert await run.finish() == ["renamed.txt", "text.txt"]
    assert "+user" not in await last_run_diff(repo.root)
    await undo(repo.root)
    mine = repo.lines.replace("line 10", "user 1").replace("line 25", "user 2")
    assert repo.read("text.txt") == mine.replace("line 15", "user 3")
    assert {"notes.md", "last.md"} <= repo.files().keys()
    assert not {"tool.sh", "renamed.txt"} & repo.files().keys()


async def test_an_edit_while_a_command_runs_is_recorded_once(repo):
    files, run, over = repo.files(), start(repo), []
    await run.before_command(lambda: over)
    for content in "abc":
        repo.write("text.txt", f"the command's {content}")
        await step(run, lambda content=content: repo.write("text.txt", content), repo / "text.txt")
    over.append(True)
    assert await run.finish() == await undo(repo.root) == ["text.txt"]
    assert repo.files() == files


async def test_force_overwrites_a_later_change_which_redo_brings_back(repo):
    await command(repo, "echo run > text.txt; echo run > made")
    shell(repo, "echo mine > text.txt; echo mine > made")()
    mine = repo.files()
    assert "made, text.txt" in await notes_of_undo(repo.root, force=True)
    assert repo.read("text.txt") == repo.lines and not (repo / "made").exists()
    await redo(repo.root)
    assert repo.files() == mine


async def test_redo_keeps_what_was_done_since_and_goes_in_the_order_of_the_undos(repo):
    for line in ("line 2\n", "line 9\n"):
        await command(repo, lambda line=line: repo.replace("text.txt", line, line.upper()))
    for _ in range(2):
        await undo(repo.root)
    repo.replace("text.txt", "line 20", "MINE")
    for expected in (["LINE 2", "MINE"], ["LINE 2", "LINE 9", "MINE"]):
        await redo(repo.root)
        assert list(filter(str.isupper, repo.read("text.txt").splitlines())) == expected
    with pytest.raises(CannotRun, match="Nothing to redo"):
        await redo(repo.root)


async def test_a_dry_run_changes_nothing(repo):
    await command(repo, "rm tool.sh; touch made; echo x > text.txt; mkdir empty")
    files = repo.files()
    assert (await Undo(repo.root, {}).undo(dry_run=True))["files"] == {
        "empty/": "remove",
        "made": "remove",
        "text.txt": "change",
        "tool.sh": "restore",
    }
    assert repo.files() == files and len(await undo(repo.root)) == 4


async def test_each_session_has_its_own_changes_even_at_the_same_time(repo):
    slow, over = start(repo, session="slow"), []
    await slow.before_command(lambda: over)
    repo.replace("text.txt", "line 2\n", "slow\n")
    edit = "echo 2 > quick; perl -pi -e 's/line 20/quick/' text.txt"
    for line in ("echo 1 > quick", edit, "rm link"):
        await command(repo, line, session="quick")
    await Undo(repo.root, {}, "quick").undo()
    over.append(True)
    assert await slow.finish() == ["text.txt"]
    await history.UndoHistory(repo.root).forget(lambda run: run.session == "quick")
    await undo(repo.root)
    assert (repo.read("quick"), repo.read("text.txt")) == (
        "2\n",
        repo.lines.replace("line 20", "quick"),
    )


async def test_force_keeps_a_large_file_too(repo):
    shell(repo, f"{LARGE} large.bin")()
    await command(repo, "echo run >> large.bin")
    shell(repo, "echo mine >> large.bin")()
    mine = repo.files()
    await undo(repo.root, force=True)
    assert (repo / "large.bin").stat().st_size == 21_000_000
    await redo(repo.root)
    assert repo.files() == mine


async def test_nothing_is_done_that_was_not_shown(repo):
    await command(repo, "touch a b")
    shown = await Undo(repo.root, {}).undo(dry_run=True)
    await command(repo, "touch c")
    with pytest.raises(CannotRun, match="since the list was shown"):
        await undo(repo.root, shown=shown)


async def test_changed_since_last_asked(repo):
    run = start(repo)
    assert not await run.changed_since_last_call()
    await step(run, lambda: repo.write("test.log", "noise"))
    assert not await run.changed_since_last_call()
    for content in ("other", repo.lines):
        await step(run, lambda content=content: repo.write("text.txt", content))
        assert await run.changed_since_last_call()
        assert not await run.changed_since_last_call()
    assert await run.finish() == []


async def test_a_run_may_go_on_after_it_finished_or_was_undone(repo):
    files, ids = repo.files(), [None]

    async def go_on(name):
        return await command(
            repo, f"touch {name}", continues=ids[-1], log=lambda id, _: ids.append(id)
        )

    assert await go_on("a") == ["a"]
    repo.write("mine", "x")
    assert await go_on("b") == await undo(repo.root) == ["a", "b"]
    assert await go_on("c") == await undo(repo.root) == ["c"]
    assert repo.files() == files | {"mine": (b"x", False)}


async def test_a_live_run_can_be_shown_but_not_undone(repo):
    run = start(repo)
    await step(run, lambda: repo.write("a", "so far\n"))
    assert "+so far" in await last_run_diff(repo.root)
    with pytest.raises(CannotRun, match="still changing"):
        await undo(repo.root)
    await run.finish()


@pytest.mark.parametrize("last_file", ["live", "other"])
async def test_a_finisher_that_clears_its_folder_just_then_stops_no_undo(
    repo, monkeypatch, last_file
):
    await command(repo, "touch new")
    (work := history.UndoHistory(repo.root).contents.work_folder("1-1")).mkdir(parents=True)
    (work / last_file).touch()
    monkeypatch.setattr(locks, "private_dir", lambda each: each == work and shutil.rmtree(work))
    await undo(repo.root)
    assert not (repo.root / "new").exists()
