"""Slash commands written in Markdown."""

import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oceancode import CannotRun, Image
from oceancode.testing import call
from oceancode.testing.server import ScriptedServer
from oceancode_skills.arguments import as_claude_code, as_codex, as_opencode, as_ours, as_pi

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
    assert as_ours(template, arguments) == prompt


@pytest.mark.parametrize(
    ("template", "arguments", "prompt"),
    [
        ("Move $0 to $ARGUMENTS[1]", "'my dir' b c", "Move my dir to b"),
        ("Fix $ARGUMENTS", 'a "b c"', 'Fix a "b c"'),
        ("$0 $2 $ARGUMENTS[3] $0x $@", "a", "a $2 $ARGUMENTS[3] $0x $@"),
        ("$issue on $branch. $issues", "12", "12 on . $issues"),
        ("Review", "12", "Review\n\nARGUMENTS: 12"),
        ("Review $1", "12", "Review $1\n\nARGUMENTS: 12"),
        ("Review $ARGUMENTS.", "", "Review ."),
        (r"\$1.00 \\$0 \$issue \$HOME", "a b", r"$1.00 \\a $issue \$HOME"),
        ("$0|$1", r'a\ b --x="c d"', "a b|--x=c d"),
        ("$0|$1", "don't 'go on'", "don't|go on"),
    ],
)
def test_arguments_in_claude_codes_files(template, arguments, prompt):
    assert as_claude_code(template, arguments, ["issue", "branch"]) == prompt


@pytest.mark.parametrize(
    ("fill", "template", "arguments", "prompt"),
    [
        (as_codex, "$FILE $1 $$2 $HOME $ARGUMENTS", 'a FILE="b c" d', "b c a $2 $HOME a d"),
        (as_codex, "See $FILE", "FILE=a now", "See a\n\nnow"),
        (as_opencode, "$2 in $1", "a b 'c d'", "b c d in a"),
        (as_pi, "$1|${@:2}|${@:2:1}|$@|$4", "a 'b c' d", "a|b c d|b c|a b c d|"),
        (as_pi, "Review", "12", "Review\n\n12"),
    ],
)
def test_arguments_in_other_agents_files(fill, template, arguments, prompt):
    assert fill(template, arguments) == prompt


@given(st.text("$12@\\'\" \nARGUMENTS"))
def test_arguments_stay_text(arguments):
    for fill in (as_ours, as_claude_code, as_opencode):
        assert fill("<$ARGUMENTS>", arguments) == f"<{arguments}>"
    for fill in (as_ours, as_claude_code, as_codex, as_opencode, as_pi):
        assert fill(f"<{arguments}", arguments).startswith("<")


def test_a_command_runs_headless(project):
    project.write(".claude/commands/Git/Push.MD", "\ufeff---\r\nmode: agent\r\n---\r\nPush.\r\n")
    with ScriptedServer(["pushed"]) as server:
        env = server.env(WIRE) | {"OCEANCODE_MODEL": server.model(WIRE)}
        done = project.cli("-p", "/git:push main", env=env, stdin="piped")
    assert (done.returncode, done.stdout) == (0, "pushed\n")
    assert server.requests[0].task == "Push.\n\nARGUMENTS: main\n\npiped"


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


async def test_claude_codes_files_get_their_variables_and_say_what_is_not_honoured(project):
    front = "---\narguments: [from, to]\nallowed-tools: Bash\nmodel: inherit\nversion: 1\n---\n"
    variables = "${CLAUDE_PROJECT_DIR} ${CLAUDE_SESSION_ID} ${CLAUDE_EFFORT} ${CLAUDE_OTHER}"
    path = project.write(".claude/commands/move.md", f"{front}$from to $to: {variables}")
    project.write(".claude/commands/check.md", "Shadowed")
    project.write(".agents/skills/check/SKILL.md", "---\nargument-hint: x\n---\nCheck $1.")
    (project.root / ".claude/skills").symlink_to("../.agents/skills")
    script = [call("skill", name="check", arguments="c d"), "ok"]
    async with project.open(script, effort="high") as user:
        await user.client.submit("/move /check a b")
        run, session = await user.finish(), user.client.session_id
    task = run.requests[0].task
    assert task.startswith(f"a to b: {project.root} {session} high ${{CLAUDE_OTHER}}\n\n")
    assert task.endswith("\n\nCheck b.") and run.requests[1].last.endswith("\n\nCheck d.")
    [warning] = [each["text"] for each in run.of("warning") if "effort" not in each["text"]]
    assert warning.startswith(f"{path}: not honoured: allowed-tools;")


async def test_a_commands_files_are_attached_from_any_working_folder(project, home):
    project.write("docs/style.md", "The style")
    project.write("web/a.ts", "The argument")
    project.write(".claude/commands/theirs.md", "See @docs/style.md, @$0 and @~/steps.md.")
    (home / "steps.md").write_text("The steps")
    (home / ".netrc").write_text("The password")
    (home / ".claude/commands").mkdir(parents=True)
    (home / ".claude/commands/mine.md").write_text("Follow @~/steps.md and @~/.netrc")
    project.root /= "web"
    theirs = (await project.run("/theirs a.ts", ["ok"])).requests[0].text
    mine = (await project.run("/mine", ["ok"])).requests[0].text
    assert "The style" in theirs and "The argument" in theirs and "The steps" not in theirs
    assert "The steps" in mine and "The password" not in mine


async def test_a_skill_is_told_the_effort_that_was_chosen_in_the_session(project):
    project.write(".claude/skills/check/SKILL.md", "---\ndescription: d\n---\nAt ${CLAUDE_EFFORT}.")
    async with project.open([call("skill", name="check"), "ok"], effort="low") as user:
        user.send({"type": "choose", "choices": {"effort": "high"}})
        await user.client.submit("go")
        run = await user.finish()
    assert run.requests[1].last.endswith("At high.")
