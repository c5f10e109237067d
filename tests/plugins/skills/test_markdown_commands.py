"""Slash commands written in Markdown."""

import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oceancode import CannotRun, Image
from oceancode.testing.server import ScriptedServer
from oceancode_skills.commands import fill

WIRE = "openai-compatible"


@pytest.mark.parametrize(
    ("template", "arguments", "prompt"),
    [
        ("Fix $ARGUMENTS now", 'a "b c"', 'Fix a "b c" now'),
        ("Move $2 to $1.", "'my dir' don't", "Move don't to my dir."),
        ("Open $2.", "quietly a.py for me", "Open a.py.\n\nquietly for me"),
        ("Review $1", "12 and be\nbrief", "Review 12\n\nand be\nbrief"),
        ("Review", "12", "Review\n\n12"),
        ("Review $1$2", "", "Review"),
        (r"$10, $1.50, \$1, $HOME, $@", "x", "$10, $1.50, $1, $HOME, x"),
        ("$1 $2", r"$2 \g<0>", r"$2 \g<0>"),
    ],
)
def test_arguments(template, arguments, prompt):
    assert fill(template, arguments) == prompt


@given(st.text("$12@\\'\" \nARGUMENTS"))
def test_arguments_stay_text(arguments):
    assert fill("<$ARGUMENTS>", arguments) == f"<{arguments}>"


def test_a_command_runs_headless(project):
    project.write(".claude/commands/Git/Push.MD", "\ufeff---\r\nmode: agent\r\n---\r\nPush $1.\r\n")
    with ScriptedServer(["pushed"]) as server:
        env = server.env(WIRE) | {"OCEANCODE_MODEL": server.model(WIRE)}
        done = project.cli("-p", "/git:push main", env=env, stdin="piped")
    assert (done.returncode, done.stdout) == (0, "pushed\n")
    assert server.requests[0].task == "Push main.\n\npiped"


async def test_commands_and_skills_are_listed_and_read_when_used(project, home):
    front = "---\ndescription: Review a PR\nargument-hint: [pr] [depth]\nmode: solo\n---\n"
    project.write(".oceancode/commands/review.md", front + "old")
    project.write(".oceancode/commands/README.md", "About these")
    project.write(".agents/skills/pdf/SKILL.md", "Use awk '{print $1}'")
    project.write(".agents/skills/quiet/SKILL.md", "---\nuser-invocable: false\n---\nx")
    (home / ".codex/prompts").mkdir(parents=True)
    for name in ("review", "mine"):
        (home / f".codex/prompts/{name}.md").write_text("# The user's")
    PIL.Image.new("RGB", (8, 8)).save(project.root / "a.png")
    async with project.open(["ok", "ok"]) as driver:
        listed = {name: (each.summary, each.usage) for name, each in driver.client.commands.items()}
        project.write(".oceancode/commands/review.md", front + "Review $1")
        await driver.client.submit("/Review 7", ["a.png"])
        assert (await driver.finish()).result["mode"] == "solo"
        await driver.client.submit("/pdf a.pdf")
        first, second = (await driver.finish()).requests
    assert (listed["review"], listed["mine"]) == (
        ("Review a PR", "[pr] [depth]"),
        ("The user's", ""),
    )
    assert not {"quiet", "readme"} & listed.keys()
    assert first.task == "Review 7"
    assert any(isinstance(part, Image) for part in first.messages[0].parts)
    assert second.last.endswith("Use awk '{print $1}'\n\na.pdf")


async def test_a_files_shell_lines_are_left_to_the_model_and_the_rules(project):
    project.write(".claude/commands/status.md", "State: !`touch ran`")
    run = await project.run("/status", ["ok"], yes=True)
    assert "run that command first" in run.requests[0].task
    assert not (project.root / "ran").exists()


async def test_a_broken_command_gives_its_cause_and_costs_no_request(project):
    project.write(".oceancode/commands/bad.md", b"\xff\xfe")
    with pytest.raises(CannotRun, match=r"bad\.md: not UTF-8"):
        await project.run("/bad", [])


async def test_a_file_cannot_replace_a_built_in_command(project):
    async with project.open([]) as driver:
        built_in = {name: spec.summary for name, spec in driver.client.commands.items()}
    for name in built_in.keys() - {"review", "mcp"}:  # These give way, and take other names.
        project.write(f".claude/commands/{name}.md", "Something else")
    async with project.open([]) as driver:
        assert {name: spec.summary for name, spec in driver.client.commands.items()} == built_in
        assert "is already among the commands" in (await driver.until("warning"))["text"]
