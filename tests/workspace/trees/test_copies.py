import asyncio
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from oceancode.paths import project_data_dir
from oceancode.workspace.local.copies import Conflict, Copies, clear_stale_copies
from oceancode.workspace.local.git import GitError
from oceancode.workspace.place import Place


def fan_out(project, key="session/steps[0]", include=()):
    return Copies(Place(project.root, project.root), key, include)


def status(project):
    lines = project.git("status", "-sb", "--ignore-submodules", "-uall").splitlines()
    return [line.partition("...")[0] for line in lines if "nested" not in line]


async def test_there_and_back(any_repo, at):
    files, git_files = any_repo.files(), any_repo.git_files()
    copies = fan_out(any_repo)
    copy = await copies.open("attempt 1")
    tree = at(copy.place.root)
    assert copy.fresh and not tree.root.is_relative_to(any_repo.root)
    assert tree.files() == files
    assert status(tree) == status(any_repo)
    assert tree.git("log", "--all", "--oneline") == any_repo.git("log", "--all", "--oneline")
    assert tree.git("remote") == "" and (await copy.patch()).files == []

    tree.change_everything()
    tree.git("add", "-A", "--sparse")
    tree.git("commit", "-qm", "by the agent")
    tree.write("after-the-commit.txt", "x")
    patch, wanted = await copy.patch(), tree.files()
    assert "+second" in patch.diff and "GIT binary patch" not in patch.diff
    assert any_repo.files() == files
    assert await copies.bring_back([copy], print) == patch.files
    await copies.remove()
    assert any_repo.files() == wanted and any_repo.git_files() == git_files
    assert patch.path.exists() and not tree.root.exists()


async def test_a_subfolder_and_a_project_without_git(folder, at):
    copies = Copies(Place(folder.root, folder / "src"), "key")
    copy = await copies.open("../\0odd\ud800")
    assert copy.place.cwd == copy.place.root / "src" and copy.place.original == folder.root
    before = await copy.snapshots.take()
    at(copy.place.root).change_everything()
    assert "+second" in await copy.snapshots.diff(before, await copy.snapshots.take())
    await copies.bring_back([copy], print)
    assert folder.files() == at(copy.place.root).files()


async def test_the_saved_patch_applies_with_git(repo, at):
    copy = await fan_out(repo).open("a")
    tree = at(copy.place.root)
    tree.write("image.bin", b"\0other")
    (tree / "moved.txt").rename(tree / "there.txt")
    repo.git("apply", (await copy.patch()).path)
    assert repo.files() == tree.files()


async def test_slices_share_a_base_and_merge_with_the_users_edits(repo, at):
    copies = fan_out(repo)
    first, second = await asyncio.gather(copies.open("a"), copies.open("b"))
    repo.replace("text.txt", "line 15\n", "user\n")
    repo.replace("moved.txt", "LINE 15\n", "USER\n")
    repo.commit()
    late = await copies.open("c")
    assert at(late.place.root).read("text.txt") == repo.lines
    at(first.place.root).replace("text.txt", "line 1\n", "a\n")
    at(second.place.root).replace("text.txt", "line 30\n", "b\n")
    (second.place.root / "moved.txt").rename(second.place.root / "there.txt")
    assert await copies.bring_back([first, second, late], print) == [
        "moved.txt",
        "text.txt",
        "there.txt",
    ]
    assert repo.read("text.txt").splitlines()[::14][:2] == ["a", "user"]
    assert repo.read("text.txt").endswith("\nb\n") and "USER" in repo.read("there.txt")
    assert repo.git("diff", "--cached") == ""


def _write(path, content):
    return lambda tree: tree.write(path, content)


def _rename(path, to):
    return lambda tree: (tree / path).rename(tree / to)


def _delete(tree):
    (tree / "text.txt").unlink()


