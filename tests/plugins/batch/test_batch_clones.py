"""A clone has what the user's checkout has, and its patch applies to that checkout."""

import asyncio
import os
import socket
import subprocess
from base64 import b64encode
from contextlib import closing

import pytest

from oceancode.testing import call
from oceancode_batch import choosing
from oceancode_batch import git as batch_git
from oceancode_batch.clones import check_out, empty_project
from oceancode_batch.patches import Before, apply_patch, take_work
from oceancode_batch.sources import Sources
from oceancode_batch.tasks import Task, Tasks

# As with LFS, git stores a pointer, and a checkout passes on whatever is not one.
PROJECT = r"""
git config --global user.name A; git config --global user.email a@example.com
git config --global filter.big.clean 'sed s/^real/pointer/'
git config --global filter.big.smudge 'sed s/^pointer/real/'
git config --global protocol.file.allow always
git init -q lib; (cd lib; echo lib > lib.py; echo made.py > .gitignore; git add .; git commit -qm A)
git init -q app; cd app; git submodule -q add ../lib vendor/lib
printf '*.big filter=big\n*.bat eol=crlf\n' > .gitattributes; echo '*.gen' > .gitignore
echo 'wide working-tree-encoding=UTF-16LE' >> .gitattributes; printf 'a\0' > wide
echo real 1 > a.big; echo real 2 > 'b "\.big'; printf 'a\r\nb\r\n' | tee a.bat b.bat > dos.txt
for name in old mode link folder; do echo $name > $name; done; printf '\0\1' > a.bin
git add .; git commit -qm A; git tag start
"""
WORK = r"""
echo more >> a.big; printf 'c\r\n' | tee -a a.bat >> dos.txt; echo more >> vendor/lib/lib.py
mv -- old $'-n \n"\303\251'; chmod +x mode; ln -sf a.big link; rm folder; mkdir folder; : > folder/a
printf '\0\2' > a.bin; printf 'no end' > new.gen
"""


def shell(script, cwd):
    subprocess.run(["bash", "-ec", script], cwd=cwd, check=True)


def files_of(root):
    paths = (path for path in root.rglob("*") if ".git" not in path.relative_to(root).parts)
    return {
        str(path.relative_to(root)): (
            path.is_symlink(),
            os.access(path, os.X_OK),
            path.read_bytes(),
        )
        for path in paths
        if path.is_file()
    }


async def base_of(tmp_path, **keys):
    (file := tmp_path / "tasks.jsonl").write_text('{"id": "a", "prompt": "x"}')
    (own := tmp_path / "out/.batch").mkdir(parents=True, exist_ok=True)
    with closing(Tasks(file)) as tasks:
        return await Sources(tasks, tmp_path, own.parent, own).base(Task("a", "x", **keys))


@pytest.mark.parametrize("kind", ["dirty worktree", "ref", "url", "plain folder"])
async def test_a_clone_is_like_the_checkout_and_its_patch_applies_there(
    home, tmp_path, monkeypatch, kind
):
    monkeypatch.setenv("BASH_ENV", "")
    shell(PROJECT, tmp_path)
    user = tmp_path / "app"
    keys = {"repo": f"file://{user}" if kind == "url" else str(user)}
    if kind == "ref":
        keys["ref"] = "start"
    elif kind == "dirty worktree":
        shell("git worktree add -q ../w; cd ../w; git submodule -q update --init", user)
        keys["repo"] = str(user := tmp_path / "w")
        shell("git init -q inner; git update-index --skip-worktree dos.txt", user)
        shell("echo dirty | tee -a a.big dos.txt inner/a vendor/lib/lib.py > untracked", user)
    elif kind == "plain folder":
        shell("rm -rf .git vendor/lib/.git", user)
    if kind != "url":
        shell("echo 1 > version.gen; echo 2 > vendor/lib/made.py", user)
    base = await base_of(tmp_path, **keys)

    with empty_project("clones", base) as root:
        await check_out(root, base, [])
        assert files_of(root) == files_of(user)
        shell('test -z "$(git status --porcelain)"', root)
        before = Before(root)
        assert await take_work(root, base, before) == (b"", [], b"")
        shell(WORK, root)
        wanted, patch = files_of(root), (await take_work(root, base, before)).patch
    with empty_project("private", base) as root:
        await check_out(root, base, [])
        await apply_patch(root, base, patch)
        assert files_of(root) == wanted
    subprocess.run(["git", "apply"], input=patch, cwd=user, check=True)
    assert files_of(user) == wanted


