"""The user hears of any part of an `AGENTS.md` that the model does not get."""

import pytest

RULE = "Use tabs in the café."


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (RULE.encode("utf-16"), "is UTF-16"),
        (b"\xfe\xff" + RULE.encode("utf-16-be"), "is UTF-16"),
        ("Use tabs.".encode("utf-16-le"), "NUL bytes, as UTF-16"),
        (RULE.encode("cp1252"), "not UTF-8 (byte 0xe9)"),
    ],
)
async def test_a_file_that_is_not_utf_8_is_left_out_with_the_cause(project, content, cause):
    path = project.write("AGENTS.md", content)
    run = await project.run("Go", ["Done."])
    [warning] = run.result["warnings"]
    assert all(part in warning for part in (str(path), cause, "save it as UTF-8"))
    assert "Instructions from" not in run.requests[0].system


@pytest.mark.parametrize(("length", "warnings"), [(64_000, 0), (64_001, 1)])
async def test_a_file_that_is_cut_for_length_gets_a_warning(project, length, warnings):
    project.write("AGENTS.md", RULE.ljust(length, "é"))
    run = await project.run("Go", ["Done."])
    assert RULE in run.requests[0].system
    assert ["64,000" in each for each in run.result["warnings"]] == [True] * warnings


async def test_a_link_out_of_the_project_gets_a_warning(project, home):
    (home / "notes").write_text(RULE)
    (project.root / "AGENTS.md").symlink_to(home / "notes")
    run = await project.run("Go", ["Done."])
    assert RULE not in run.requests[0].system
    assert "links out of the project" in run.result["warnings"][0]
