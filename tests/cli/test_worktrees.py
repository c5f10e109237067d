"""`--worktree` and `oceancode worktrees`, through the real command."""

import asyncio
import json
import os
import pty
import shutil
import signal
import sys
from pathlib import Path

import pytest

from oceancode import StoredSession, live_sessions, load_project
from oceancode.paths import data_dir
from oceancode.testing import Reply, call
from oceancode.testing.project import TempProject
from oceancode.testing.server import ScriptedServer
from oceancode.workspace.sandbox.support import support

WIRE = "openai-compatible"
LINES = "".join(f"line {number}\n" for number in range(20))
needs_sandbox = pytest.mark.skipif(bool(support().lack), reason="needs a sandbox")


@pytest.fixture(autouse=True)
def committed(project):
    project.write("a.txt", LINES)
    project.write("src/lib.py", "WHERE = __file__\n")
    project.write(".gitignore", "*.local\n.env\nnode_modules/\n__pycache__/\n")
    project.commit()


@pytest.fixture
def run(ocean, monkeypatch):
    """`run(script, *flags)` does a headless run, and notes the requests in `run.requests`."""

    def run(script, *flags):
        with ScriptedServer(script) as server:
            for name, value in server.env(WIRE).items():
                monkeypatch.setenv(name, value)
            monkeypatch.setenv("OCEANCODE_MODEL", server.model(WIRE))
            monkeypatch.setattr("oceancode.cli.headless.with_stdin", lambda prompt, _: prompt)
            ran = ocean("-p", *flags)
        run.requests = server.requests
        return ran

    return run


def entered(root):
    """The helpers of a temporary project, for a worktree."""
    tree = TempProject.__new__(TempProject)
    tree.root = Path(root)
    return tree


@pytest.fixture
def made(run):
    def made(name="fix", *flags):
        ran = run(["Hello."], "hi", "--worktree", name, *flags)
        assert ran.code == 0, ran.err
        return entered(ran.err.split(" is kept in ")[1].split("\n")[0])

    return made


def listed(ocean):
    return json.loads(ocean("worktrees", "list", "--json").out)


def is_clean(project, *branches):
    own = project.git("branch", "--format=%(refname:short)").split()
    trees = project.git("worktree", "list").splitlines()
    return (set(own), len(trees), list(data_dir().glob("worktrees/*"))) == (
        {*branches, "main"},
        1,
        [],
    )


def test_work_is_done_apart_and_comes_back_beside_the_users_own(project, ocean, run, monkeypatch):
    project.write("a.txt", mine := LINES.replace("line 1\n", "mine\n"))
    project.write("notes.txt", "untracked")
    project.write("node_modules/dep/index.js", "dep")
    project.write("small.local", "small")
    project.write(".env", "A=b")
    hook = project.write(".git/hooks/post-checkout", f"#!/bin/sh\ntouch {project.root}/hooked")
    hook.chmod(0o755)
    monkeypatch.chdir(project.root / "src")

    ran = run([call("write", path="new.py", content="new"), "Done."], "go", "--worktree", "a/fix")
    assert ran.code == 0 and "oceancode worktrees merge a/fix" in ran.err
    [row] = listed(ocean)
    assert (row["name"], row["state"], row["files"]) == ("a/fix", "kept", ["src/new.py"])
    tree, [session] = entered(row["path"]), row["sessions"]
    assert not tree.root.is_relative_to(project.root) and not (project.root / "hooked").exists()
    assert tree.git("status", "-sb") == "## a/fix\n M a.txt\n?? notes.txt\n?? src/new.py\n"
    assert (tree.read("node_modules/dep/index.js"), tree.read("small.local")) == ("dep", "small")
    assert not (tree.root / ".env").exists() and not (project.root / "src/new.py").exists()

    for flags in (("--resume", session[-4:]), ("--worktree", "a/fix", "--continue")):
        assert run(["Yes."], "again", *flags).code == 0
        assert run.requests[0].task == "go" and str(tree.root) in run.requests[0].system

    tree.write("a.txt", mine.replace("line 10\n", "theirs\n"))
    tree.write("notes.txt", "rewritten")
    tree.write("new.local", "made")
    tree.write("small.local", "changed")
    tree.commit()
    project.write("a.txt", mine + "later\n")
    merged = ocean("worktrees", "merge", "a/fix")
    assert project.read("a.txt") == mine.replace("line 10\n", "theirs\n") + "later\n"
    assert (project.read("src/new.py"), project.read("new.local")) == ("new", "made")
    kept = merged.out.split("(small.local) are kept in ")[1].split("\n")[0]
    assert (project.read("small.local"), Path(kept, "small.local").read_text()) == (
        "small",
        "changed",
    )
    assert "changed your uncommitted work in notes.txt\n" in merged.out
    assert "Branch a/fix stays" in merged.out and is_clean(project, "a/fix")

    assert f"oceancode --resume {session}" in merged.out
    assert run(["Still here."], "and now", "--resume", session).code == 0
    assert run.requests[0].task == "go"
    assert f"working folder is now {project.root}" in run.requests[0].text
    assert "No recorded run" in ocean("diff").err


