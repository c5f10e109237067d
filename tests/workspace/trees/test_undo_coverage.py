"""What undo covers beyond git, and how it names what it does not."""

import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from oceancode.paths import project_data_dir
from oceancode.workspace.local import spelling
from oceancode.workspace.local.copies import Copies
from oceancode.workspace.local.undo import content_store, history, inventory, walk
from oceancode.workspace.local.undo.actions import Undo
from oceancode.workspace.place import Place

from .recording import (
    LARGE,
    command,
    everything,
    last_run_diff,
    notes_of_undo,
    redo,
    shell,
    start,
    step,
    undo,
)

pytestmark = pytest.mark.usefixtures("feed")


async def test_in_a_home_that_is_a_repository_only_tracked_folders_are_followed(at, tmp_path):
    home, warnings = at(tmp_path / "home"), []
    shell(home, "git init -q; mkdir vim .ssh; echo a > vim/rc; git add vim; echo k > .ssh/key")()
    assert await command(home, "rm vim/rc", warn=warnings.append) == ["vim/rc"]
    assert ".ssh" in warnings[0] and await undo(home.root) == ["vim/rc"]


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
    store = history.UndoHistory(repo.root).contents.store
    own = await store.git("cat-file", "--batch-all-objects", "--batch", use_alternates=False)
    assert b"\nb7\n" in own and b"\na7\n" not in own
    await command(repo, "rm -r a b")
    shutil.rmtree(repo / ".git")
    assert len(await undo(repo.root)) == 600 and await undo(repo.root) == ["made"]
    assert everything(repo) == before


@pytest.fixture
def no_room(repo, monkeypatch):
    monkeypatch.setattr(inventory, "MOST_COPIED", 0)
    monkeypatch.setattr(content_store, "reflink", lambda *_: False)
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
    monkeypatch.setattr(content_store.ContentStore, "link", lambda *_: False)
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


@pytest.mark.parametrize("is_there", [False, True])
async def test_a_file_that_a_rule_takes_out_of_an_ignored_build_folder_is_covered(repo, is_there):
    repo.write(".gitignore", "dist/*\n!dist/keep.js\n")
    if is_there:
        repo.write("dist/keep.js", "old")
    line = "mkdir -p dist; echo new > dist/keep.js"
    assert await command(repo, line) == await undo(repo.root) == ["dist/keep.js"]
    assert repo.read("dist/keep.js") == "old" if is_there else not (repo / "dist/keep.js").exists()


async def test_a_build_folder_that_was_moved_is_named_and_not_removed(repo):
    repo.write("build/model.bin", "a week of training")
    await command(repo, "mv build saved; touch made", warn=lambda _: None)
    assert "saved" in await notes_of_undo(repo.root)
    assert repo.read("saved/model.bin") == "a week of training"


async def test_a_folder_of_too_many_files_is_named_and_the_rest_is_covered(repo, monkeypatch):
    monkeypatch.setattr(walk, "MOST_UNTRACKED", 5)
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


@pytest.mark.parametrize("linked", [False, True])
async def test_checkouts_and_commits_are_noticed_in_a_reftable(folder, at, linked):
    try:
        folder.git("init", "-qb", "top", "--ref-format=reftable")
    except subprocess.CalledProcessError:
        pytest.skip("reftables need git 2.45")
    folder.commit()
    repo = at(folder.root.parent / "linked") if linked else folder
    shell(folder, "git worktree add -qb main ../linked" if linked else "git branch -m main")()
    shell(repo, "git checkout -qb other; touch b; git add b; git commit -qm b; git checkout -q -")()
    await command(repo, "git checkout -q other; echo run > text.txt")
    assert "checked out other, in place of main" in await notes_of_undo(repo.root)
    assert repo.git("status", "-sb") == "## other\n"
    await command(repo, "git commit -q --allow-empty -m more")
    assert "committed" in await notes_of_undo(repo.root)


