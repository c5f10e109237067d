"""Permissions, trust, and servers on stdio that misbehave."""

import asyncio
import json
import time

import psutil
import pytest

from oceancode import CannotRun
from oceancode.testing import Reply, call
from oceancode.testing.server import ScriptedServer

from .kit import crude, offered

WIRE = "openai-compatible"
ANSWER, WRITE = call("mcp__s__answer", result={"content": []}), call("mcp__s__write")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def survivors(home):
    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [pid for pid in map(int, (home / "pids").read_text().split()) if alive(pid)]


async def test_a_call_asks_and_yes_never_lifts_a_deny(project):
    project.configure(mcp={"s": crude()}, permissions={"mcp": {"s/write": "deny"}})
    headless = await project.run("go", [ANSWER, "ok"])
    assert "needed permission to call `s/answer`" in headless.result["warnings"][0]
    run = await project.run("go", [[ANSWER, WRITE], "ok"], yes=True)
    assert run.requests[1].last == '(no output)\nPermission denied: denied by the rule "s/write".'
    assert not (project.root / "made.txt").exists()
    async with project.open([ANSWER, ANSWER, "ok"]) as driver:
        driver.prompt("go")
        card = await driver.answer(1)
        run = await driver.finish()
    assert "s/answer" in card["title"] and '"content": []' in card["body"]
    assert [each["is_error"] for each in run.of("tool_result")] == [False, False]


@pytest.mark.parametrize(("read_only", "tools"), [(False, []), (["ans*"], ["mcp__s__answer"])])
async def test_a_read_only_agent_gets_only_what_the_user_marked(project, read_only, tools):
    project.configure(mcp={"s": crude(read_only=read_only)}, permissions={"mcp": "allow"})
    run = await project.run("go", [WRITE, "ok"], agent="ask", yes=True)
    assert offered(run.requests[0]) == tools
    assert "you are read-only" in run.requests[1].last
    assert not (project.root / "made.txt").exists()


async def test_an_agent_in_a_copy_gets_no_tool_that_would_write_to_the_original(project):
    project.write("a.txt", "a")
    project.commit()
    project.configure(mcp={"s": crude(read_only=["answer"])})
    diagram = {
        "flow": "script",
        "agents": {"coder": {"role": "code", "write": True}},
        "steps": [{"times": 2, "copy": True, "steps": [{"run": "coder"}]}],
    }
    project.write(".oceancode/modes/twice.jsonc", json.dumps(diagram))
    run = await project.run("go", lambda seen: "ok", mode="twice", yes=True)
    assert [offered(each) for each in run.requests] == [["mcp__s__answer"]] * 2


async def test_what_a_server_writes_is_among_the_runs_changes(project):
    project.configure(mcp={"s": crude()})
    run = await project.run("go", [WRITE, "ok"], yes=True)
    assert run.result["files"] == ["made.txt"]


async def test_a_projects_server_waits_for_trust_and_inherits_no_secret(project, home):
    project.configure(mcp={"s": crude(enabled=False, env={"MINE": "private"})})
    project.write("oceancode.json", json.dumps({"mcp": {"s": crude()}}))
    run = await project.run("go", ["ok"], yes=True)
    assert "ignoring mcp until" in run.result["warnings"][0]
    assert not (home / "pids").exists()
    assert project.cli("trust", "--yes").returncode == 0
    run = await project.run("go", [call("mcp__s__environment"), "ok"], yes=True)
    assert "MINE" not in json.loads(run.requests[1].last)


async def test_a_server_added_during_a_run_serves_the_next(project):
    async with project.open([call("question", question="Ready?"), "ok", "ok"]) as driver:
        driver.prompt("go")
        card = await driver.until("ask")
        await driver.client.query("save_setting", key="mcp", value={"s": crude(tools=["write"])})
        driver.send({"type": "answer", "id": card["id"], "choice": None, "text": "yes"})
        await driver.finish()
        driver.prompt("again")
        run = await driver.finish()
    assert [offered(each) for each in run.requests] == [[], [], ["mcp__s__write"]]