CLASHES = {
    "same line": (_write("text.txt", "a"), _write("text.txt", "b"), "text.txt"),
    "binary": (_write("image.bin", b"\0a"), _write("image.bin", b"\0b"), "image.bin"),
    "both add": (_write("new", "a"), _write("new", "b"), "new"),
    "edit, delete": (_write("text.txt", "a"), _delete, "text.txt"),
    "delete, edit": (_delete, _write("text.txt", "a"), "text.txt"),
    "file, folder": (_write("new", "a"), _write("new/b", "b"), "new/b"),
    "folder, file": (_write("new/a", "a"), _write("new", "b"), "new"),
    "two renames": (_rename("text.txt", "a"), _rename("text.txt", "b"), "text.txt"),
    "delete, rename": (_delete, _rename("text.txt", "b"), "text.txt"),
}


@pytest.mark.parametrize(
    ("clash", "rival"),
    [*((clash, "user") for clash in CLASHES), ("same line", "slice")],
)
async def test_a_conflict_changes_nothing(repo, at, clash, rival):
    ours, theirs, path = CLASHES[clash]
    copies = fan_out(repo)
    chosen = [await copies.open(name) for name in ("ab" if rival == "slice" else "b")]
    ours(repo if rival == "user" else at(chosen[0].place.root))
    theirs(at(chosen[-1].place.root))
    at(chosen[-1].place.root).write("harmless.txt", "x")
    files = repo.files()
    with pytest.raises(Conflict) as caught:
        await copies.bring_back(chosen, print)
    await copies.remove()
    assert caught.value.files == [path] and repo.files() == files
    assert [patch.exists() for patch in caught.value.patches] == [True] * len(chosen)
    assert str(caught.value.patches[-1]) in str(caught.value)


async def test_one_slices_folder_does_not_push_out_anothers_file(repo, at):
    copies = fan_out(repo)
    slices = [await copies.open(name) for name in "ab"]
    at(slices[0].place.root).write("new", "a")
    at(slices[1].place.root).write("new/b", "b")
    with pytest.raises(Conflict, match="in new,"):
        await copies.bring_back(slices, print)


async def test_a_new_file_never_overwrites_an_ignored_one(repo, at):
    repo.write(".env", "precious")
    copies = fan_out(repo)
    copy = await copies.open("a")
    at(copy.place.root).write(".gitignore", "")
    at(copy.place.root).write(".env", "the attempt's")
    with pytest.raises(Conflict, match=r"\.env"):
        await copies.bring_back([copy], print)
    assert repo.read(".env") == "precious"


async def test_included_files_are_carried_and_are_no_part_of_the_work(repo, at):
    for path in (".env", "build/a/data.bin", "build/b.txt", "one.log", "logs/two.log"):
        repo.write(path, "too large to travel by itself" * 200_000)
    repo.write(".env", "ignored")
    copy = await fan_out(repo, include=[".env", "build/a/", "*.log", "missing", "src"]).open("a")
    tree = at(copy.place.root)
    assert set(repo.files()) - set(tree.files()) == {"build/b.txt", "logs/two.log"}
    tree.write(".env", "changed")
    tree.write(".gitignore", "")
    assert (await copy.patch()).files == [".gitignore"] and repo.read(".env") == "ignored"


@pytest.mark.parametrize("entry", ["../secret", "/etc/hosts", "out/secret", ".git", ".", ""])
async def test_include_stays_inside_the_project(repo, tmp_path, entry):
    (tmp_path / "secret").write_text("x")
    (repo / "out").symlink_to(tmp_path)
    with pytest.raises(GitError, match="inside the project"):
        await fan_out(repo, include=[entry]).open("a")


async def test_a_copy_of_a_copy(repo, at):
    outer_copies = fan_out(repo)
    outer = await outer_copies.open("a")
    at(outer.place.root).write("outer.txt", "x")
    inner_copies = Copies(outer.place, "inner")
    inner = await inner_copies.open("a")
    assert inner.place.original == repo.root
    assert at(inner.place.root).files() == at(outer.place.root).files()
    assert at(inner.place.root).git("log") == repo.git("log")
    at(inner.place.root).write("inner.txt", "y")
    assert await inner_copies.bring_back([inner], print) == ["inner.txt"]
    assert await outer_copies.bring_back([outer], print) == ["inner.txt", "outer.txt"]


