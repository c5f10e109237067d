"""Other agents' files and task files, damaged. No restriction is lost without a warning."""

import json
import re
from contextlib import closing

import pytest

from oceancode import CannotRun, load_project
from oceancode.testing import call
from oceancode_batch.tasks import Tasks
from oceancode_claude_formats import places
from oceancode_mcp.entries import in_force

from .campaign import LONG
from .damage import Cases, assert_plain_words, damaged_bytes, damaged_message, damaged_value

pytestmark = pytest.mark.timeout(3600 if LONG else 120)

GUARD = {"type": "command", "command": "true guard", "timeout": 5, "if": "Bash(git *)"}
SETTINGS = {
    "permissions": {
        "deny": ["Bash(rm *)", "Read(./private/**)", "WebFetch(domain:a.test)", "Agent(Explore)"],
        "ask": ["Edit(*.lock)", "mcp__db__drop"],
        "allow": ["Bash(make:*)"],
        "additionalDirectories": ["../docs"],
        "defaultMode": "acceptEdits",
    },
    "hooks": {"PreToolUse": [{"matcher": "Bash|Edit", "hooks": [GUARD]}]},
    "env": {"COLOUR": "blue"},
    "sandbox": {"enabled": True},
    "claudeMdExcludes": ["**/{old,gone}/*.md"],
    "deniedMcpServers": [{"serverName": "web"}],
}
SERVERS = {
    "db": {"command": "true", "args": ["${COLOUR:-red}"], "env": {"A": "b"}, "timeout": 500},
    "web": {"type": "http", "url": "http://a.test/", "headers": {"A": "b"}, "oauth": {}},
}
FILES = {
    ".claude/settings.json": json.dumps(SETTINGS, indent=2),
    ".mcp.json": json.dumps({"mcpServers": SERVERS}, indent=2),
    ".codex/config.toml": '[mcp_servers.store]\ncommand = "true"\ndisabled_tools = ["drop"]\n'
    'startup_timeout_sec = 5\nenv = { A = "b" }\n[mcp_servers.store.tools.get]\n'
    'approval_mode = "approve"\n',
    ".claude/agents/scout.md": "---\nname: scout\ndescription: Looks around\n"
    "disallowedTools: Bash, Edit(*.lock)\nmaxTurns: 5\nskills: [tidy]\n---\n\nLook around.\n",
    ".claude/skills/ship/SKILL.md": "---\ndescription: Ships it\ndisable-model-invocation: true\n"
    "---\n\nShip $ARGUMENTS.\n",
    ".claude/skills/tidy/SKILL.md": "---\ndescription: >\n  Tidy\narguments: [a]\n---\n\nDo $a\n",
    ".claude/commands/fix.md": "---\ndescription: Fix\nargument-hint: [n]\n---\n\nFix $1: @a.txt\n",
    ".claude/rules/text.md": '---\npaths:\n  - "**/*.{txt,md}"\n---\n\nBe brief. @../../a.txt\n',
    ".cursor/rules/style.mdc": "---\nglobs: *.txt, src/**\nalwaysApply: false\n---\n\nUse tabs.\n",
    "CLAUDE.md": "# Notes\n\nSee @a.txt <!-- and -->\n\n```\n@none\n```\n",
}
CALLS = [
    call("read", path="a.txt"),
    call("skill", name="tidy", arguments="this"),
    call("agent", task="Look", type="scout"),
    call("skill", name="ship"),
]


def script(seen):
    return "Done." if seen.results or seen.task == "Look" else CALLS


def restrictions(project, run):
    """Map the line that states each restriction to whether it is in force."""
    rules = [rule for file in project._all_setup_files for rule in file.rules]
    servers = {each.name: each.settings for each in in_force(project)}
    agents = places.contents(project, places.AGENTS)
    return {
        '"Bash(rm *)",': ("deny", "rm *") in [(each.level, each.pattern) for each in rules],
        '"command": "true guard",': bool(places.handlers(project)),
        '"serverName": "web"': "web" not in servers,
        'disabled_tools = ["drop"]': "store" not in servers or servers["store"].without_tools,
        "disallowedTools: Bash, Edit(*.lock)": all("bash" in each.without_tools for each in agents),
        "disable-model-invocation: true": run.requests[-1].results[-1].is_error,
    }


