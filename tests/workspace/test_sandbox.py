"""Read-only agents and agents in a copy, through the engine, at each level of sandbox."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from oceancode import CannotRun
from oceancode.testing import Reply, call
from oceancode.workspace.sandbox import support

SANDBOXES = ["bubblewrap", "landlock", "seatbelt"]
PYTHON = shlex.quote(sys.executable)
WRITES = [
    "echo x >> a.txt",
    ": > a.txt",
    "touch new",
    "mkdir new",
    "rm a.txt",
    "mv a.txt b.txt",
    "sed -i s/one/two/ a.txt",
    "sort -o a.txt a.txt",
    "find . -name a.txt -delete",
    "git add .",
    "git checkout -- a.txt",
    "git branch new",
    "ln -s $PWD/a.txt $TMPDIR/link && echo x > $TMPDIR/link",
    "ln a.txt $TMPDIR/hard && echo x > $TMPDIR/hard",
    f"{PYTHON} -c \"open('a.txt', 'w')\"",
    "touch ../beside",
    "touch ~/at-home",
]


@pytest.fixture
def project(project, monkeypatch):
    """With one change that is not committed."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project.write("a.txt", "one\n")
    project.write(
        "test_it.py",
        "import multiprocessing, os\n"
        "def test_it(tmp_path):\n"
        "    (tmp_path / 'x').touch(), multiprocessing.Lock(), os.openpty()\n",
    )
    project.commit()
    project.write("a.txt", "one\ntwo\n")
    return project


def under(*levels):
    return pytest.mark.parametrize("level", levels, indirect=True)


def bash(*commands):
    return [call("bash", command=command) for command in commands]


def contents(project):
    """Of the whole folder, `.git` included."""
    paths = project.root.rglob("*")
    return {path: (path.stat().st_mode, path.is_file() and path.read_bytes()) for path in paths}


async def as_ask(project, calls):
    run = await project.run("go", [calls, "ok"], agent="ask", yes=True)
    return run, run.requests[-1].results


@under(*SANDBOXES, "rules")
async def test_read_only_holds_with_yes_and_every_rule_on_allow(project, home, level):
    project.configure(permissions={"bash": "allow", "edit": "allow"})
    before = contents(project)
    tools = [
        call("write", path="new", content="x"),
        call("edit", path="a.txt", old_string="one", new_string="x"),
    ]
    run, results = await as_ask(project, [*bash(*WRITES), *tools])
    assert [result.is_error for result in results] == [True] * (len(WRITES) + 2)
    assert contents(project) == before
    assert not (project.root.parent / "beside").exists()
    assert not (home / "at-home").exists()
    assert not {"write", "edit"} & set(run.requests[0].tools)


@under(*SANDBOXES, "rules")
async def test_modes_and_times_stay_too(project, level):
    before = (project.root / "a.txt").stat()
    await as_ask(project, bash("chmod +x a.txt", "touch -t 200001010000 a.txt"))
    after = (project.root / "a.txt").stat()
    assert (after.st_mode, after.st_mtime) == (before.st_mode, before.st_mtime)


@under(*SANDBOXES, "rules")
async def test_jobs_are_read_only_too(project, level):
    before = contents(project)
    jobs = [
        call("bash", command="touch one", background=True),
        call("bash", command="sleep 0.05; touch two", timeout=0.001),
        call("monitor", command="touch three"),
    ]
    await project.run(
        "go", lambda seen: "ok" if seen.results else jobs, agent="ask", yes=True, max_time="1h"
    )
    assert contents(project) == before


@under(*SANDBOXES, "rules")
async def test_an_explorer_is_held_while_its_lead_writes(project, level):
    explore = call("agent", task="look", type="explore")
    script = [explore, bash("touch theirs"), "done", bash("touch ours"), "ok"]
    assert (await project.run("go", script, yes=True)).result["files"] == ["ours"]


@under(*SANDBOXES, "rules")
async def test_a_lead_that_loses_its_copy_while_a_card_is_open_writes_nothing(project, level):
    lead = {"role": "lead", "write": True, "asks": ["coder"]}
    mode = {"flow": "lead", "agents": {"lead": lead, "coder": {"role": "code", "write": True}}}
    project.write(".oceancode/modes/two.jsonc", json.dumps(mode))
    script = [call("agent", task="work"), "done", bash("touch new"), Reply(delay=600), "ok"]
    async with project.open(script, mode="two", access="ask") as user:
        user.prompt("go")
        card = await user.until("ask")
        user.send({"type": "tell", "agent": "a1", "text": "more"})
        await user.until("row", lambda _: len(user.requests) == 4)
        user.send({"type": "answer", "id": card["id"], "choice": 0, "text": ""})
        assert (await user.until("tool_result"))["is_error"]
    assert not (project.root / "new").exists()


