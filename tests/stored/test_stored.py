"""What a release stored opens, resumes and can be undone. `store.py` made the archives."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from oceancode import CannotRun
from oceancode.paths import project_data_dir
from oceancode.testing import TempProject, call
from oceancode.testing.server import ScriptedServer

STORED_AT = "/tmp/oceancode-stored/project"


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.gz")), ids=lambda path: path.name)
def sessions(request, project, tmp_path):
    """Unpacks a home folder and a project, and gives the id of each session."""
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="tar")
    data = project_data_dir(project.root)
    next(data.parent.iterdir()).rename(data)  # A project is known by its path.
    ids = json.loads((tmp_path / "sessions.json").read_text())
    log = data / "sessions" / ids["planned"] / "log.jsonl"
    log.write_text(log.read_text().replace(STORED_AT, str(project.root)))
    return ids


def test_every_session_is_listed_shown_and_reported(project, sessions):
    listed = json.loads(project.cli("sessions", "list", "--json").stdout)
    assert {each["id"]: each["reason"] for each in listed} == {
        id: name if name in ("paused", "killed") else "done" for name, id in sessions.items()
    }
    assert "> tidy the files" in project.cli("sessions", "show", sessions["finished"]).stdout
    report = project.cli("sessions", "report", sessions["finished"]).stdout
    assert "Moved it." in report and "`notes.txt` +1 −1" in report


@pytest.mark.parametrize(
    ("name", "remembered"), [("finished", "Moved it."), ("below_the_tideline", "count a lot")]
)
async def test_a_finished_session_goes_on(project, sessions, name, remembered):
    run = await project.run("what did you do?", lambda seen: "That.", resume=sessions[name])
    assert (run.result["reason"], run.result["warnings"]) == ("done", [])
    assert remembered in run.requests[-1].text


def test_a_killed_session_goes_on_with_its_plan(project, sessions):
    with ScriptedServer([call("todo", rows=[{"id": "1", "status": "done"}]), "Whole."]) as server:
        flags = ("--resume", sessions["killed"], "--output", "json")
        result = json.loads(project.cli("-p", *flags, env=server.env("anthropic")).stdout)
    assert (result["reason"], result["plan"]) == ("done", {"done": 1, "open": 0})
    assert "outcome is unknown" in server.requests[0].text


async def test_a_paused_goal_takes_guidance(project, sessions):
    def script(seen):
        if "verdict" in seen.tools:
            return call("verdict", passed=True)
        return "Made." if seen.results else call("write", path="goal.txt", content="x")

    run = await project.run("just write it", script, resume=sessions["paused"], yes=True)
    assert (run.result["reason"], run.result["files"]) == ("done", ["goal.txt"])
    assert "I cannot." in run.requests[0].text and "just write it" in run.requests[0].last


async def test_a_session_is_rewound_without_the_files_that_only_undo_reaches(project, sessions):
    async with project.open([], resume=sessions["always"]) as user:
        (prompt,) = (await user.client.query("timeline"))["prompts"]
        with pytest.raises(CannotRun, match="run by run with /undo"):
            await user.client.query("rewind", at=prompt["at"])
        back = await user.client.query("rewind", at=prompt["at"], files=False)
    run = await project.run(back["text"], ["Seen."], resume=back["session"])
    assert 'changes to 1 file: ["always.txt"]' in run.requests[0].last


def test_every_run_is_undone(project, sessions):
    assert "+half" in project.cli("diff").stdout
    for name in ("half.txt", "always.txt", "new.txt"):
        assert (project.root / name).exists()
        assert project.cli("undo").returncode == 0
        assert not (project.root / name).exists()
    assert project.git("status", "--porcelain") == "?? .oceancode/plans/\n"
    assert project.read(".env") == "PORT=1\n"
    assert "Nothing to undo" in project.cli("undo").stderr


async def test_settings_trust_and_always_answers_hold(project, sessions):
    script = [call("bash", command="touch trusted.txt"), call("bash", command="touch always.txt")]
    async with project.open([*script, "Done."], interactive=False) as user:
        settings = await user.client.query("settings")
        user.prompt("go")
        run = await user.finish()
    assert (settings["effort"], settings["bounds"]["max_steps"]) == ("low", 200)
    assert (run.result["mode"], run.result["warnings"]) == ("delegate", [])
    assert not any(each["is_error"] for each in run.of("tool_result"))


async def test_a_diagram_runs(project, sessions):
    run = await project.run("mend it", ["Mended."], mode="mend", yes=True)
    assert run.result["checks"] == [{"name": "tests", "passed": True}]


async def test_a_plan_is_approved(project, sessions):
    script = [call("todo", rows=[{"id": "2", "status": "done"}]), "Built."]
    async with project.open(script, resume=sessions["planned"]) as user:
        user.send({"type": "review_plan", "decision": "approve"})
        run = await user.finish()
    assert [(row["text"], row["status"]) for row in run.of("plan")[0]["rows"]] == [
        ("Find the word. Check: it is French", "done"),
        ("Write bonjour.txt. Check: it exists", "open"),
    ]
    assert run.result["reason"] == "done"


@pytest.mark.parametrize("damage", ["objects", "record"])
def test_damaged_undo_history_is_a_refusal_that_loses_nothing(project, sessions, damage):
    store = project_data_dir(project.root) / "snapshots"
    if damage == "objects":
        (store / "objects").rename(store / "away")
    else:
        max(store.glob("runs/*")).write_bytes(bytes(100))
    assert project.cli("undo").returncode == 2
    assert (project.root / "always.txt").exists()
    if damage == "objects":
        (store / "away").rename(store / "objects")
        assert "half.txt" in project.cli("undo").stdout


def test_a_run_whose_end_was_never_recorded_is_undone(project, sessions):
    record = max(project_data_dir(project.root).glob("snapshots/runs/*"))
    record.write_text(record.read_text().rpartition("\n")[0])
    assert "remove  half.txt" in project.cli("undo").stdout


def test_runs_belong_to_their_sessions(project, sessions):
    assert "always.txt" in project.cli("undo", "--session", sessions["always"]).stdout
    assert (project.root / "half.txt").exists()


def test_converted_history_is_not_that_of_a_later_project(project, sessions):
    assert "+half" in project.cli("diff").stdout
    shutil.rmtree(project.root)
    TempProject(project.root).write("half.txt", "half\n")
    assert "earlier project" in project.cli("undo").stderr
