"""Skills, as the model meets them."""

import os

import pytest

from oceancode.testing import call
from oceancode.testing.model import ScriptedModel


def skill(folder, name, front="description: Does a thing", body="The steps."):
    (folder / name).mkdir(parents=True)
    (folder / name / "SKILL.md").write_text(f"---\n{front}\n---\n{body}\n")
    return folder / name


async def listing(project):
    """The lines that list the skills in a request, and the run's warnings."""
    descriptions = {}

    class Model(ScriptedModel):
        def stream(self, request):
            descriptions.update({tool["name"]: tool["description"] for tool in request.tools})
            return super().stream(request)

    run = await project.run("go", Model(["ok"]))
    return descriptions.get("skill", "").splitlines()[1:], run.result["warnings"]


@pytest.mark.parametrize("place", [".claude", ".config/oceancode"])
async def test_a_body_and_its_files_are_loaded_on_demand_by_any_agent(project, home, place):
    folder = skill(home / place / "skills", "pdf", body="Run ${CLAUDE_SKILL_DIR}/fill.py.")
    (folder / "forms.txt").write_text("About forms")
    script = [call("skill", name="PDF"), call("skill", name="pdf", file="forms.txt"), "ok"]
    run = await project.run("go", script, agent="ask")
    assert run.requests[1].last == (
        f"The skill pdf. Its paths are relative to {folder}. Its other files: forms.txt.\n\n"
        f"Run {folder}/fill.py."
    )
    assert (run.requests[2].last, run.result["warnings"]) == ("About forms", [])


async def test_the_nearest_of_one_name_is_listed_and_only_by_its_description(project, home):
    skill(project.root / ".oceancode/skills", "a", "description: ours")
    skill(project.root / ".claude/skills", "a", "description: theirs")
    skill(project.root / ".agents/skills", "group/b", "name: b", "# First line\nSecond")
    skill(home / ".config/oceancode/skills", "b", "description: the user's")
    skill(home / "dotfiles", "c", "description: linked")
    (home / ".config/oceancode/skills/c").symlink_to(home / "dotfiles/c")
    (home / ".config/oceancode/skills/loop").symlink_to(".")
    skill(home / ".codex/skills", "d", "description: by hand\ndisable-model-invocation: true")
    assert await listing(project) == (["- a: ours", "- b: First line", "- c: linked"], [])
    project.configure(skills={"other_agents": False, "disabled": ["C*"]})
    assert await listing(project) == (["- a: ours", "- b: the user's"], [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        ("---\ndescription: x\n---\n".encode("utf-16"), "save it as UTF-8"),
        (b"x" * 300_000, "larger than the limit"),
        ("pipe", "not a regular file"),
        ("link", "leads out of the project"),
        ("closed", "a rule keeps"),
    ],
    ids=["empty", "utf-16", "huge", "pipe", "link", "closed"],
)
async def test_a_broken_skill_is_named_and_hides_no_other(project, home, content, cause):
    skill(project.root / ".claude/skills", "good")
    file = skill(project.root / ".claude/skills", "bad") / "SKILL.md"
    file.unlink()
    if content == "pipe":
        os.mkfifo(file)
    elif content == "link":
        (home / "diary").write_text("private")
        file.symlink_to(home / "diary")
    elif content == "closed":
        project.configure(permissions={"read": {"closed.md": "deny"}})
        file.symlink_to(project.write("closed.md", "private"))
    else:
        file.write_bytes(content)
    lines, [warning] = await listing(project)
    assert lines == ["- good: Does a thing"]
    assert warning.startswith(f"the skill bad is left out: {file}: ") and cause in warning


async def test_the_tool_reads_nothing_that_read_would_not(project, home):
    (home / "diary").write_text("private")
    mine = skill(home / ".agents/skills", "mine")
    theirs = skill(project.root / ".agents/skills", "theirs")
    for file in (mine / ".env", mine / "closed.md", theirs / "closed.md"):
        file.write_text("private")
    (theirs / "link").symlink_to(home / "diary")
    project.configure(permissions={"read": {"closed.md": "deny"}})
    files = ["../../../diary", str(home / "diary"), ".env", "closed.md", "none.md", "\0"]
    calls = [call("skill", name="mine", file=file) for file in files]
    calls += [call("skill", name="theirs", file=file) for file in ("link", "closed.md")]
    run = await project.run("go", [[*calls, call("skill", name="other")], "ok"])
    assert all(each["is_error"] for each in run.of("tool_result"))
    assert "private" not in run.requests[1].last
    assert "Known: mine, theirs" in run.requests[1].last


async def test_a_great_many_skills_take_bounded_room(project):
    for number in range(310):
        skill(project.root / ".claude/skills", f"s{number:03}", "description: " + "word " * 60)
    lines, [warning] = await listing(project)
    assert len(lines) == 300 and sum(map(len, lines)) < 28_000
    assert "skills.disabled" in warning