async def test_a_kill_keeps_whole_copies_and_remakes_the_rest(repo, at, spawn):
    child = spawn(
        repo,
        """
        from oceancode.workspace.local.copies.preparing import FileCopier
        copies = Copies(Place(root, root), "key")
        ((await copies.open("whole")).place.root / "work.txt").write_text("work")
        FileCopier.copy_all = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        await copies.open("half")
        """,
    )
    assert child.wait() == -9
    files = repo.files()
    repo.write("later.txt", "after the base")
    copies = fan_out(repo, "key")
    whole, half = await copies.open("whole"), await copies.open("half")
    assert not whole.fresh and (await whole.patch()).files == ["work.txt"]
    assert half.fresh and at(half.place.root).files() == files


async def test_bringing_back_again_after_a_kill_is_harmless(repo, spawn, eventually):
    copies = fan_out(repo, "key")
    copy = await copies.open("a")
    for number in range(300):
        (copy.place.root / f"{number}.txt").write_text("new")
    child = spawn(
        repo, "c = Copies(Place(root, root), 'key')\nawait c.bring_back([await c.open('a')], print)"
    )
    eventually((repo / "0.txt").exists)
    child.kill()
    repo.write("0.txt", "edited by the user since")
    assert len(await copies.bring_back([copy], print)) == 300
    assert repo.read("0.txt") == "edited by the user since" and repo.read("99.txt") == "new"


async def test_stale_copies_are_cleared_and_held_ones_never(repo, spawn):
    child = spawn(
        repo,
        """
        held = [await Copies(Place(root, root), k).open("a") for k in ("wanted", "old", "other")]
        print(*(copy.place.root for copy in held), sep="\\t")
        await asyncio.sleep(100)
        """,
    )
    roots = child.stdout.readline().strip().split("\t")
    await clear_stale_copies(repo.root, lambda key: False)
    assert all(map(os.path.isdir, roots))
    child.kill()
    child.wait()
    for key in project_data_dir(repo.root).glob("copies/*/key"):
        if key.read_text() == "old":
            os.utime(key, (time.time() - 8 * 86400,) * 2)
    await clear_stale_copies(repo.root, {"wanted", "old"}.__contains__)
    assert [*map(os.path.isdir, roots)] == [True, False, False]


async def test_node_modules_resolve_workspace_packages_to_the_copy(repo, at):
    repo.write("node_modules/left-pad/index.js", "pad")
    (repo / "node_modules/relative").symlink_to("../src")
    (repo / "node_modules/absolute").symlink_to(repo / "src")
    tree = at((await fan_out(repo).open("a")).place.root)
    tree.write("node_modules/left-pad/index.js", "changed")
    assert repo.read("node_modules/left-pad/index.js") == "pad"
    for link in ("relative", "absolute"):
        assert (tree / "node_modules" / link).resolve() == tree / "src"


async def test_a_copy_that_deleted_its_git_still_gives_its_patch(repo, at):
    copy = await fan_out(repo).open("a")
    shutil.rmtree(copy.place.root / ".git")
    at(copy.place.root).write("text.txt", "x")
    assert (await copy.patch()).files == ["text.txt"]


async def test_new_ignored_files_come_back_and_the_rest_is_named_and_kept(repo, at):
    repo.write(".gitignore", "lib/\n*.log\n.env\n.coverage\nnode_modules/\n")
    for path in ("lib/old.py", ".env", "node_modules/big/index.js"):
        repo.write(path, "original" * 200_000)
    files, warnings = repo.files(), []
    copies = fan_out(repo, include=[".env"])
    both = [await copies.open(name) for name in "ab"]
    first, second = (at(copy.place.root) for copy in both)
    await asyncio.sleep(0.02)
    for path in ("lib/new.py", "lib/old.py", ".env", ".coverage", "node_modules/big/index.js"):
        first.write(path, "the attempt's")
    first.write("test.log", "first")
    second.write("test.log", "second")
    assert repo.files() == files
    assert await copies.bring_back(both, warnings.append) == ["lib/new.py", "test.log"]
    await copies.remove()
    new = {"lib/new.py": (b"the attempt's", False), "test.log": (b"first", False)}
    assert repo.files() == files | new
    assert ".env, lib/old.py" in warnings[0] and "node_modules/" in warnings[1]
    assert at(Path(warnings[2].rpartition(" are in ")[2])).read("test.log") == "second"