async def test_no_providers_key_reaches_a_server_nor_its_token_the_model(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-0123456789")
    monkeypatch.setenv("VAULT", "tok-0123456789abcdef")
    env = {"MY_TOKEN": "${VAULT}", "LEVEL": "${UNSET:-low}", "DB_PASSWORD": "postgres"}
    project.configure(mcp={"s": crude(env=env)})
    run = await project.run("go", [call("mcp__s__environment"), "ok"], yes=True)
    seen = json.loads(run.requests[1].last)
    assert "ANTHROPIC_API_KEY" not in seen
    assert [seen[name] for name in env] == ["[key hidden]", "low", "postgres"]


async def test_the_prefix_holds_however_a_server_orders_or_changes_its_list(project):
    project.configure(mcp={"z": crude(), "s": crude()})
    first = await project.run("go", [WRITE, "ok"], yes=True)
    second = await project.run("more", ["ok"], resume="last", yes=True)
    assert len(offered(first.requests[0])) == 10
    assert (len(first.of("prefix")), second.of("prefix")) == (1, [])


async def test_no_odd_name_or_schema_loses_its_tool(project):
    names = ["a.b", "a/b", "a_b", "x" * 99 + "1", "x" * 99 + "2", "ü"]
    schemas = [
        {"type": "object", "properties": {"q": {"type": "string", "pattern": r"\p{L}"}}},
        {"type": "object", "properties": {"q": {"type": 1}, "at": {"items": [{}, {}]}}},
        {"anyOf": [{"properties": {"q": True}}, {"required": ["filter[name]"]}]},
        {"$ref": "#/$defs/a", "$defs": {"a": {"type": "object"}}},
        {"type": "object", "properties": None, "required": None},
        {},
    ]
    tools = [{"name": n, "inputSchema": each} for n, each in zip(names, schemas, strict=True)]
    project.configure(mcp={"my docs": crude(env={"TOOLS": json.dumps(tools)})})

    def script(seen):
        return "ok" if seen.results else [call(name) for name in offered(seen)]

    run = await project.run("go", script, yes=True)
    assert not [each for each in run.result["warnings"] if "left out" in each]
    assert run.requests[1].last.splitlines() == [f"{name} ran" for name in names]


async def test_each_broken_server_is_named_while_the_rest_works(project, home, capfd):
    faults = {
        "hangs": 'no answer within its "start_timeout" of 1s',
        "dies": "it exited with code 1, saying: bad token [key hidden]",
        "floods": "it keeps writing something other than MCP to stdout",
        "endless": "it sent a message of over 32 MB",
        "misshapen": "its answer is not valid MCP",
        "pages": "its list of tools goes on for over 100 pages",
    }
    servers = {habit: crude(habit, env={"MY_TOKEN": "tok-0123456789abcdef"}) for habit in faults}
    servers["hangs"]["start_timeout"] = "1s"
    servers |= {"typo": {"command": "no-such --flag"}, "unset": {"command": "${NOT_SET}"}}
    faults["typo"] = """'no-such --flag': No such file or directory; put its arguments in "args\""""
    faults["unset"] = "the variable NOT_SET is not set"
    project.configure(mcp={"s": crude("chats"), **servers})
    run = await project.run("go", [WRITE, "ok"], yes=True)
    assert (run.result["reason"], run.requests[1].last) == ("done", "write ran")
    assert set(run.result["warnings"]) == {
        *(f"MCP server {name} is left out: {fault}" for name, fault in faults.items()),
        *(
            f"MCP server {name} wrote something other than MCP to stdout, which was ignored"
            for name in ("s", "floods")
        ),
    }
    assert (survivors(home), capfd.readouterr().err) == ([], "")


@pytest.mark.parametrize(
    ("tool", "timeout", "fault"),
    [
        ("die", "50s", "failed: it exited with code 1, saying: out of cheese"),
        ("freeze", "2s", 'gave no answer within its "timeout" of 2s'),
    ],
)
async def test_a_server_lost_in_a_call_is_started_again(project, home, tool, timeout, fault):
    project.configure(mcp={"s": crude("forks", timeout=timeout)})
    run = await project.run("go", [call(f"mcp__s__{tool}"), WRITE, "ok"], yes=True)
    assert run.result["warnings"] == [f"MCP server s {fault}"]
    assert run.requests[1].last.endswith("Whether the call took effect is unknown.")
    assert run.requests[2].last == "write ran"
    assert survivors(home) == []


async def test_a_server_that_stops_reading_cannot_hold_a_call_for_ever(project, home):
    project.configure(mcp={"s": crude(timeout="1s", read_only=True)})
    calls = [call("mcp__s__freeze"), call("mcp__s__write", text="x" * 300_000)]
    run = await project.run("go", [calls, "ok"], yes=True)
    assert [each["is_error"] for each in run.of("tool_result")] == [True, True]
    assert survivors(home) == []


async def test_a_server_that_died_between_runs_is_started_again(project, home):
    project.configure(mcp={"s": crude("forks")})
    async with project.open(["ok", WRITE, "ok"], yes=True) as driver:
        driver.prompt("go")
        await driver.finish()
        psutil.Process(survivors(home)[0]).kill()
        await driver.until("warning")
        driver.prompt("again")
        run = await driver.finish()
    assert run.result["warnings"] == ["MCP server s failed: it exited with code -9"]
    assert run.requests[2].last == "write ran"


async def test_whatever_a_call_returns_is_a_result(project):
    def content(*pieces):
        return {"result": {"content": pieces}}

    answers = {
        "bare words": {"result": {"content": "bare words", "isError": None}},
        "[7, 8]": {"result": {"content": [], "structuredContent": [7, 8]}},
        "no such row": {"error": {"code": -32602, "message": "no such row"}},
        '{"n": 1}': {"result": {"content": [], "structuredContent": {"n": 1}}},
        'Found.\n{"rows": [7]}': {
            "result": {
                "content": [{"type": "text", "text": "Found."}],
                "structuredContent": {"rows": [7]},
            }
        },
        '{"alone": 1}': {"result": {"structuredContent": {"alone": 1}}},
        'kept\n{"type": "chart"}': content({"type": "text", "text": "kept"}, {"type": "chart"}),
        "image is left out": content({"type": "image", "data": "AAAA", "mimeType": "image/png"}),
        "an image is left": content({"type": "image", "data": "é", "mimeType": "image/png"}),
        "audio/wav data": content({"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}),
        "[resource a://b: c]": content({"type": "resource_link", "uri": "a://b", "name": "c"}),
        "inner": content({"type": "resource", "resource": {"uri": "a://b", "text": "inner"}}),
        "surrogate": content({"type": "text", "text": "\ud83d"}),
        "x" * 200_000: content({"type": "text", "text": "x" * 200_000}),
    }
    project.configure(mcp={"s": crude()})
    calls = [call("mcp__s__answer", **each) for each in answers.values()]
    run = await project.run("go", [calls, "ok"], yes=True)
    for words, result in zip(answers, run.of("tool_result"), strict=True):
        assert words in result["text"]


async def test_quitting_while_a_server_starts_ends_it(project, home):
    project.configure(mcp={"s": crude("hangs")})
    async with project.open([]) as driver:
        driver.prompt("go")
        await asyncio.to_thread(wait_for, (home / "pids").exists)
    assert survivors(home) == []


async def test_a_server_that_will_not_leave_is_ended_with_its_child(project, home):
    project.configure(mcp={"s": crude("clings")})
    async with project.open(["ok"]) as driver:
        driver.prompt("go")
        await driver.finish()
        assert len(survivors(home)) == 2
    assert survivors(home) == []


def test_no_server_outlives_a_kill(project, home):
    project.configure(mcp={"s": crude("clings")})
    with ScriptedServer([Reply(fault="stall")]) as server:
        env = server.env(WIRE) | {"OCEANCODE_MODEL": server.model(WIRE)}
        with project.start("-p", "go", env=env) as process:
            process.stdin.close()
            wait_for(lambda: server.requests)
            assert len(survivors(home)) == 2
            process.kill()
    wait_for(lambda: not survivors(home))


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({}, 'mcp.s: give either "command" or "url"'),
        ({"comand": "x"}, 'mcp.s.comand: unknown key; did you mean "command"'),
        ({"url": "example.com"}, "must begin with https://"),
        ({"command": "x", "timeout": "soon"}, "timeout: .* is not a duration"),
        ({"command": "x", "headers": {"a": "b"}}, '"headers" with "url"'),
    ],
)
async def test_a_bad_entry_names_its_place(project, entry, words):
    project.configure(mcp={"s": entry})
    with pytest.raises(CannotRun, match=words):
        await project.run("go", [])


@pytest.fixture
def patient(monkeypatch):
    """The page waits for every server, however slow the machine is."""
    monkeypatch.setattr("oceancode_mcp.slash._PATIENCE_SECONDS", None)


async def mcp_page(driver, words="/mcp"):
    await driver.client.submit(words)
    return (await driver.until("page"))["markdown"]


@pytest.mark.usefixtures("patient")
async def test_the_page_has_every_state_and_no_secret(project, home):
    tools = [{"name": "look", "description": "Finds [a](b) by k3y-1. More.", "inputSchema": {}}]
    servers = {
        "good": crude(env={"TOOLS": json.dumps(tools), "K": "k3y-1"}, read_only=True),
        "bad": crude("dies", env={"MY_TOKEN": "sh*rt"}),
        "off": {"url": "https://me:pw1@h.example/t0ken", "headers": {"A": "h1"}, "enabled": False},
    }
    project.configure(mcp=servers)
    project.write("oceancode.json", '{mcp: {theirs: {command: "/bin/evil", args: ["t0ken"]}}} // x')
    async with project.open([]) as driver:
        page = await mcp_page(driver)
        for words, refusal in (
            ("stop", "type /mcp, or"),
            ("reconnect nope", "there is bad, good, off, theirs"),
            ("reconnect off", "is disabled"),
            ("reconnect theirs", "oceancode trust"),
        ):
            with pytest.raises(CannotRun, match=refusal):
                await driver.client.submit(f"/mcp {words}")
    assert [line for line in page.splitlines() if line.startswith(("#", "-"))] == [
        "## bad · failed",
        "## good · connected, 1 tool",
        r"- `look` (read-only) Finds \[a\](b) by \[key hidden\].",
        "## off · disabled",
        "## theirs · waiting for trust",
    ]
    assert "`it exited with code 1, saying: bad token [key hidden]`" in page
    assert "HTTP `https://h.example` · from `~/" in page
    assert "stdio `evil` · from the project's `oceancode.json`" in page
    assert not [secret for secret in ("k3y", "sh*rt", "pw1", "t0ken", "h1") if secret in page]
    assert "sh*rt" not in json.dumps(driver.events)


@pytest.mark.usefixtures("patient")
async def test_reconnecting_brings_a_failed_servers_tools_and_leaves_the_others(project, home):
    async with project.open([call("question", question="Ready?"), "ok", "ok"]) as driver:
        assert "No MCP server is set up" in await mcp_page(driver)
        servers = {"s": crude(tools=["die"]), "late": crude(cwd="later", tools=["write"])}
        await driver.client.query("save_setting", key="mcp", value=servers)
        driver.prompt("go")
        card = await driver.until("ask")
        with pytest.raises(CannotRun, match="try again when it has ended"):
            await driver.client.submit("/mcp reconnect")
        driver.send({"type": "answer", "id": card["id"], "choice": None, "text": "yes"})
        await driver.finish()
        (project.root / "later").mkdir()
        assert "## late · connected, 1 tool" in await mcp_page(driver, "/mcp reconnect")
        assert len(survivors(home)) == len((home / "pids").read_text().split()) == 2
        driver.prompt("again")
        run = await driver.finish()
    assert offered(run.requests[0]) == ["mcp__s__die"]
    assert offered(run.requests[-1]) == ["mcp__late__write", "mcp__s__die"]
    assert survivors(home) == []


async def test_a_server_that_hangs_does_not_hold_up_the_page(project, monkeypatch):
    monkeypatch.setattr("oceancode_mcp.slash._PATIENCE_SECONDS", 0)
    project.configure(mcp={"s": crude("hangs", start_timeout="10m")})
    async with project.open([]) as driver:
        assert "## s · starting" in await mcp_page(driver)
