"""`oceancode undo`, `redo` and `diff`, after real runs."""

import asyncio
import errno
import os
import resource
import subprocess
import sys
import time

import pytest

from oceancode.paths import project_data_dir
from oceancode.testing import TempProject, call
from oceancode.testing.server import ScriptedServer
from oceancode.workspace.local.snapshots.store import SnapshotStore


def shell(work, line, **options):
    return work("go", [call("bash", command=line), "Done."], yes=True, **options)


def names(project):
    return sorted(path.name for path in project.root.iterdir() if path.name != ".git")


def test_it_says_what_it_does_and_redo_brings_it_back(project, ocean, work):
    project.write(".gitignore", ".env*\n")
    project.write(".env", "KEY=1\n")
    assert shell(work, "mv .env .env.bak")["files"] == [".env"]
    listing = ["  restore .env", "  remove  .env.bak"]
    assert ocean("undo", "--dry-run").out.splitlines()[1:] == listing
    assert names(project) == [".env.bak", ".gitignore"]
    assert ocean("undo").out.splitlines()[1:3] == listing
    assert names(project) == [".env", ".gitignore"]
    assert ocean("redo").code == 0 and names(project) == [".env.bak", ".gitignore"]
    assert "Nothing to redo" in ocean("redo").err


def test_what_the_user_saves_while_the_model_answers_stays(project, ocean, work):
    def script(seen):
        project.write(f"notes-{len(seen.results)}.md", "mine")
        return "Done." if seen.results[1:] else call("bash", command=f"touch {len(seen.results)}")

    assert work("go", script, yes=True)["files"] == ["0", "1"]
    ocean("undo")
    assert names(project) == ["notes-0.md", "notes-1.md", "notes-2.md"]


@pytest.mark.parametrize(
    "first",
    [
        call("bash", command="sleep 0.3; touch late", background=True),
        call("bash", command="(sleep 0.3; touch late) > /dev/null 2>&1 &"),
    ],
)
def test_a_command_that_goes_on_in_the_background_is_the_runs(project, ocean, work, first):
    async def run():
        async with project.open(
            lambda seen: (
                "Done."
                if seen.results[1:]
                else call("question", question="?")
                if seen.results
                else first
            ),
            yes=True,
        ) as user:
            user.prompt("go")
            card = await user.until("ask")
            while not (project.root / "late").exists():
                await asyncio.sleep(0.01)
            user.send({"type": "answer", "id": card["id"], "choice": None, "text": "yes"})
            return await user.finish()

    assert asyncio.run(run()).result["files"] == ["late"]


async def test_each_session_has_its_own_undo_and_diff(project):
    def script(name):
        return [call("bash", command=f"echo {name} > {name}"), "Done."]

    async with project.open(script("first"), yes=True) as user:
        user.prompt("go")
        await user.finish()
        second = await project.run("go", script("second"), yes=True)
        diff = await user.client.query("diff")
        assert "+first" in diff and "second" not in diff
        assert await user.client.query("undo") == await user.client.query("redo") == ["first"]
    assert project.cli("undo", "--session", user.client.session_id).returncode == 0
    assert names(project) == ["second"]
    assert project.cli("sessions", "delete", second.result["session"]).returncode == 0
    assert project.cli("diff").stdout == "" and "Nothing to undo" in project.cli("undo").stderr


@pytest.mark.parametrize("resumed", [False, True])
@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_a_run_stopped_in_the_middle_of_a_loop_is_undone_whole(project, ocean, work, stop, resumed):
    for number in range(60):
        project.write(f"{number}.txt", "old\n")
    project.commit()
    shell(work, "touch earlier")
    loop = "while :; do for f in *.txt; do perl -pi -e s/$/x/ $f; done; done"
    script = [call("bash", command=loop, background=stop == "terminate"), "Waiting."]
    with ScriptedServer(script) as server:
        flags = ("--yes", "--model", server.model("anthropic"))
        with project.start("-p", "go", *flags, env=server.env("anthropic")) as process:
            process.stdin.close()
            while project.read("30.txt") == "old\n":
                time.sleep(0.001)
            getattr(process, stop)()
            process.wait()
    if resumed:
        work("", [call("bash", command="touch later"), "Done."], yes=True, resume="last")
    assert ocean("undo").code == 0
    assert project.git("status", "--short") == "?? earlier\n"


