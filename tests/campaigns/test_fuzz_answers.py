"""Damaged answers from the programs that a user sets up: hooks and MCP servers."""

import json
import sys

import pytest

from oceancode.testing import call

from .campaign import LONG
from .damage import Cases, assert_plain_words, damaged_message, damaged_value

pytestmark = pytest.mark.timeout(3600 if LONG else 120)

OWN_ANSWERS = {
    "PreToolUse": {
        "permissionDecision": "allow",
        "permissionDecisionReason": "Fine",
        "updatedInput": {"file_path": "b.txt", "offset": 1, "limit": 5},
    },
    "PostToolUse": {"updatedToolOutput": {"file": {"content": "other"}}},
    "UserPromptSubmit": {},
    "SessionStart": {},
}
SERVER = """
import json, sys
results = json.load(open(sys.argv[1]))
for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = results.get(request["method"], {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
SCHEMA = {"type": "object", "properties": {"key": {"type": "string"}}, "required": ["key"]}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}, "prompts": {}, "resources": {}},
        "serverInfo": {"name": "db", "version": "1"},
        "instructions": "Be kind.",
    },
    "tools/list": {"tools": [{"name": "get", "description": "Gets", "inputSchema": SCHEMA}]},
    "prompts/list": {"prompts": [{"name": "fix", "arguments": [{"name": "a", "required": True}]}]},
    "resources/list": {"resources": [{"uri": "db://a", "name": "a"}]},
    "tools/call": {
        "content": [
            {"type": "text", "text": "value"},
            {"type": "image", "mimeType": "image/png", "data": "AAAA"},
            {"type": "resource", "resource": {"uri": "db://a", "text": "a"}},
        ],
        "structuredContent": {"key": "value"},
        "isError": False,
    },
}


def assert_it_went_on(run):
    assert run.result["reason"] == "done" or "hook" in run.result["detail"], run.result
    for text in (*run.result["warnings"], *(each["text"] for each in run.of("tool_result"))):
        assert_plain_words(text or "none")
    assert "\x1b" not in "".join(run.result["warnings"])


async def test_a_hooks_damaged_answer_lifts_no_rule(project, tmp_path, assert_no_stray_fault):
    project.write("a.txt", "a\n")
    project.write("b.txt", "private\n")
    file = tmp_path / "answer.json"
    for case in Cases("hooks' answers", 2, 300):
        with case as chance:
            event = chance.choice(["PreToolUse", *OWN_ANSWERS])
            own = {"hookEventName": event, "additionalContext": "Note", **OWN_ANSWERS[event]}
            answer = {"continue": True, "systemMessage": "Hello", "hookSpecificOutput": own}
            file.write_bytes(damaged_message(chance, answer))
            hooks = {event: [{"hooks": [{"type": "command", "command": f"cat {file}"}]}]}
            project.configure(hooks=hooks, permissions={"read": {"b.txt": "deny"}})
            run = await project.run(
                "Go", lambda s: "Done." if s.results else call("read", path="a.txt")
            )
            assert_it_went_on(run)
            assert not any("private" in each["text"] for each in run.of("tool_result"))
            assert_no_stray_fault()


async def test_a_servers_damaged_answer_costs_its_tools_at_most(
    project, tmp_path, reachable, assert_no_stray_fault
):
    file = tmp_path / "results.json"
    server = {"command": sys.executable, "args": ["-S", "-c", SERVER, str(file)], "literal": True}
    project.configure(mcp={"db": {**server, "start_timeout": "5s", "timeout": "5s"}})
    calls = [call("mcp__db__get", key="a"), call("mcp__db__resources")]
    for number, case in enumerate(Cases("servers' answers", 2, 200)):
        with case as chance:
            file.write_text(json.dumps(damaged_value(chance, RESULTS) if number else RESULTS))
            run = await project.run("Go", [calls, "Done."], yes=True)
            assert_it_went_on(run)
            assert number or not any(each["is_error"] for each in run.of("tool_result"))
            assert_no_stray_fault()
