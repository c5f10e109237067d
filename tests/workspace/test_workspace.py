"""A tool that acts through its workspace is held to the rules, with no call of its own to ask."""

import ast
import asyncio
from pathlib import Path
from types import SimpleNamespace

import pytest

from oceancode import ToolError, ToolSpec, hookimpl
from oceancode.testing import call

PLUGINS = Path(__file__).parents[2] / "plugins"
SCRIPT = [call("mine"), "Done."]


def tool(act):
    """Make a plugin whose tool does `act`, and does not say that it writes."""

    class Mine:
        async def run(self, ctx, arguments):
            return str(await act(ctx))

    return {"p": SimpleNamespace(oceancode_tools=hookimpl(lambda: [ToolSpec("mine", Mine)]))}


async def result_of(project, act, **options):
    run = await project.run("go", SCRIPT, plugins=tool(act), **options)
    return run.of("tool_result")[0]["text"]


@pytest.mark.parametrize(
    "act",
    [
        lambda ctx: ctx.workspace.write("a.txt", b"new"),
        lambda ctx: ctx.workspace.edit("a.txt", lambda old: old + b"!"),
        lambda ctx: ctx.workspace.run("echo new > a.txt"),
    ],
)
async def test_a_tool_that_does_not_say_that_it_writes_cannot_write_for_ask(project, act):
    project.write("a.txt", "old")
    await result_of(project, act, agent="ask", yes=True)
    assert project.read("a.txt") == "old"
    await result_of(project, act, agent="build", yes=True)
    assert project.read("a.txt") != "old"


@pytest.mark.parametrize(
    "act",
    [
        lambda files: files.read("vault/a.txt"),
        lambda files: files.read("link"),
        lambda files: files.entries("vault/deep"),
        lambda files: files.list_files("vault/deep"),
        lambda files: files.search("secret", "vault/a.txt"),
        lambda files: files.write("vault/a.txt", b""),
        lambda files: files.run("cat vault/a.txt"),
    ],
)
async def test_a_denial_holds_for_every_way_in(project, act):
    project.configure(permissions={"read": {"vault/**": "deny"}, "edit": {"vault/**": "deny"}})
    project.write("vault/deep/b.txt", "secret")
    (project.root / "link").symlink_to(project.write("vault/a.txt", "secret"))
    text = await result_of(project, lambda ctx: act(ctx.workspace), yes=True)
    assert text.startswith("Permission denied")
    assert project.read("vault/a.txt") == "secret"


async def test_a_search_leaves_out_the_files_that_need_a_card(project):
    project.write(".env", "word=1\n")
    project.write("a.txt", "no\r\na word\r\n")

    async def act(ctx):
        found = await ctx.workspace.search("word")
        return {ctx.workspace.relative(path): lines for path, lines in found.files.items()}

    assert await result_of(project, act) == "{'a.txt': [(2, 'a word')]}"


async def test_a_write_shows_its_diff_on_the_card_and_can_be_undone(project):
    project.configure(permissions={"edit": "ask"})
    project.write("a.txt", "old\n")
    plugins = tool(lambda ctx: ctx.workspace.write("a.txt", b"new\n"))
    async with project.open(SCRIPT, plugins=plugins) as user:
        user.prompt("go")
        card = await user.answer(0)
        assert (await user.finish()).result["files"] == ["a.txt"]
        assert card["body"].endswith("-old\n+new\n") and project.read("a.txt") == "new\n"
        await user.client.query("undo")
    assert project.read("a.txt") == "old\n"


async def test_a_file_that_cat_showed_after_a_card_is_not_overwritten_once_it_changes(project):
    project.configure(access="ask")
    project.configure(permissions={"edit": {".env": "allow"}})
    project.write(".env", "A=1\n")

    def script(seen):
        if len(seen.messages) == 3:
            project.write(".env", "A=1\nMINE=2\n")
            return call("write", path=".env", content="A=2\n")
        return "Done." if seen.results else call("bash", command="cat .env")

    async with project.open(script) as user:
        user.prompt("go")
        cards = [await user.answer(0), await user.answer(0)]
        run = await user.finish()
    # The second card is for the refusal, which tells of the file's content.
    assert [card["call"] for card in cards] == [each["id"] for each in run.of("tool_result")]
    assert project.read(".env") == "A=1\nMINE=2\n"


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda files: files.list_files("nope"), "nope is not a folder"),
        (lambda files: files.list_files("a.txt"), "a.txt is not a folder"),
        (lambda files: files.write("a.txt/b", b""), "Not a directory"),
        (lambda files: files.write("b.txt", "text"), "content is bytes, not str"),
    ],
)
async def test_a_misuse_is_named(project, act, words):
    project.write("a.txt", "")
    assert words in await result_of(project, lambda ctx: act(ctx.workspace))


async def test_a_large_file_outside_the_project_is_read_in_parts_after_one_card(project, tmp_path):
    (big := tmp_path / "big [1].txt").write_bytes((b"x" * 99 + b"\n") * 400_000 + b"last\n")
    async with project.open([call("read", path=str(big), offset=400_001), "Done."]) as user:
        user.prompt("go")
        await user.answer(0)
        run = await user.finish()
    assert (run.of("tool_result")[0]["text"], len(run.of("ask"))) == ("400001\tlast", 1)


async def test_a_job_that_outlives_its_run_can_read_but_neither_write_nor_start_agents(project):
    later, outcomes = asyncio.Event(), []
    project.write("a.txt", "old")

    async def act(ctx):
        async def work(job):
            await later.wait()
            files = ctx.workspace
            for attempt in (files.read("a.txt"), files.write("a.txt", b""), ctx.start_agent("x")):
                try:
                    outcomes.append(await attempt)
                except ToolError as error:
                    outcomes.append(str(error))
            return "Tried."

        ctx.start_job("watch", "later", work, lifetime="service")

    async with project.open([*SCRIPT, "Heard."], plugins=tool(act)) as user:
        user.prompt("go")
        await user.finish()
        later.set()
        assert (await user.finish()).result["text"] == "Heard."
    assert outcomes == [b"old", *["Refused: the run that started this work has ended."] * 2]


DIRECT = {
    *("open", "read_bytes", "read_text", "write_bytes", "write_text", "scandir", "listdir", "walk"),
    *("iterdir", "glob", "rglob", "exists", "lexists", "is_file", "is_dir", "isdir", "is_symlink"),
    *("stat", "lstat", "readlink", "realpath", "resolve", "mkdir", "unlink", "rename", "which"),
    *("Popen", "check_output", "system", "create_subprocess_exec", "create_subprocess_shell"),
}


def direct_acts(source):
    """Name the calls that reach files or processes, other than those on a workspace."""
    calls = (ast.unparse(n.func) for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Call))
    return [
        name
        for name in calls
        if name.rpartition(".")[2] in DIRECT and not ("workspace." in name or "__file__" in name)
    ]


@pytest.mark.parametrize("plugin", ["tools", "run-tools", "checks"])
def test_the_built_in_tools_and_checks_act_only_through_the_workspace(plugin):
    sources = sorted((PLUGINS / plugin).glob("oceancode_*/*.py"))
    # One looks for a test command before there is a run, and the other reads the user's own draft.
    sources = [each for each in sources if not each.name.startswith(("finding", "approval"))]
    assert sources and direct_acts("ctx.root.joinpath('a').read_text()")
    assert {f.name: acts for f in sources if (acts := direct_acts(f.read_text()))} == {}