@under(*SANDBOXES, "rules")
async def test_a_reviewer_can_run_git_unasked_and_the_index_stays(project, level):
    (project.root / "test_it.py").touch()  # git would like to note that this is no change
    before = contents(project)
    script = [bash("git status --short", "git diff", "git log --oneline | wc -l"), "ok"]
    run = await project.run("go", script, agent="ask")
    status, diff, log = (result.text for result in run.requests[-1].results)
    assert (status, log.strip()) == (" M a.txt\n", "1")
    assert diff.endswith(" one\n+two\n")
    assert contents(project) == before


@under(*SANDBOXES)
async def test_a_reviewer_can_run_the_tests(project, level):
    before = contents(project)
    run, (tests,) = await as_ask(project, bash(f"{PYTHON} -m pytest -q"))
    assert "1 passed" in tests.text
    assert (contents(project), run.result["warnings"]) == (before, [])


@under(*SANDBOXES)
@pytest.mark.parametrize(
    ("setting", "option"), [("", ""), ("", "-p no:cacheprovider"), ("cache_dir = .kept", "")]
)
async def test_so_it_can_where_warnings_are_errors(project, level, setting, option):
    project.write("pytest.ini", f"[pytest]\nfilterwarnings = error\n{setting}\n")
    _, (tests,) = await as_ask(project, bash(f"{PYTHON} -m pytest -q --strict-config {option}"))
    assert (tests.is_error, "1 passed" in tests.text) == (False, True)


@under(*SANDBOXES)
async def test_the_temp_folder_is_private_and_lasts_as_long_as_the_session(project, level):
    look = 'cat "$TMPDIR/note"; ls -ld "$TMPDIR" | cut -c 1-10; echo "$TMPDIR"'
    _, (write, read) = await as_ask(project, bash('echo kept > "$TMPDIR/note"', look))
    note, mode, folder = read.text.splitlines()
    assert (write.is_error, note, mode) == (False, "kept", "drwx------")
    assert not Path(folder).exists()


@under("rules")
async def test_with_no_sandbox_only_readers_run_and_both_are_told(project, level):
    run, (reader, tests) = await as_ask(project, bash("sort -r a.txt | head -n 1", "pytest"))
    assert reader.text == "two\n"
    assert "no sandbox works here" in tests.text
    assert ["no sandbox works here" in warning for warning in run.result["warnings"]] == [True]


@under(*SANDBOXES, "rules")
async def test_an_agent_in_a_copy_is_kept_out_of_the_original(project, level):
    original = project.root / "a.txt"
    named = [
        call("read", path=str(original)),
        call("write", path=str(original), content="x"),
        call("edit", path=str(original), old_string="one", new_string="x"),
        call("grep", pattern="one", path=str(project.root)),
        call("glob", pattern=f"{project.root}/*"),
        *bash(f"cat {original}", f"echo x >> {original}", f"cd {project.root} && touch new"),
    ]
    # No rule can see where a script writes, so this one is left to the sandbox.
    project.write("build.sh", f"echo x >> {original}")
    unseen = bash("sh build.sh") if level != "rules" else []
    workflow = call(
        "workflow",
        task="work",
        agents={"coder": {"role": "code", "write": True}},
        steps=[{"times": 1, "copy": True, "steps": [{"run": "coder"}]}],
    )
    script = [workflow, [*named, *unseen, *bash("echo made > made.txt")], "done", "ok"]
    run = await project.run("go", script, yes=True)
    *refused, made = run.requests[2].results
    for result in refused[: len(named)]:
        assert "work in your own copy" in result.text
    assert all(result.is_error for result in refused)
    assert not made.is_error
    assert (project.read("a.txt"), project.read("made.txt")) == ("one\ntwo\n", "made\n")


async def test_a_misspelt_sandbox_is_refused_before_any_request(project, monkeypatch):
    monkeypatch.setenv("OCEANCODE_SANDBOX", "Landlok")
    with pytest.raises(CannotRun, match='did you mean "landlock"'):
        await project.run("go", [])


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")
@pytest.mark.parametrize("body", ["exit 1", 'until [ "$1" = -- ]; do shift; done; shift; "$@"'])
def test_a_sandbox_that_fails_or_confines_nothing_is_passed_over(tmp_path, monkeypatch, body):
    (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{body}\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert support._find("bubblewrap").mechanism in ("landlock", "rules")