def test_a_conflict_changes_nothing_and_a_drop_needs_a_yes(project, ocean, made):
    tree = made()
    tree.write("a.txt", "theirs\n")
    tree.write("b.txt", "b\n")
    tree.commit()
    project.write("a.txt", "mine\n")

    refused = ocean("worktrees", "merge", "fix")
    assert refused.code == 1 and "conflict in a.txt" in refused.err
    assert project.git("status", "-s") == " M a.txt\n" and project.read("a.txt") == "mine\n"
    assert "add --yes" in ocean("worktrees", "drop", "fix").err and tree.root.exists()

    dropped = ocean("worktrees", "drop", "fix", "--yes")
    assert is_clean(project)
    project.git("checkout", "a.txt")
    project.git("apply", dropped.out.split("30 days: ")[1].split("\n")[0])
    assert (project.read("a.txt"), project.read("b.txt")) == ("theirs\n", "b\n")


def test_a_drop_keeps_the_commits_that_its_patch_lacks(project, ocean, made):
    tree = made()
    tree.write("left.txt", "on the branch")
    tree.commit()
    tree.git("checkout", "-qb", "other", "main")
    assert "Branch fix stays" in ocean("worktrees", "drop", "fix", "--yes").out
    assert project.git("show", "fix:left.txt") == "on the branch"


def test_discarding_carried_changes_takes_none_from_a_sha256_project(project, ocean, made):
    shutil.rmtree(project.root / ".git")
    project.git("init", "-q", "-b", "main", "--object-format=sha256")
    project.commit()
    project.write("a.txt", "mine")
    project.write("new.txt", "mine")
    tree = made()
    tree.git("stash", "-qu")
    tree.write("work.txt", "work")
    assert ocean("worktrees", "merge", "fix").code == 0
    assert [*map(project.read, ("a.txt", "new.txt", "work.txt"))] == ["mine", "mine", "work"]


def test_a_file_in_an_ignored_build_folder_outlasts_the_worktree(project, ocean, made):
    project.write(".gitignore", "build/\n")
    project.commit()
    made().write("build/notes.md", "by hand")
    said = ocean("worktrees", "merge", "fix").out
    assert (
        Path(said.split(" is kept in ")[1].split("\n")[0], "build/notes.md").read_text()
        == "by hand"
    )


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_what_both_sides_have_is_not_work(project, ocean, made, hashes):
    shutil.rmtree(project.root / ".git")
    project.git("init", "-q", "-b", "main", f"--object-format={hashes}")
    project.commit()
    project.write("draft.txt", "the user's")
    moved = project.write("moved.txt", "only there")
    tree = made()
    assert listed(ocean)[0]["summary"] == "no unmerged work"

    tree.git("clean", "-fq", "draft.txt")
    tree.write("a.txt", "committed there\n")
    tree.git("commit", "-qam", "There")
    project.git("merge", "-q", "fix")
    project.write("a.txt", "and changed since\n")
    assert listed(ocean)[0]["summary"] == "no unmerged work"

    moved.unlink()
    assert "add --yes" in ocean("worktrees", "drop", "fix").err
    tree.git("checkout", "-q", "--detach")
    tree.write("b.txt", "b")
    tree.commit()
    rescued = f"fix-{tree.git('rev-parse', 'HEAD')[:7]}"
    said = ocean("worktrees", "merge", "fix").out
    assert "had discarded them: draft.txt" in said
    kept = said.split("(moved.txt) are kept in ")[1].split("\n")[0]
    assert Path(kept, "moved.txt").read_text() == "only there"
    assert project.git("status", "-s") == " M a.txt\n?? b.txt\n?? draft.txt\n"
    assert is_clean(project, rescued)


