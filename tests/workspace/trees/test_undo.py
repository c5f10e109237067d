import asyncio
import errno
import os
import shutil
import stat
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from oceancode.errors import CannotRun
from oceancode.paths import project_data_dir
from oceancode.workspace import spelling
from oceancode.workspace.copies import Copies
from oceancode.workspace.place import Place
from oceancode.workspace.undo import ending, history, inventory, look, recorder, vault
from oceancode.workspace.undo.actions import Undo
from oceancode.workspace.undo.feed import Feed
from oceancode.workspace.undo.recorder import Owner, Recorder

LIFELINE, _HELD_OPEN = os.pipe()


@pytest.fixture(autouse=True, params=["told", "looking"])
def feed(request, monkeypatch):
    """Each test runs with the kernel's word of what was touched, and as where there is none."""
    if request.param == "looking":
        monkeypatch.setattr(recorder, "open_feed", lambda root: Feed())


def start(project, warn=pytest.fail, session="s", continues=None, log=lambda *_: None):
    run = Recorder(project.root, Owner(session, LIFELINE, log, warn), "go", continues)
    run.begin()
    return run


async def step(run, action, path=None):
    """One command or, with `path`, one edit."""
    over = []
    await (run.before_edit(path, lambda: over) if path else run.before_command(lambda: over))
    action()
    over.append(True)
    await run.settle()


async def command(project, action, **options):
    """A run of one command, which is a function or a shell line."""
    run = start(project, **options)
    await step(run, shell(project, action) if isinstance(action, str) else action)
    return await run.finish()


def shell(project, line):
    who = 'git() { command git -c user.name=a -c user.email=a@example.com "$@"; }; '
    return lambda: subprocess.run(["bash", "-ec", who + line], cwd=project.root, check=True)


async def undo(root, **options):
    return list((await Undo(root, {}).undo(**options))["files"])


async def redo(root, **options):
    return list((await Undo(root, {}).redo(**options))["files"])


async def notes_of_undo(root, **options):
    return " ".join((await Undo(root, {}).undo(**options))["notes"])


async def last_run_diff(root):
    return (await Undo(root, {}).diff() or b"").decode(errors="replace")


def everything(project):
    """Also each folder, and every permission."""
    paths = (p for p in project.root.rglob("*") if p.relative_to(project.root).parts[0] != ".git")
    return project.files(), {path: path.lstat().st_mode for path in paths}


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


async def test_in_a_home_that_is_a_repository_only_tracked_folders_are_followed(at, tmp_path):
    home, warnings = at(tmp_path / "home"), []
    shell(home, "git init -q; mkdir vim .ssh; echo a > vim/rc; git add vim; echo k > .ssh/key")()
    assert await command(home, "rm vim/rc", warn=warnings.append) == ["vim/rc"]
    assert ".ssh" in warnings[0] and await undo(home.root) == ["vim/rc"]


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


LARGE = "head -c 21000000 /dev/urandom >"


@pytest.mark.parametrize(
    "line",
    [
        "mv .env .env.bak",
        "git clean -qfdx",
        "echo more >> .env; : > logs/deep/a.log",
        "rm large.bin large.log",
        "mv large.log moved.log; mv large.bin large.log",
        "printf X | dd of=large.bin bs=1 seek=7777777 conv=notrunc 2> /dev/null",
        f"{LARGE} made.bin; mkdir -p new/empty",
        "chmod 644 .env; chmod 555 logs; chmod +x large.bin",
        "rm -r logs; ln -s src logs",
        "ln .env twin; echo more >> twin",
        "mv logs old; mkdir logs; echo new > logs/b.log; echo more >> old/deep/a.log",
    ],
)
async def test_what_git_does_not_keep_is_undone_and_redone_exactly(repo, line):
    repo.write("logs/deep/a.log", "precious")
    repo.write(".env", "KEY=1\n")
    shell(repo, f"{LARGE} large.bin; {LARGE} large.log; chmod 600 .env; mkdir -m 700 empty")()
    before = everything(repo)
    await command(repo, line)
    after = everything(repo)
    assert after != before and "/.env\n" not in await last_run_diff(repo.root)
    for _ in range(2):
        await undo(repo.root)
        assert everything(repo) == before
        await redo(repo.root)
        assert everything(repo) == after