async def test_a_subfolder_keeps_the_ignore_rules_of_its_repository(project, tmp_path, monkeypatch):
    monkeypatch.setenv("BASH_ENV", "")
    project.write(".gitignore", ".env\n*.gen\n")
    for name in ("a.py", ".env", "version.gen"):
        project.write(f"part/{name}", "A=1\n")
    base = await base_of(tmp_path, repo=str(project.root / "part"))
    with empty_project("clones", base) as root:
        await check_out(root, base, [])
        assert sorted(files_of(root)) == ["a.py", "version.gen"]


async def test_a_repository_that_hangs_is_given_up_and_its_token_is_not_shown(
    home, tmp_path, monkeypatch
):
    monkeypatch.setattr(batch_git, "_PATIENCE_WITH_PROGRESS", 0.3)
    monkeypatch.setenv("no_proxy", "*")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        place = f"127.0.0.1:{silent.getsockname()[1]}/a.git"
        with pytest.raises(batch_git.GitError, match=f"cannot clone http://{place}: git had no"):
            await base_of(tmp_path, repo=f"http://me:s3cret@{place}")
    assert not any(b"s3cret" in data for _, _, data in files_of(tmp_path).values())
    for url in ("https://me:s3/cret@host/a", "me:s3cret@host/a", "https://host/a?key=s3cret"):
        assert "cret" not in batch_git.without_login(url)


@pytest.mark.parametrize(
    ("login", "sent"), [("me:s3%2Fcret", "me:s3/cret"), ("s3cret" * 4, "s3cret" * 4 + ":")]
)
async def test_a_token_reaches_its_server_and_no_list_of_arguments(
    home, tmp_path, monkeypatch, login, sent
):
    heard = b""

    async def refuse(reader, writer):
        nonlocal heard
        heard += await reader.readuntil(b"\r\n\r\n")
        writer.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="a"\r\n\r\n')
        writer.close()

    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("GIT_TRACE", str(trace := tmp_path / "commands"))
    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        with pytest.raises(batch_git.GitError, match="Authentication failed"):
            await base_of(tmp_path, repo=f"http://{login}@127.0.0.1:{port}/a.git")
    assert b64encode(sent.encode()) in heard
    assert "remote-http" in trace.read_text() and "cret" not in trace.read_text()


def test_the_set_up_serves_agent_and_verify_and_what_could_not_run_is_not_counted(batch, project):
    project.write(".gitignore", "*.gen\ntasks.jsonl\n")
    project.write("setup.sh", "echo made > deps.gen; sleep 60 >/dev/null & echo $! > $TMPDIR/pid")
    project.write("oceancode.json", '{"copies": {"setup": "sh setup.sh"}}')
    project.commit()
    batch.file, batch.out = project.root / "tasks.jsonl", project.root / "out"
    for name in ("older/.batch/lock", "older/a.patch", "older/.gitignore"):
        project.write(name, "*\n")
    work = {
        "url": "kill -0 $(cat $TMPDIR/pid) && cat deps.gen > seen; echo edited >> deps.gen",
        "breaks": "ls -R; echo exit 1 > setup.sh",
        "typo": "ls",
    }
    batch.play = lambda id, seen: "Done." if seen.results else call("bash", command=work[id])
    batch.tasks(
        {"id": "url", "repo": f"file://{project.root}", "verify": "cmp deps.gen seen"},
        {"id": "breaks", "verify": "true"},
        {"id": "typo", "verify": "pytset -q"},
    )

    batch.run()

    url, breaks, typo = batch.results().values()
    assert (url["verified"], breaks["verified"], typo["verified"]) == (True, False, None)
    assert typo["detail"] == "`verify` could not run: pytset: command not found"
    assert project.git("apply", "--numstat", str(batch.out / "url.patch")) == "1\t0\tseen\n"
    (warning,) = url["warnings"]
    assert warning.startswith("ignored files are not in the patch: deps.gen; logs/")
    assert "+made\n+edited\n" in (batch.out / warning.split()[-3]).read_text()
    heard = (batch.out / breaks["log"]).read_text()
    assert "deps.gen" in heard
    assert "tasks.jsonl" not in heard
    assert "a.patch" not in heard
    assert not any("batch_step" in seen.tools for seen in batch.server.requests)
    assert "Solved: 1 of 2" in batch.report()


def test_an_attempt_that_broke_off_with_no_change_does_not_win_on_the_old_tests():
    idle = {"patch": "", "tests": "passed", "result": {"reason": "failed"}}
    worked = {"patch": b64encode(b"diff"), "tests": "failed", "result": {"reason": "done"}}
    assert choosing.finalists([idle, worked]) == [worked]
    assert choosing.finalists([idle, idle]) == [idle]