def test_an_existing_branch_is_checked_out_through_the_filters_and_stays(project, ocean, made):
    project.write(".gitattributes", "*.txt text eol=crlf\n")
    project.commit()
    project.git("checkout", "-qb", "old")
    project.write("a.txt", LINES.replace("line 0", "old"))
    project.commit()
    project.git("checkout", "-q", "main")
    project.write("draft.txt", "not carried")

    tree = made("old")
    assert tree.git("status", "-s") == "" and tree.read("a.txt").startswith("old\r\n")
    assert ocean("worktrees", "merge", "old").code == 0
    assert project.read("a.txt") == LINES.replace("line 0", "old").replace("\n", "\r\n")
    assert is_clean(project, "old")


def test_a_refused_start_makes_no_request_and_leaves_nothing(project, run, tmp_path, monkeypatch):
    project.git("branch", "a/b")
    for flags, words in {
        ("main",): "already checked out",
        ("-x",): "cannot name a branch",
        ("../up",): "cannot name a branch",
        ("",): "cannot name a branch",
        ("a",): 'beside the branch "a/b"',
        ("fix", "--continue"): "has a session to go on with",
        ("fix", "--model", "no/such"): "Removed worktree fix",
    }.items():
        ran = run([], "go", "--worktree", *flags)
        assert (ran.code, words in ran.err, run.requests) == (2, True, []), ran.err
    project.configure(copies={"setup": "touch a; echo broken; exit 3"})
    assert "exited 3:\nbroken" in run([], "go", "--yes", "--worktree", "fix").err
    project.configure(access="ask")
    assert "needs permission" in run([], "go", "--worktree", "fix").err
    assert is_clean(project, "a/b")

    monkeypatch.chdir(TempProject(tmp_path / "empty").root)
    assert "commit first" in run([], "go", "--worktree", "fix").err
    monkeypatch.chdir(tmp_path / "home")
    assert "needs a git repository" in run([], "go", "--worktree", "fix").err


def test_a_kill_while_it_is_made_leaves_nothing_that_passes_for_whole(project, ocean, made):
    project.configure(copies={"setup": "touch half; kill -9 $PPID"})
    assert project.cli("-p", "go", "--yes", "--worktree", "fix").returncode == -signal.SIGKILL
    assert listed(ocean)[0]["state"] == "broken"
    assert "not whole" in ocean("worktrees", "merge", "fix").err

    project.configure(copies={"setup": "touch whole.local"})
    tree = made("fix", "--yes")
    assert (tree.root / "whole.local").exists() and not (tree.root / "half").exists()
    assert listed(ocean)[0]["summary"] == "no unmerged work"


async def test_trust_and_answers_are_shared_but_not_with_a_stranger(project, tmp_path):
    project.write("oceancode.json", json.dumps({"permissions": {"bash": {"make*": "allow"}}}))
    project.write(".git/info/exclude", "oceancode.json")
    project.cli("trust")
    with ScriptedServer(["Hello."]) as server:
        env = server.env(WIRE) | {"OCEANCODE_MODEL": server.model(WIRE)}
        ran = project.cli("-p", "hi", "--worktree", "fix", env=env)
    tree = entered(ran.stderr.split(" is kept in ")[1].split("\n")[0])

    def is_trusted(where):
        return load_project(where.root).trusted

    stranger = entered(tmp_path / "worktrees/fix/project")
    for name in (".git", "oceancode.json"):
        stranger.write(name, tree.read(name))
    assert is_trusted(tree) and not is_trusted(stranger)
    tree.write("oceancode.json", json.dumps({"permissions": {"bash": "allow"}}))
    assert is_trusted(project) and not is_trusted(tree)

    for asks, benefits, name in ((tree, project, "a.env"), (project, tree, "b.env")):
        script = [call("write", path=name, content="x"), "Done."]
        async with asks.open(script) as user:
            user.prompt("go")
            card = await user.until("ask")
            always = [each["kind"] for each in card["options"]].index("allow_always")
            user.send({"type": "answer", "id": card["id"], "choice": always, "text": ""})
            await user.finish()
        assert (await benefits.run("go", script)).result["files"] == [name]