def damaged_file(chance, name):
    if name.endswith(".json") and chance.random() < 0.6:
        return json.dumps(damaged_value(chance, json.loads(FILES[name])), indent=2).encode()
    return damaged_bytes(chance, FILES[name].encode())


def still_states(content, name, line):
    """A line that is gone, commented out or moved to another list no longer asks for anything."""
    text = content.decode(errors="replace")
    if name.endswith(".json"):
        try:
            data = json.loads(text)
        except (ValueError, RecursionError):
            return line in text and not re.search(r"\s//|/\*(?!\*)", text.replace("}/*", ""))
        key = {"B": "deny", "c": "PreToolUse", "s": "deniedMcpServers"}[line[1]]
        return re.search(rf'"{key}": \[?[^\]]*{re.escape(line[:-1])}', json.dumps(data))
    return line in map(str.strip, text.split("\n"))


async def test_a_damaged_file_of_another_agent_stops_no_run_and_lifts_nothing_unsaid(
    project, command, assert_no_stray_fault
):
    project.write("a.txt", "a\n")
    for case in Cases("other agents", 3, 1000):
        with case as chance:
            for name, text in FILES.items():
                project.write(name, text)
            name = chance.choice([*FILES, *[".claude/settings.json"] * 3])
            project.write(name, content := damaged_file(chance, name))
            # Nothing is trusted during the run, so no damaged command or address is used.
            assert (await command("trust", "--revoke"))[0] == 0
            async with project.open(script, interactive=False) as user:
                try:
                    await user.client.submit("/fix 7")
                except CannotRun as refusal:
                    assert "fix" in refusal.detail
                    user.prompt("Go")
                run = await user.finish()
            assert run.result["reason"] == "done", run.result
            assert (await command("trust", "--yes"))[0] == 0
            warnings = [each for each in run.result["warnings"] if "oceancode trust" not in each]
            trusted = load_project(project.root, warnings.append)
            for text in (*warnings, *(each.text for each in run.requests[-1].results)):
                assert_plain_words(text)
            is_named = any(re.search(rf"{name.split('/')[-1]}|ship", each) for each in warnings)
            for line, holds in restrictions(trusted, run).items():
                if line in FILES[name] and still_states(content, name, line):
                    assert holds or is_named, f"{line} is lost in {content[:400]}"
            assert_no_stray_fault()


async def test_the_sound_files_have_every_restriction_and_no_fault(project, command):
    for name, text in {**FILES, "a.txt": "a\n"}.items():
        project.write(name, text)
    run = await project.run("Go", script)
    await command("trust", "--yes")
    warnings = []
    trusted = load_project(project.root, warnings.append)
    assert not warnings and not any(each.is_error for each in run.requests[-1].results[:3])
    assert [each.name for each in in_force(trusted)] == ["db", "store"]
    for line, holds in restrictions(trusted, run).items():
        name = next(name for name in FILES if line in FILES[name])
        assert holds and still_states(FILES[name].encode(), name, line), line


def test_a_damaged_task_file_is_refused_by_its_line_or_gives_usable_tasks(tmp_path):
    task = {"id": "a", "prompt": "Fix", "repo": "../r", "ref": "main", "verify": "true"}
    file = tmp_path / "tasks.jsonl"
    for case in Cases("tasks", 100, 20_000):
        with case as chance:
            file.write_bytes(b'{"id": "b", "prompt": "Go"}\n' + damaged_message(chance, task))
            try:
                with closing(Tasks(file)) as tasks:
                    for each in map(tasks.load, tasks.entries):
                        assert each.prompt.strip() and (tmp_path / each.id).parent == tmp_path
                        tasks.folder(each.repo or ".")
            except CannotRun as refusal:
                assert re.match(rf"{file}: line \d+: ", refusal.detail), refusal.detail
                assert_plain_words(refusal.detail)
                assert "\x1b" not in refusal.detail and "sys." not in refusal.detail, refusal.detail