async def test_very_many_files_are_kept_and_committed_ones_are_not_stored_again(repo):
    shell(repo, "mkdir a b; for n in $(seq 300); do echo a$n > a/$n; echo b$n > b/$n.log; done")()
    for path in repo.files():
        os.utime(repo / path, (1e9, 1e9), follow_symlinks=False)
    repo.commit()
    before = everything(repo)
    await command(repo, "touch made")
    store = history.History(repo.root).vault.store
    own = await store.git("cat-file", "--batch-all-objects", "--batch", borrow=False)
    assert b"\nb7\n" in own and b"\na7\n" not in own
    await command(repo, "rm -r a b")
    shutil.rmtree(repo / ".git")
    assert len(await undo(repo.root)) == 600 and await undo(repo.root) == ["made"]
    assert everything(repo) == before


@pytest.fixture
def no_room(repo, monkeypatch):
    monkeypatch.setattr(inventory, "MOST_COPIED", 0)
    monkeypatch.setattr(vault, "reflink", lambda *_: False)
    shell(repo, f"{LARGE} a.log; {LARGE} b.log; {LARGE} c.log")()


async def test_with_no_room_for_a_copy_a_link_holds_a_file_and_a_loss_is_named(repo, no_room):
    before, warnings = repo.files(), []
    await command(repo, "rm a.log; echo x > b.log; echo x > text.txt", warn=warnings.append)
    assert warnings == ["Undo cannot restore b.log: the earlier content could not be kept."]
    outcome = await Undo(repo.root, {}).undo()
    assert (outcome["notes"], outcome["complete"]) == (warnings, False)
    assert repo.files() == before | {"b.log": (b"x\n", False)}
    assert [(repo / name).stat().st_nlink for name in ("a.log", "c.log")] == [1, 1]


async def test_the_only_copy_of_what_could_not_be_kept_is_never_removed(repo, no_room, monkeypatch):
    monkeypatch.setattr(vault.Vault, "link", lambda *_: False)
    content = (repo / "a.log").read_bytes()
    await command(repo, "mv a.log moved.bin", warn=lambda _: None)
    assert "moved.bin" in await notes_of_undo(repo.root)
    assert (repo / "moved.bin").read_bytes() == content


async def test_dependency_and_build_folders_are_left_aside_unless_git_would_keep_them(repo):
    paths = ("node_modules/a/x.js", "build/out.o", "env/pyvenv.cfg", "dist/by-hand.js")
    for path in paths:
        repo.write(path, "old")
    repo.write("env/.gitignore", "*")
    assert await command(repo, lambda: [repo.write(p, "new") for p in paths]) == ["dist/by-hand.js"]
    await undo(repo.root)
    assert [repo.read(path) for path in paths] == ["new", "new", "new", "old"]


async def test_a_tracked_file_in_an_ignored_build_folder_is_covered(repo):
    repo.write("build/script.sh", "old")
    repo.git("add", "-f", "build")
    assert await command(repo, "rm -r build") == await undo(repo.root) == ["build/script.sh"]


async def test_a_build_folder_that_was_moved_is_named_and_not_removed(repo):
    repo.write("build/model.bin", "a week of training")
    await command(repo, "mv build saved; touch made", warn=lambda _: None)
    assert "saved" in await notes_of_undo(repo.root)
    assert repo.read("saved/model.bin") == "a week of training"


async def test_a_folder_of_too_many_files_is_named_and_the_rest_is_covered(repo, monkeypatch):
    monkeypatch.setattr(look, "MOST_UNTRACKED", 5)
    warnings = []
    shell(repo, "mkdir data; touch data/{1..9}.log")()
    await command(repo, "rm data/1.log src/code.py", warn=warnings.append)
    assert warnings == ["Undo does not cover what commands did in data."]
    assert await undo(repo.root) == ["src/code.py"]


async def test_an_ignored_file_that_changed_since_is_no_obstacle_and_is_not_lost(repo):
    repo.write(".env", "the user's first")
    await command(repo, "echo run > .env; echo run > test.log; echo run > text.txt")
    shell(repo, "echo later > .env; echo later > test.log")()
    assert ".env, test.log" in await notes_of_undo(repo.root)
    assert (repo.read(".env"), repo.read("text.txt")) == ("later\n", repo.lines)
    (kept,) = project_data_dir(repo.root).glob("kept/*/*/.env")
    assert kept.read_text() == "the user's first"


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