@needs_sandbox
def test_the_rules_and_the_sandbox_hold_in_both_trees(project, run, monkeypatch):
    for name in ("private/a", "absolute/a"):
        project.write(name, "PRIVATE")
    project.write("config/.env", "API_TOKEN=Zx81kQp0Lm44Vb7Ty62Rr9")
    denied = {"private/*": "deny", f"{project.root}/absolute": "deny"}
    project.configure(
        permissions={"read": denied, "edit": {f"{project.root}/**": "allow"}},
        sandbox={"writable": [".."]},
        copies={"setup": f"touch set-up.local; touch {project.root}/escaped || true"},
    )
    monkeypatch.setenv("PYTHONPATH", str(project.root / "src"))
    script = [
        call("bash", command=f"{sys.executable} -c 'import lib; print(lib.WHERE)'; ls *.local"),
        call("bash", command="echo more >> a.txt; git status -sb; git diff --stat"),
        call("bash", command=f"grep -rh -e PRIV -e Zx81 . {project.root}; touch {project.root}/x"),
        call("read", path="absolute/a"),
        call("read", path=f"{project.root}/private/a"),
        call("write", path=f"{project.root}/y", content="y"),
        "Done.",
    ]
    run(script, "go", "--worktree", "fix")
    imported, status, searched, *refusals = (each.text for each in run.requests[-1].results)
    assert "/worktrees/" in imported and "set-up.local" in imported
    assert "## fix\n M a.txt" in status and "1 insertion" in status
    assert "API_TOKEN" in searched and "PRIVATE" not in searched and "Zx81kQ" not in searched
    assert ["denied" in each for each in refusals] == [True, True, False]
    assert project.git("status", "-s") == "?? absolute/\n?? private/\n"

    async def race():
        tests = f"git log -1 && {sys.executable} -c 'import lib; assert \"/copies/\" in lib.WHERE'"
        tree = entered(imported.split("/src/lib.py")[0])
        project.configure(copies={})

        def attempt(seen):
            return "Done." if seen.results else call("write", path="b.txt", content="b")

        async with tree.open(attempt, mode="race", test_command=tests) as user:
            user.prompt("go")
            return await user.until("check")

    assert asyncio.run(race())["passed"]


def test_a_live_worktree_is_refused_and_found_from_the_project(project, ocean, monkeypatch):
    with ScriptedServer([Reply("late", delay=600)]) as server:
        for name, value in server.env(WIRE).items():
            monkeypatch.setenv(name, value)
        flags = ("--model", server.model(WIRE), "--worktree", "fix")
        session = project.cli("-p", "--detach", "go", *flags).stdout.strip()
        try:
            assert listed(ocean)[0]["state"] == "live"
            assert f"oceancode attach {session}" in project.cli("-p", "go", *flags).stderr
            assert "is in use" in ocean("worktrees", "drop", "fix", "--yes").err
            assert ocean("sessions", "stop", session[-4:]).code == 0
        finally:
            for each in live_sessions():
                os.kill(each["pid"], signal.SIGKILL)
    assert StoredSession(session).outcome == "interrupted"


def test_the_question_at_the_end_keeps_unless_told_otherwise(project, install, tmp_path):
    install("""
        import os, signal
        from pathlib import Path
        from oceancode import FrontEnd, FrontEndSpec

        class Writer(FrontEnd):
            def run(self, launch):
                Path(launch.prompt).write_text("work")
                signal.signal(signal.SIGCONT, lambda *_: os._exit(9))  # Textual leaves one too.
                return 0

        @hookimpl
        def oceancode_front_ends():
            return [FrontEndSpec("writer", "oceancode_stranger:Writer")]
    """)
    project.configure(front_end="writer")

    def answer(file, *keys):
        pid, terminal = pty.fork()
        if not pid:
            os.chdir(project.root)
            os.environ["PYTHONPATH"] = str(tmp_path / "site")
            os.execv(sys.executable, [sys.executable, "-m", "oceancode", "--worktree", "w", file])
        for key in keys:
            shown = b""
            while not shown.endswith((b"[k] ", b"[y/N] ")):
                shown += os.read(terminal, 4096)
            os.write(terminal, key) if key else os.close(terminal)
        assert os.waitpid(pid, 0)[1] == 0
        if all(keys):
            os.close(terminal)

    answer("one", b"d\n", b"\n", None)  # The terminal closes.
    assert not (project.root / "one").exists()
    answer("two", b"b\n")
    assert project.git("status", "-s") == "?? one\n?? two\n" and is_clean(project)
    answer("three", b"d\n", b"y\n")
    assert not (project.root / "three").exists() and is_clean(project)
