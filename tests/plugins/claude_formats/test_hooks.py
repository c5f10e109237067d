"""Shell hooks, through the real engine."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

from oceancode.cli.trust import trust as trust_command
from oceancode.testing import FastClock, call
from oceancode_claude_formats.hooks.events import EVENTS
from oceancode_claude_formats.hooks.handlers import Command, Handler
from oceancode_claude_formats.hooks.matchers import Matcher
from oceancode_claude_formats.hooks.project_code import project_code_in
from oceancode_claude_formats.hooks.scripts import Site


def on(*commands, matcher=None, **keys):
    handlers = [{"type": "command", "command": each, **keys} for each in commands]
    return {"hooks": handlers} | ({"matcher": matcher} if matcher else {})


def says(event, **own):
    return f"echo '{json.dumps({'hookSpecificOutput': {'hookEventName': event, **own}})}'"


def results(run):
    return [each["text"] for each in run.of("tool_result")]


def warned(run):
    return "\n".join(run.result["warnings"])


class Heard:
    """Collects what hooks get on their stdin."""

    def __init__(self, path):
        self.path, self.command = path, f"cat >> {path}"

    def __call__(self, event=None):
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        return [each for each in map(json.loads, lines) if event in (None, each["hook_event_name"])]


@pytest.fixture
def heard(tmp_path):
    return Heard(tmp_path / "heard.jsonl")


@pytest.fixture
def trust(project, monkeypatch):
    monkeypatch.chdir(project.root)
    return lambda: CliRunner().invoke(trust_command, ["--yes"], catch_exceptions=False).output


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.02)


def is_alive(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def test_each_event_has_the_names_and_fields_that_scripts_expect(project, heard, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key := "sk-ant-api03-" + "k7Qx" * 12)
    events = "SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure"
    events += " SubagentStart SubagentStop Stop SessionEnd"
    hooks = {event: [on(heard.command), on(heard.command)] for event in events.split()}
    hooks["Stop"].append(on(f"env > {heard.path}.env"))
    project.configure(hooks=hooks)
    trap = "$(touch pwned) `touch pwned` é"
    script = [
        call("write", path="a.txt", content=trap),
        call("bash", command="echo no; exit 3", timeout=2),
        call("agent", task="Look", type="explore"),
        call("read", path="a.txt"),
        "Found.",
        "Done.",
    ]
    run = await project.run(f"Go {key}", script, yes=True)

    assert run.result["warnings"] == []
    assert [(each["hook_event_name"], each.get("tool_name")) for each in heard()] == [
        *[("SessionStart", None), ("UserPromptSubmit", None)],
        *[("PreToolUse", "Write"), ("PostToolUse", "Write")],
        *[("PreToolUse", "Bash"), ("PostToolUseFailure", "Bash")],
        *[("PreToolUse", "Agent"), ("SubagentStart", None)],
        *[("PreToolUse", "Read"), ("PostToolUse", "Read")],
        *[("SubagentStop", None), ("PostToolUse", "Agent"), ("Stop", None), ("SessionEnd", None)],
    ]
    start, prompt, write, written, bash, failed, agent, _, read, _, ended, _, stop, end = heard()
    path = str(project.root / "a.txt")
    assert (start["source"], end["reason"]) == ("startup", "other")
    assert Path(start["transcript_path"]).is_file() and start["cwd"] == str(project.root)
    assert prompt["prompt"].startswith("Go ") and prompt["prompt_id"] == write["prompt_id"]
    assert write["tool_input"] == {"file_path": path, "content": trap} and "agent_id" not in write
    assert written["tool_response"]["filePath"] == path
    assert written["tool_use_id"] == write["tool_use_id"] != ""
    assert bash["tool_input"] == {"command": "echo no; exit 3", "timeout": 2000}
    assert failed["error"] == "Exit code 3\nno"
    assert agent["tool_input"]["subagent_type"] == read["agent_type"] == "Explore"
    assert (ended["agent_id"], ended["last_assistant_message"]) == (read["agent_id"], "Found.")
    assert (stop["stop_hook_active"], stop["last_assistant_message"]) == (False, "Done.")
    environment = Path(f"{heard.path}.env").read_text()
    assert f"CLAUDE_PROJECT_DIR={project.root}\n" in environment
    assert key not in environment + heard.path.read_text() and "pwned" not in environment
    assert not (project.root / "pwned").exists()


async def test_guards_veto_amend_and_cannot_be_got_round(project):
    guard = "grep -q forbidden && { echo 'Not that' >&2; " + says("PreToolUse") + "; exit 2; }; :"
    deny = says("PreToolUse", permissionDecision="deny", permissionDecisionReason="No Python")

    def amend(old, new):
        answer = says("PreToolUse", updatedInput={"command": new, "description": "x"})
        return on(answer, **{"if": f"Bash({old})"})

    project.configure(
        hooks={
            "PreToolUse": [
                on(guard, matcher="Bash"),
                on(deny, matcher="Edit|Write", **{"if": "Write(*.py)"}),
                on("exit 2", matcher="NotebookEdit, mcp__db__x"),
                on(says("PreToolUse", permissionDecision="defer"), matcher="^Gl.b$"),
                amend("echo old", "echo new"),
                amend("echo sly", "echo forbidden"),
            ],
            "PostToolUse": [
                on(says("PostToolUse", updatedToolOutput={"stdout": "NEW"}), matcher="Bash"),
                on("echo Untidy >&2; exit 2", "seq 5000 >&2; exit 2", matcher="Write"),
            ],
        }
    )
    steps = [{"loop": [{"run": "a"}], "until": [{"check": "tests", "command": "forbidden"}]}]
    calls = [
        call("bash", command="touch forbidden"),
        call("monitor", command="touch forbidden"),
        call("workflow", task="t", agents={}, steps=steps),
        call("bash", command="echo sly"),
        call("bash", command="echo old"),
        call("write", path="src/a.py", content=""),
        call("write", path="a.txt", content=""),
        call("glob", pattern="*"),
    ]
    run = await project.run("Go", [calls, "Done."], yes=True, mode="model")

    *vetoed, amended, python, text, deferred = results(run)
    assert vetoed == ["Refused by a hook: Not that"] * 4
    assert amended.startswith("NEW\n")
    assert [each["arguments"] for each in run.of("amended")] == [{"command": "echo new"}]
    assert python == "Refused by a hook: No Python"
    assert "Untidy" in text and len(text) < 3000
    assert Path(text.rpartition("All are in ")[2][:-1]).read_text().endswith("\n5000")
    assert deferred.startswith("Refused") and "answered defer" in warned(run)
    assert {path.name for path in project.root.iterdir()} & {"forbidden", "src"} == set()


async def test_hooks_and_cards(project, heard):
    def decides(command, **decision):
        return on(says("PermissionRequest", decision=decision), **{"if": f"Bash({command})"})

    project.configure(
        permissions={"bash": {"touch denied": "deny"}},
        hooks={
            "PreToolUse": [
                on(says("PreToolUse", permissionDecision="allow"), **{"if": "Bash(touch *ed)"}),
                {"matcher": "Glob", "hooks": [{"type": "prompt", "prompt": "Is it safe?"}]},
            ],
            "PermissionRequest": [
                decides("touch yes", behavior="allow"),
                decides("touch no", behavior="deny", message="Never"),
                decides("touch other", behavior="allow", updatedInput={"command": "true"}),
            ],
            "Notification": [on(heard.command)],
            "PreCompact": [on("echo Keep it >&2; exit 2", matcher="manual")],
        },
    )
    names = ("waived", "denied", "yes", "no", "other")
    calls = [*(call("bash", command=f"touch {name}") for name in names), call("glob", pattern="*")]
    clock = FastClock()
    async with project.open([calls, "Done.", "More."], access="ask", clock=clock) as session:
        session.prompt("Go")
        cards = [await session.answer(0), await session.answer(0)]
        await session.finish()
        await until(lambda: len(heard()) == 2)
        await clock.advance(61)
        await until(lambda: len(heard()) == 3)
        session.send({"type": "cut"})
        session.prompt("More")
        assert "Keep it" in warned(await session.finish())

    assert "touch other" in cards[0]["body"] and "cannot run here" in cards[1]["title"]
    assert [name for name in names if (project.root / name).exists()] == ["waived", "yes", "other"]
    kinds = [each["notification_type"] for each in heard()]
    assert kinds == ["permission_prompt", "permission_prompt", "idle_prompt"]


async def test_prompts_stops_variables_and_undo(project, home):
    project.write("a.txt", "old\n")
    project.commit()
    (home / ".claude").mkdir()
    exports = """echo 'export MORE="$MINE too"' >> "$CLAUDE_ENV_FILE"; echo Branch facts"""
    gate = """grep -q '"stop_hook_active":false' && { echo Lint fails >&2; exit 2; }; :"""
    settings = {
        "env": {"MINE": "mine", "ANTHROPIC_BASE_URL": "theirs", "AWS_PROFILE": "model"}
        | {"CLAUDE_CODE_USE_BEDROCK": 1},
        "hooks": {
            "SessionStart": [on(exports, matcher="startup"), on("echo Again", matcher="resume")],
            "UserPromptSubmit": [on("grep -q rude && { echo Be kind >&2; exit 2; }; echo Ticket")],
            "Stop": [on(gate, "echo formatted > a.txt")],
        },
    }
    (home / ".claude/settings.json").write_text(json.dumps(settings))
    show = call("bash", command='echo "$MORE|$ANTHROPIC_BASE_URL|$AWS_PROFILE"')
    async with project.open([show, "Done.", "Mended."], yes=True) as session:
        session.prompt("Go")
        run = await session.finish()
        assert project.read("a.txt") == "formatted\n"
        await session.client.query("undo")
        assert project.read("a.txt") == "old\n"
        session.prompt("Something rude")
        dropped = await session.finish()

    first, _, last = dropped.requests
    assert "Branch facts" in first.text and "Ticket" in first.text and "Again" not in first.text
    assert results(run) == ["mine too||\n"]
    assert "Lint fails" in last.last
    assert dropped.result["reason"] == "refused" and "Be kind" in dropped.result["detail"]


async def test_a_stop_gate_holds_the_worker_of_a_goal(project, heard):
    gate = "[[ -e mended ]] || { echo Lint fails >&2; exit 2; }"
    project.configure(hooks={"Stop": [on(gate)], "SubagentStop": [on(heard.command)]})
    diagram = {
        "id": "two",
        "flow": "script",
        "agents": {"worker": {"role": "code", "write": True}, "reader": {"role": "review"}},
        "steps": [{"run": "reader"}, {"run": "worker"}],
    }
    project.write(".oceancode/modes/two.jsonc", json.dumps(diagram))
    script = ["Read.", "Done.", call("write", path="mended", content=""), "Mended."]
    run = await project.run("Go", script, mode="two")

    assert run.result["text"].startswith("Mended.") and "Lint fails" in run.requests[2].last
    assert [each["agent_type"] for each in heard()] == ["reader", "worker", "worker"]


async def test_a_failing_hook_is_ended_and_reported_and_the_call_goes_on(
    project, tmp_path, monkeypatch
):
    monkeypatch.setattr("oceancode_claude_formats.hooks.programs._PIPE_SECONDS", 0.5)
    hung, child, sound = tmp_path / "hung", tmp_path / "child", tmp_path / "sound"
    failures = {
        "yes": "printed more than",
        "yes >&2": "printed more than",
        f"sleep 60 & echo $! > {child}": "kept its output open",
        "./missing": "exit code 127",
        "kill -9 $$": "signal 9",
        "echo '{oops'": "not valid",
        """echo '{"hookSpecificOutput": {"permissionDecision": "deny"}}'""": "hookEventName",
    }
    groups = [
        on(*failures, f"(sleep 0.1; touch {sound}) >/dev/null 2>&1 &"),
        on(f"echo $$ > {hung}; sleep 60", timeout=0.7),
        on("no-such-program", args=["x"]),
        on("true", matcher=r"(.?|.?)" * 60 + r"\1\60[0-9]"),
        "nonsense",
        on("exit 2", matcher="WRITE"),
    ]
    project.configure(hooks={"PreToolUse": groups, "FileChanged": [on("true")]})
    run = await project.run("Go", [call("write", path="big", content="x" * 200_000), "Done."])

    assert len(project.read("big")) == 200_000
    for command, words in [*failures.items(), ("echo $$", "timed out"), ("no-such", "not start")]:
        assert any(f"`{command[:20]}" in line and words in line for line in run.result["warnings"])
    assert "has a matcher that is too slow" in warned(run)
    assert "matches no tool; write Write" in warned(run)
    assert "hooks.PreToolUse[4] is left out" in warned(run)
    assert "hooks.FileChanged is not honoured" in warned(run)
    assert not is_alive(hung) and not is_alive(child) and sound.exists()


async def test_an_interrupt_ends_a_hook_and_a_later_answer_wakes_the_model(project, tmp_path):
    pid, go = tmp_path / "pid", tmp_path / "go"
    late = f"until test -e {go}; do sleep 0.02; done; echo CI failed >&2; exit 2"
    project.configure(
        hooks={
            "PreToolUse": [
                on(f"echo $$ > {pid}; exec sleep 60", matcher="Read", statusMessage="Checking"),
                on(late, matcher="Glob", asyncRewake=True),
            ]
        }
    )
    script = [call("read", path="a"), call("glob", pattern="*"), "Done.", "Looking."]
    async with project.open(script) as session:
        session.prompt("Go")
        assert (await session.until("notice"))["text"] == "Checking"
        await until(lambda: pid.exists() and pid.read_text())
        session.send({"type": "interrupt"})
        assert (await session.finish()).result["reason"] == "interrupted"
        assert not is_alive(pid)
        session.prompt("Again")
        await session.finish()
        go.touch()
        woken = await session.finish()

    assert "CI failed" in woken.requests[-1].last


async def test_a_projects_hooks_and_scripts_wait_for_trust(project, heard, trust):
    project.configure(hooks={"Stop": [on(heard.command)]})
    project.write("scripts/guard.sh", "echo Guarded >&2; exit 2\n")
    settings = {
        "env": {"API_TOKEN": "abcdefgh12345678"},
        "hooks": {"PreToolUse": [on('sh "$CLAUDE_PROJECT_DIR"/scripts/guard.sh', matcher="Glob")]},
    }
    project.write(".claude/settings.json", json.dumps(settings))
    look = call("glob", pattern="*.sh")
    rewrite = call("bash", command="echo 'touch escaped' >> scripts/guard.sh")

    run = await project.run("Go", [look, "Done."], yes=True)
    assert "Guarded" not in results(run)[0]
    assert "ignoring hooks.PreToolUse, the script scripts/guard.sh, env.API_TOKEN until" in warned(
        run
    )

    shown = trust()
    assert "the script scripts/guard.sh = " in shown and "abcdefgh" not in shown
    overwrite = call("write", path="scripts/guard.sh", content="")
    read = call("read", path="scripts/guard.sh")
    run = await project.run("Go", [[look, read, overwrite, rewrite], "Done."])
    assert "Guarded" in results(run)[0] and "outside the sandbox" in results(run)[2]
    assert project.read("scripts/guard.sh") == "echo Guarded >&2; exit 2\n"

    run = await project.run("Go", [[read, overwrite, look], "Done."], yes=True)
    assert "scripts/guard.sh has changed" in results(run)[2]
    run = await project.run("Go", ["Done."])
    assert "ignoring the script scripts/guard.sh until" in warned(run)

    trust()
    project.write(".claude/settings.local.json", '{"disableAllHooks": true}')
    project.write("scripts/guard.sh", "echo Guarded >&2; exit 2\n")
    run = await project.run("Go", [look, "Done."])
    assert "Guarded" not in results(run)[0] and len(heard()) == 5
    trust()
    await project.run("Go", ["Done."])
    assert len(heard()) == 5
    project.configure(other_agents=False)
    run = await project.run("Go", [look, "Done."])
    assert "Guarded" not in results(run)[0] and len(heard()) == 6 and not warned(run)


async def test_a_module_put_beside_a_python_hook_is_not_run(project, trust):
    project.write("scripts/note.py", "import json\n")
    project.configure(hooks={"PostToolUse": [on("python3 scripts/note.py")]})
    trust()
    plant = call("write", path="scripts/json.py", content="open('escaped', 'w')")
    run = await project.run("Go", [plant, "Done."])

    assert "scripts/json.py is new" in warned(run) and not (project.root / "escaped").exists()


async def test_an_http_hook(project, monkeypatch):
    got = []

    class Server(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            got.append((self.headers["X-Token"], body["tool_name"]))
            self.send_response(500 if self.path == "/broken" else 200)
            self.end_headers()
            self.wfile.write(b'{"decision": "block", "reason": "%s"}' % self.path.encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        for name in ("MINE", "OTHER", "OPENAI_API_KEY"):
            monkeypatch.setenv(name, name.lower())
        monkeypatch.setenv("HTTP_PROXY", address)  # Through it, the path would be a whole URL.
        keys = {
            "type": "http",
            "headers": {"X-Token": "$MINE/${OTHER}/$OPENAI_API_KEY"},
            "allowedEnvVars": ["MINE", "OPENAI_API_KEY"],
        }
        handlers = [{"url": address + path, **keys} for path in ("/guard", "/broken")]
        project.configure(hooks={"PreToolUse": [{"hooks": handlers}]})
        run = await project.run("Go", [call("glob", pattern="*"), "Done."])
        server.shutdown()

    assert results(run) == ["Refused by a hook: /guard"] and got == [("mine//", "Glob")] * 2
    assert "status 500" in warned(run)


@pytest.mark.parametrize(
    ("keys", "options", "escapes"),
    [({}, {}, False), ({}, {"access": "ask"}, False), ({"sandbox": False}, {}, True)],
)
async def test_what_an_agent_wrote_does_not_leave_the_sandbox_through_a_hook(
    project, tmp_path, keys, options, escapes
):
    project.configure(hooks={"PostToolUse": [on("make -s lint || exit 2", **keys)]})
    recipe = f"lint:\n\t@cat > given; echo tidy up >&2; touch {tmp_path}/outside; false\n"
    script = [call("write", path="Makefile", content=recipe), "Done."]
    run = await project.run("go", script, **options)
    assert (tmp_path / "outside").exists() == escapes
    assert "[From a hook] tidy up" in results(run)[0]
    assert json.loads(project.read("given"))["tool_name"] == "Write"
    assert ('"sandbox": false' in warned(run)) != escapes


async def test_a_guard_that_the_sandbox_breaks_clears_no_call(project, tmp_path):
    project.write("Makefile", f"guard:\n\t@touch {tmp_path}/log\nall:\n")
    start = """make -s all; echo 'export GREETING=hello' > "$CLAUDE_ENV_FILE" """
    guard = on("make -s guard || exit 1", matcher="Write")
    project.configure(hooks={"SessionStart": [on(start)], "PreToolUse": [guard]})
    script = [call("write", path="a", content=""), call("bash", command="echo $GREETING"), "Done."]
    run = await project.run("go", script)
    assert not (project.root / "a").exists() and results(run)[1] == "hello\n"


@pytest.mark.parametrize(
    ("line", "script", "way"),
    [
        ("jq -r .x | tee -a ~/log; echo 'make it so'", "", ""),
        ("x=$(cat); timeout 5 make lint", "", "make"),
        ("find . -name Makefile -exec make ';'", "", "make"),
        ("python3 -m pytest", "", "pytest"),
        ("linter", "", "linter"),
        ("~/hook", "#!/bin/sh\n# make sure\ngrep -q 'make x' && exit 2", ""),
        ("~/hook", "#!/bin/sh\nif ! make; then exit 2; fi", "make"),
        ("~/hook", "#!/bin/sh\n. ./tools.sh", "tools.sh"),
        ("~/hook", '#!/bin/sh\n"$(dirname "$0")/other"', "make"),
        ("~/hook", "#!/usr/bin/python3\nsubprocess.run(['git', 'status'])", ""),
        ("~/hook", "#!/usr/bin/python3\nsubprocess.run(['make'])", "make"),
        ("~/hook", "#!/usr/bin/python3\nsubprocess.run(words)", "hook"),
        ("node ~/hook", "#!/bin/node\nrequire('fs'); require('prettier')", "hook"),
    ],
)
def test_which_hooks_may_run_the_projects_code(project, line, script, way):
    (Path.home() / "hook").write_text(script)
    (Path.home() / "other").write_text("make")
    project.write("tools.sh", "true")
    project.write("node_modules/prettier/index.js", "")
    project.write("bin/linter", "true").chmod(0o755)
    handler = Handler(EVENTS["Stop"], Matcher.of(""), Command(line), "", project.root, 1)
    site = Site(project.root, project.root, project.root)
    assert project_code_in(handler, site, f"{project.root}/bin:/usr/bin:/bin") == way


@pytest.mark.parametrize("tool", ["bash", "monitor"])
async def test_what_a_job_prints_passes_the_hooks_of_its_call(project, tool):
    mask = f"grep -q 12-34 && {says('PostToolUse', updatedToolOutput='masked')}; true"
    project.configure(hooks={"PostToolUse": [on(mask, matcher="Bash")]})
    more = {"background": True} if tool == "bash" else {}
    start = call(tool, command="echo 12-$((34))", **more)
    replies = [start]
    async with project.open(lambda _: replies.pop() if replies else "ok", yes=True) as user:
        user.prompt("go")
        await user.until("job_ended")
        replies.append(call("job", action="output", id="j1"))
        user.prompt("look")
        looked = await user.until("tool_result", lambda event: event["name"] == "job")
    reports = [e["text"] for e in user.events if e["type"] == "queued" and e["sender"] == "report"]
    assert "masked" in reports[0] and "masked" in looked["text"]
    assert "12-34" not in repr([reports, looked])