NESTED = "git init -q sub.log; cd sub.log; echo old > a; git add a; git commit -qm one"


@pytest.mark.parametrize("line", ["echo new > sub.log/a", "rm -rf sub.log", "mv sub.log other"])
async def test_an_ignored_nested_repository_is_covered_with_its_history(repo, at, line):
    shell(repo, NESTED)()
    before = everything(repo)
    await command(repo, line)
    await undo(repo.root)
    assert everything(repo) == before and "one" in at(repo / "sub.log").git("log")


async def test_a_commit_in_a_nested_repository_stays(repo, at):
    shell(repo, NESTED)()
    await command(repo, "cd sub.log; echo new > a; git commit -qam two")
    assert await undo(repo.root) == ["sub.log/a"]
    assert "two" in at(repo / "sub.log").git("log")


@pytest.mark.parametrize("worked_in", [False, True])
async def test_a_repository_that_the_run_made_goes_whole_or_stays_whole(repo, worked_in):
    await command(repo, NESTED)
    later = "touch b; git add b; git commit -qm mine" if worked_in else "touch a; git status"
    shell(repo, f"cd sub.log; {later}")()
    before = everything(repo)
    assert ("left whole" in await notes_of_undo(repo.root)) == worked_in
    assert everything(repo) == before if worked_in else not (repo / "sub.log").exists()


async def test_a_branch_that_was_checked_out_is_named_and_left_whole(repo):
    shell(repo, "git checkout -qb other; mkdir d; echo b > d/b; git rm -q tool.sh")()
    shell(repo, "git add .; git commit -qm other; git checkout -q main")()
    await command(repo, "git checkout -q other; echo run > text.txt")
    assert "checked out other, in place of main" in await notes_of_undo(repo.root)
    assert repo.git("status", "-sb") == "## other\n"


async def test_work_committed_on_a_new_branch_is_undone(repo):
    files = repo.files()
    await command(repo, "git checkout -qb fix; echo run > text.txt; git commit -qam fix")
    assert await undo(repo.root) == ["text.txt"] and repo.files() == files


async def test_each_session_has_its_own_changes_even_at_the_same_time(repo):
    slow, over = start(repo, session="slow"), []
    await slow.before_command(lambda: over)
    await command(repo, "touch quick", session="quick")
    repo.write("slow", "x")
    over.append(True)
    await slow.finish()
    for session in ("slow", "quick"):
        assert list((await Undo(repo.root, {}, session).undo())["files"]) == [session]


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


@pytest.mark.parametrize("command_first", [False, True])
async def test_ignored_files_edited_by_path(repo, command_first):
    repo.write(".env", "KEY=1\n")
    repo.write("build/out.txt", "old")
    (repo / ".env").chmod(0o600)
    files = repo.files()
    run = start(repo)
    if command_first:
        await step(run, lambda: repo.write("text.txt", "first by a command"))
    for path in (".env", "build/out.txt", "build/new.txt", "new.log", "text.txt"):
        await step(run, lambda path=path: repo.write(path, "edited"), repo / path)
    await step(run, lambda: None)
    assert len(await run.finish()) == 5
    await undo(repo.root)
    assert repo.files() == files
    assert stat.S_IMODE((repo / ".env").stat().st_mode) == 0o600


async def test_a_change_of_ignore_rules_neither_adds_nor_deletes(repo):
    for path in (".env", "build/deep/out.txt", "logs/deep/a.log", "untracked.txt"):
        repo.write(path, "precious")
    files = repo.files()
    work = "echo untracked.txt > .gitignore; echo new > logs/deep/new.txt; touch build"
    assert await command(repo, work) == [".gitignore", "logs/deep/new.txt"]
    await undo(repo.root)
    assert repo.files() == files


@pytest.fixture
def borrowed(repo, monkeypatch):
    """However small the project, committed content is read from its own git."""
    monkeypatch.setattr(inventory, "_WORTH_BORROWING", 0)
    repo.write("staged.txt", "only staged")
    for path in repo.files():
        os.utime(repo / path, (1e9, 1e9), follow_symlinks=False)
    repo.git("add", "-A")


async def test_gc_during_a_run_and_no_repository_at_all_after_it(repo, borrowed):
    files = repo.files()

    def work():
        repo.change_everything()
        repo.write("staged.txt", "replaced")
        repo.commit()
        repo.git("gc", "-q", "--prune=now")

    await command(repo, work)
    shutil.rmtree(repo / ".git")
    assert "-only staged" in await last_run_diff(repo.root)
    await undo(repo.root)
    assert repo.files() == files


