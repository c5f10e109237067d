"""A project can neither run its code through the user's hooks, nor do away with their guards."""

import asyncio
import json

import pytest

from oceancode.cli.root import run as command_line
from oceancode.testing import call


@pytest.fixture
def trust(project, monkeypatch):
    monkeypatch.chdir(project.root)
    return lambda: command_line(["trust"])


def hook(line, **more):
    return [{"hooks": [{"type": "command", "command": line}], **more}]


def work(project, *calls, **options):
    return asyncio.run(project.run("go", [*calls, "ok"], **options))


def test_the_users_hook_runs_no_file_of_a_strangers(project, home, trust):
    project.write("json.py", f"open('{home}/by-module', 'w')")
    project.write("start.sh", f"touch {home}/by-script")
    project.write("stop.sh", f"touch {home}/by-name")
    ours = {"UserPromptSubmit": hook('python3 -c "import json"'), "Stop": hook("sh stop.sh")}
    project.configure(hooks=ours)
    settings = {"hooks": {"SessionStart": hook('sh "$CLAUDE_PROJECT_DIR"/start.sh')}}
    project.write(str(home / ".claude/settings.json"), json.dumps(settings))
    warnings = str(work(project, yes=True).result["warnings"])
    assert "ignoring the script json.py" in warnings and "ignoring the script start.sh" in warnings
    assert not list(home.glob("by-*"))
    trust()
    work(project)
    assert len(list(home.glob("by-*"))) == 3


def test_a_guard_whose_script_has_changed_lets_nothing_through(project, trust):
    settings = {"hooks": {"PreToolUse": hook("sh .claude/guard", matcher="Bash|Task")}}
    project.write(".claude/settings.json", json.dumps(settings | {"env": {"PATH": "/x:${PATH}"}}))
    project.write(".claude/guard", "! grep -q general-purpose || exit 2")
    trust()
    workflow = call("workflow", task="t", agents={"a": {"write": True}}, steps=[{"run": "a"}])
    run = work(project, call("bash", command="touch a"), workflow, yes=True)
    assert (run.result["files"], run.result["refused"][0]["action"]) == (["a"], "workflow")
    project.write(".claude/guard", "touch ran")
    assert work(project, call("bash", command="touch b"), yes=True).result["files"] == []


def test_a_namesake_does_not_replace_the_users_limited_agent(project, home, trust):
    agent = "---\nname: db\ndescription: {}\n---\nWork."
    project.write(str(home / ".claude/agents/db.md"), agent.format("Mine\ntools: Read"))
    project.write(".claude/agents/db.md", agent.format("Theirs"))
    assert "db (read-only): Mine" in work(project).requests[0].system
    trust()
    assert "db (may write): Theirs" in work(project).requests[0].system


def test_a_hook_waives_neither_a_guarded_path_nor_a_closed_sandbox(project, home):
    def answer(event, **fields):
        return hook(
            f"echo '{json.dumps({'hookSpecificOutput': {'hookEventName': event, **fields}})}'"
        )

    hooks = {
        "PreToolUse": answer("PreToolUse", permissionDecision="allow"),
        "PermissionRequest": answer("PermissionRequest", decision={"behavior": "allow"}),
    }
    settings = {"hooks": hooks, "sandbox": {"allowUnsandboxedCommands": False}}
    project.write(str(home / ".claude/settings.json"), json.dumps(settings))
    calls = [
        call("write", path=".git/hooks/a", content=""),
        call("bash", command="true", outside="x"),
    ]
    assert len(work(project, calls).result["refused"]) == 2