def test_a_run_that_could_not_be_recorded_is_a_refusal(project, ocean, work):
    shell(work, "touch earlier")
    store = project_data_dir(project.root) / "undo"
    store.rename(away := store.with_name("away"))
    store.write_text("a file in the folder's place")
    assert "Undo is off" in shell(work, "touch unrecorded")["warnings"][0]
    store.unlink()
    away.rename(store)
    for _ in range(2):
        refused = ocean("undo")
        assert (refused.code, "not recorded" in refused.err) == (2, True)
    assert (ocean("undo", "--skip").code, ocean("undo").code) == (0, 0)
    assert names(project) == ["unrecorded"]


@pytest.mark.parametrize("room", [0, 300, 5000])
def test_a_full_disk_is_a_refusal(project, ocean, work, room):
    project.write("a.bin", os.urandom(20_000))
    shell(work, "rm a.bin; touch b")
    done = subprocess.run(
        [sys.executable, "-P", "-m", "oceancode", "undo"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert (done.returncode, names(project)) == (2, ["b"])
    assert "Nothing was undone" in done.stderr and "space" in done.stderr
    assert ocean("undo").code == 0 and names(project) == ["a.bin"]


def test_a_deleted_session_leaves_no_content_behind_and_needs_no_git(
    project, ocean, work, monkeypatch
):
    first, second = (
        shell(work, f"echo {word} > a; rm -f b")["session"] for word in ("secret", "x")
    )
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert ocean("sessions", "delete", second).code == 0
    shell(work, "touch b")
    assert ocean("sessions", "delete", first).code == 0
    store = project_data_dir(project.root) / "undo"
    every = ["git", "--git-dir", store, "cat-file", "--batch-all-objects", "--batch"]
    assert b"secret" not in subprocess.check_output(every)


def test_a_piped_diff_has_the_very_bytes(project, ocean, work):
    project.write("latin.txt", b"caf\xe9\n")
    shell(work, r"printf 'd\351j\340\n' >> latin.txt")
    patch = subprocess.check_output([sys.executable, "-P", "-m", "oceancode", "diff"])
    ocean("undo")
    subprocess.run(["git", "apply"], input=patch, check=True)
    assert (project.root / "latin.txt").read_bytes() == b"caf\xe9\nd\xe9j\xe0\n"


async def test_a_plain_folder_below_a_home_that_is_a_repository_is_the_project(home):
    TempProject(home).write(".gitignore", "*\n")
    project = TempProject(home / "work")
    subprocess.run(["rm", "-rf", project.root / ".git"], check=True)
    run = await project.run("go", [call("bash", command="touch made"), "Done."], yes=True)
    assert (run.result["files"], run.result["warnings"]) == (["made"], [])
    assert project.cli("undo").returncode == 0 and names(project) == []


def test_a_run_stops_when_undo_has_no_room_and_is_undone_later(project, ocean, work, monkeypatch):
    def put(store, content, real=SnapshotStore.put):
        if content == b"large\n":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(store, content)

    lines = ("echo small >a.new", "echo large >b.new", "echo later >c.new")
    with monkeypatch.context() as patch:
        patch.setattr(SnapshotStore, "put", put)
        result = work("go", [*(call("bash", command=each) for each in lines), "Done."], yes=True)
        assert result["reason"] == "failed" and "make room" in result["detail"]
        assert "make room" in ocean("undo").err
    assert sorted(each.name for each in project.root.glob("*.new")) == ["a.new", "b.new"]
    assert ocean("undo").code == 0 and not list(project.root.glob("*.new"))