async def test_destroying_history_during_a_run_is_named(repo, borrowed):
    warnings = []
    await command(repo, "echo x > text.txt; touch made; rm -rf .git", warn=warnings.append)
    assert "cannot restore .git, text.txt" in warnings[0]
    assert await undo(repo.root) == ["made"]


async def test_changed_since_last_asked(repo):
    run = start(repo)
    assert not await run.changed_since_last_asked()
    await step(run, lambda: repo.write("test.log", "noise"))
    assert not await run.changed_since_last_asked()
    for content in ("other", repo.lines):
        await step(run, lambda content=content: repo.write("text.txt", content))
        assert await run.changed_since_last_asked()
        assert not await run.changed_since_last_asked()
    assert await run.finish() == []


@pytest.mark.parametrize("seconds", [0, 0.005, 0.2])
async def test_a_run_that_only_read_leaves_nothing_behind(repo, seconds):
    children = psutil.Process().children()
    run = start(repo)
    await asyncio.sleep(seconds)
    assert await run.finish() == []
    assert psutil.Process().children() == children
    assert len(asyncio.all_tasks()) == 1
    assert not list(project_data_dir(repo.root).glob("undo/work/*"))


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
            vault.Vault, "create", _full_disk
        )
        run = start(repo, warnings.append, log=lambda id, why: logged.update({id: ("s", why)}))
        for path in (None, repo / "a", None):
            await step(run, lambda: repo.write("a", "x"), path)
        assert await run.changed_since_last_asked()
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
    logged, past = {}, history.History(repo.root)
    for value in "abcd":
        line = f"printf {value} > text.txt"
        await command(repo, line, log=lambda id, why: logged.update({id: ("s", why)}))
    forgotten = past.vault.store.put(b"a")
    os.utime(past.vault.folder / "tidied", (1e9, 1e9))
    await past.tidy()
    assert not await past.vault.store.present([forgotten], borrow=False)
    for expected in "cb":
        await Undo(repo.root, logged).undo()
        assert repo.read("text.txt") == expected
    with pytest.raises(CannotRun, match="Nothing to undo"):
        await Undo(repo.root, logged).undo()


KILLED_RUN = """
    from oceancode.workspace.undo.recorder import Owner, Recorder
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
    return history.History(repo.root).runs({})[0]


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
    body = "from oceancode.workspace.undo.actions import Undo\nawait Undo(root, {}).undo()"
    child = spawn(repo, body)
    eventually(lambda: (repo / ".oceancode-applying").exists() or record.receipt.exists())
    child.kill()
    with pytest.raises(CannotRun, match="Nothing to undo"):
        await undo(repo.root)
    assert repo.files() == files
    assert len(await redo(repo.root)) == 300


@pytest.fixture
def any_case(repo, monkeypatch):
    """In this process, the project answers to a name in any case, as it would on macOS."""
    lstat = os.lstat

    def folding(path, **options):
        real = Path(os.fsdecode(path)) if not options else None
        if real and real.is_relative_to(repo.root):
            path = repo.root
            for part in real.relative_to(repo.root).parts:
                names = os.listdir(path) if os.path.isdir(path) else ()  # noqa: PTH112, PTH208
                path /= next((name for name in names if name.lower() == part.lower()), part)
        return lstat(path, **options)

    monkeypatch.setattr(os, "lstat", folding)
    assert spelling.ignores_case(repo.root)


async def test_a_name_that_changed_only_in_case_is_changed_back(repo, any_case):
    files = repo.files()
    await command(repo, "git mv tool.sh Tool.sh; mv src SRC")
    assert await undo(repo.root) == ["SRC/code.py", "Tool.sh", "src/code.py", "tool.sh"]
    assert repo.files() == files


async def test_so_it_is_on_the_way_back_from_a_copy(repo, at, any_case):
    copies = Copies(Place(repo.root, repo.root), "key")
    copy = await copies.open("a")
    shell(at(copy.place.root), "git mv tool.sh Tool.sh; git mv src SRC")()
    await copies.bring_back([copy], pytest.fail)
    assert repo.files() == at(copy.place.root).files() and "src" not in os.listdir(repo.root)  # noqa: PTH208