async def test_modes_empty_folders_and_links_are_as_in_the_original(repo, at):
    at(repo.root.parent / "beside").write("data", "outside")
    (alias := repo.root.with_name("alias")).symlink_to(repo.root)
    (repo / "absolute").symlink_to(alias / "text.txt")
    (repo / "outward").symlink_to("../beside/data")
    repo.commit()
    (repo / "tool.sh").chmod(0o600)
    (repo / "empty/deep").mkdir(parents=True)
    copies = fan_out(repo)
    copy = await copies.open("a")
    tree = at(copy.place.root)
    assert (tree / "tool.sh").stat().st_mode & 0o777 == 0o600 and (tree / "empty/deep").is_dir()
    assert (tree.read("outward"), status(tree)) == ("outside", status(repo))
    tree.write("absolute", "through the link")
    tree.write("key", "private")
    (tree / "key").chmod(0o600)
    assert repo.read("text.txt") == repo.lines
    (tree / "new-link").symlink_to(tree / "key")
    assert await copies.bring_back([copy], pytest.fail) == ["key", "new-link", "text.txt"]
    assert (repo / "new-link").readlink() == repo / "key"
    assert (repo / "key").stat().st_mode & 0o777 == 0o600


async def test_permissions_are_kept_on_the_way_back(repo, at):
    for path in ("text.txt", "tool.sh", "moved.txt"):
        (repo / path).chmod(0o640)
    copies = fan_out(repo)
    copy = await copies.open("a")
    at(copy.place.root).change_everything()
    await copies.bring_back([copy], print)
    modes = [(repo / path).stat().st_mode for path in ("text.txt", "tool.sh", "src/here.txt")]
    assert [mode & 0o777 for mode in modes] == [0o640, 0o750, 0o640]


async def test_the_repositorys_own_settings_hold(repo, at):
    for name in ("filter.rot.clean", "filter.rot.smudge"):
        repo.git("config", name, 'tr "a-z" n-za-m')
    repo.git("remote", "add", "origin", repo.root.parent / "nowhere")
    repo.write(".gitattributes", "*.secret filter=rot\n")
    repo.write("a.secret", "plain\n")
    repo.commit()
    tree = at((await fan_out(repo).open("a")).place.root)
    assert (tree.git("diff"), tree.git("remote"), tree.read("a.secret")) == ("", "", "plain\n")


async def test_a_partial_clone_fetches_its_history_and_cannot_push(repo, at):
    repo.write("text.txt", "second\n")
    repo.commit()
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--filter=blob:none", repo.root.as_uri(), repo.root.parent / "partial")
    partial = at(repo.root.parent / "partial")
    git_files = partial.git_files()
    tree = at((await fan_out(partial).open("a")).place.root)
    assert "-line 30" in tree.git("log", "-p", "text.txt") and partial.git_files() == git_files
    with pytest.raises(subprocess.CalledProcessError):
        tree.git("push", "origin", "HEAD:refs/heads/pushed")


async def test_what_is_not_content_is_named_and_nothing_ignored_is_an_obstacle(repo, at):
    outside = at(repo.root.parent / "outside")
    outside.write("p/index.js", "original")
    repo.write(".gitignore", ".env*\nbuild/\nnode_modules\ndata\n")
    for name in ("node_modules", "data"):
        (repo / name).symlink_to(outside.root)
    for name in (".env", ".env.gone"):
        repo.write(name, "x")
    copies, warnings = fan_out(repo, include=[".env*"]), []
    copy = await copies.open("a")
    tree = at(copy.place.root)
    await asyncio.sleep(0.02)
    (repo / ".env.gone").unlink()
    for path in ("node_modules/p/index.js", "data/y", "src/build/plan.py", "work.txt"):
        tree.write(path, "the attempt's")
    (tree / ".env").unlink()
    (tree / "text.txt").chmod(0o600)
    (tree / "empty").mkdir()
    assert await copies.bring_back([copy], warnings.append) == ["work.txt"]
    assert outside.files() == {"p/index.js": (b"original", False)}
    assert "copy: data/y, src/build/plan.py;" in warnings[0]
    for words in ("removal of .env", "permissions of text.txt", "empty/", "to node_modules/"):
        assert words in warnings[1]