async def test_work_committed_on_a_new_branch_is_undone(repo):
    files = repo.files()
    await command(repo, "git checkout -qb fix; echo run > text.txt; git commit -qam fix")
    assert await undo(repo.root) == ["text.txt"] and repo.files() == files


@pytest.mark.parametrize(
    ("line", "words", "stays"),
    [
        ("mv .git .git.bak; git init -q", "cannot restore .git", ".git.bak/HEAD"),
        ("mkdir app; mv .git app", "did in app/.git", "app/.git/HEAD"),
        ("mv build/notes notes", "moved in notes", "notes"),
        ("mv ../download here", "moved in here", "here"),
        ("mv build saved", "did in saved", "saved/notes"),
        ("git commit -q --allow-empty -m more", "committed", "earlier"),
        ("git checkout -q other; git branch -qD main", "checked out other", "on-other"),
    ],
)
async def test_what_cannot_be_put_back_is_named_and_left(repo, line, words, stays):
    shell(repo, "git checkout -qb other; touch on-other; git add .; git commit -qm other")()
    shell(repo, "git checkout -q main; mkdir build; echo a > build/notes; echo b > ../download")()
    await command(repo, "touch earlier; sleep 0.05")
    await command(repo, line, warn=lambda _: None)
    assert words in await notes_of_undo(repo.root, force=".git" in line)
    assert (repo / stays).exists() and (repo / "earlier").exists()


async def test_a_run_that_wrote_out_of_reach_is_not_passed_over(repo):
    await command(repo, "touch earlier")
    run = start(repo)
    await step(run, lambda: None, repo / ".git/hooks/pre-commit")
    await run.before_command(lambda: False)
    await run.finish()
    notes = await notes_of_undo(repo.root)
    assert "hooks/pre-commit" in notes and "after the run had ended" in notes
    assert await undo(repo.root) == ["earlier"]


async def test_a_file_edited_in_a_build_folder_is_followed_through_commands(repo):
    repo.write("build/conf", "old")
    run = start(repo)
    await step(run, lambda: repo.write("build/conf", "new"), repo / "build/conf")
    await step(run, shell(repo, "echo more >> build/conf"))
    assert await run.finish() == await undo(repo.root) == ["build/conf"]
    assert repo.read("build/conf") == "old"


async def test_a_cache_and_a_read_only_folder_are_no_obstacle(repo):
    (repo / "src").chmod(0o555)
    before = everything(repo)
    line = "rm tool.sh; mkdir -p tool.sh/__pycache__; touch tool.sh/{a.py,__pycache__/a.pyc}"
    repo.write(".git/info/exclude", "__pycache__/")
    await command(repo, f"{line}; echo new > src/code.py")
    await undo(repo.root)
    assert everything(repo) == before


async def test_a_folder_that_could_not_be_read_is_named_once_a_command_opens_it(repo, monkeypatch):
    def is_readable(folder):  # Root can read any.
        return folder.exists() and bool(folder.stat().st_mode & stat.S_IRUSR)

    for module in (walk, inventory):
        monkeypatch.setattr(module, "is_readable", is_readable)
    shell(repo, "mkdir shut; echo a > shut/a; chmod 0 shut")()
    await command(repo, "touch made")
    await command(repo, "chmod 755 shut", warn=lambda _: None)
    assert "did in shut" in await notes_of_undo(repo.root) and (repo / "shut/a").exists()


async def test_a_database_that_is_left_gets_no_old_journal(repo):
    shell(repo, "echo 'x.db*' >> .gitignore; echo 1 > x.db; echo 1 > x.db-wal")()
    await command(repo, "echo 2 > x.db; rm x.db-wal")
    repo.write("x.db", "3")
    assert "x.db, x.db-wal" in await notes_of_undo(repo.root) and not (repo / "x.db-wal").exists()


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
    monkeypatch.setattr(inventory, "_WORTH_USING_GIT", 0)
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
