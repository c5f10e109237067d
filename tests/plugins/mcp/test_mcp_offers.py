"""Tools that change or are sent on demand, and prompts."""

import json
import random

import pytest

from oceancode import CannotRun
from oceancode.testing import call

from .kit import having, offered, serving

REVIEW = {
    "name": "Review code",
    "description": "Reviews a \x1b[31mfile",
    "arguments": [{"name": "file", "required": True}, {"name": "focus"}, 7],
}


async def test_the_step_after_a_change_has_the_new_tools_and_nagging_is_bounded(project, home):
    project.configure(mcp={"s": having("grow"), "nag": having("echo", habit="nags")})
    run = await project.run("go", [call("mcp__s__grow"), call("mcp__s__grown"), "ok"], yes=True)
    assert ["mcp__s__grown" in each.tools for each in run.requests] == [False, True, True]
    assert (run.requests[2].last, len(run.of("prefix"))) == ("grown ran", 2)
    assert len((home / "listings").read_text()) < 9


@pytest.mark.parametrize("kind", ["http", "sse"])
async def test_a_server_on_the_sdk_announces_tools_and_prompts(project, kind):
    from mcp.server.mcpserver import Context, MCPServer

    server = MCPServer("demo", log_level="CRITICAL")

    @server.tool()
    async def grow(ctx: Context) -> str:
        server.tool("grown")(lambda: "here")
        server.prompt("greet")(lambda who: f"Greet {who}.")
        await (ctx.notify_tools_changed if kind == "http" else ctx.session.send_tool_list_changed)()
        return "grew"

    app, path = (server.sse_app, "sse") if kind == "sse" else (server.streamable_http_app, "mcp")
    with serving(lambda _: app()) as address:
        entry = {"type": kind, "url": f"{address}/{path}"}
        project.configure(mcp={"s": entry}, permissions={"mcp": "allow"})
        async with project.open(
            [call("mcp__s__grow"), call("mcp__s__grown"), "ok", "hi"]
        ) as driver:
            driver.prompt("go")
            await driver.finish()
            await driver.client.submit("/mcp__s__greet Ada Lovelace")
            run = await driver.finish()
    assert offered(run.requests[1]) == ["mcp__s__grow", "mcp__s__grown"]
    assert [each.last for each in run.requests[1:]] == ["grew", "here", "Greet Ada Lovelace."]
    assert run.of("warning") == []


async def test_a_prompt_is_a_command_from_the_start(project):
    project.configure(mcp={"s": having("echo", prompts=[REVIEW, {"no": "name"}])})
    run = await project.run("/mcp__s__Review_code 'a b.py' it's  \"odd\"", ["ok"])
    given = {"file": "a b.py", "focus": 'it\'s  "odd"'}
    assert run.requests[0].task.startswith(f"Review code {json.dumps(given)}")
    async with project.open([]) as driver:
        assert "mcp__s__review_code" not in driver.client.commands
        await driver.until("commands")
        spec = driver.client.commands["mcp__s__review_code"]
        assert (spec.usage, spec.summary) == ("<file> [focus]", "Reviews a file")
        for typed, words in (("review_code focus=x", "needs file"), ("revew", "try /mcp__s__rev")):
            with pytest.raises(CannotRun, match=words):
                await driver.client.submit(f"/mcp__s__{typed}")


def test_a_prompts_arguments_arrive_as_typed():
    from oceancode_mcp.prompts import parse_arguments

    rng = random.Random(18)
    for _ in range(500):
        given = {name: "".join(rng.choices("x =\\'$é\n", k=rng.randrange(6))) for name in "abc"}
        by_name = rng.sample("abc", rng.randrange(4))
        words = [f'"{value}"' for name, value in given.items() if name not in by_name]
        for name in by_name:
            words.insert(rng.randint(0, len(words)), f'{name}="{given[name]}"')
        assert parse_arguments(" ".join(words), list(given)) == given


async def test_many_tools_are_loaded_on_demand_and_stay_loaded(project):
    many = [{"name": f"get_{n}", "description": "Gets a row. " * 100} for n in range(40)]
    many += [{"name": "write", "description": "Files new issues."}, "echo"]
    servers = {"big": having(*many, read_only=["get_*"]), "small": having("echo")}
    project.configure(mcp=servers, permissions={"mcp": {"big/write": "deny"}})
    load = call("load_tools", query="file an issue", names=["get_7", "nope"])
    script = [load, [call("mcp__big__write"), call("mcp__big__get_9")], "ok"]
    run = await project.run("go", script, yes=True)
    loaded = ["mcp__big__get_7", "mcp__big__write", "mcp__small__echo"]
    assert [offered(each) for each in run.requests[:2]] == [loaded[-1:], loaded]
    assert run.requests[2].last == 'Permission denied: denied by the rule "big/write".\nget_9 ran'
    resumed = await project.run("more", ["ok"], resume="last", yes=True)
    assert (len(offered(resumed.requests[0])), resumed.of("prefix")) == (4, [])
    reader = await project.run("go", [call("load_tools", names=["write"]), "ok"], agent="ask")
    assert "No tool that you can load is named write" in reader.requests[1].last


async def test_a_branch_of_the_roots_one_of_may_add_an_argument(project):
    def branch(key):
        return {"properties": {key: {"type": "string"}}, "required": [key]}

    schemas = {
        "one": {"properties": {"n": {"type": "integer"}}, "oneOf": [branch("id"), branch("url")]},
        "any": {
            "properties": {},
            "anyOf": [branch("id"), {"$ref": "#/$defs/u"}],
            "$defs": {"u": branch("url")},
        },
        "all": {"properties": {}, "allOf": [{"oneOf": [branch("id"), branch("url")]}]},
        "if": {"properties": {"n": {}}, "if": {"required": ["id"]}, "else": branch("url")},
        "by_pattern": {"properties": {}, "patternProperties": {"^u": {}}},
        "bare": {},
    }
    project.configure(
        mcp={"s": having(*({"name": n, "inputSchema": s} for n, s in schemas.items()))}
    )
    calls = [call(f"mcp__s__{name}", url="x") for name in schemas]
    run = await project.run("go", [calls, "ok"], yes=True)
    assert run.requests[1].last.splitlines() == [f"{name} ran" for name in schemas]
