"""What a model is shown in place of a key, or of text that was cut, never reaches a file."""

import pytest

from oceancode.testing import call

KEY, OTHER = "sk-first-0123456789", "sk-second-987654321"
CONFIG = f"first = '{KEY}'\r\nboth = ['{KEY}', '{OTHER}']\r\nport = 1\r\n"
SHOWN = CONFIG.replace(KEY, "[key hidden]").replace(OTHER, "[key hidden]").replace("\r", "")


@pytest.fixture
def change(project, monkeypatch):
    """The model reads `config.py` and makes the call. Gives that call's result."""
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", OTHER)
    project.write("config.py", CONFIG)

    async def change(made):
        run = await project.run("go", [call("read", path="config.py"), made, "Done."], yes=True)
        assert KEY not in run.requests[-1].text + str(run.events)
        return run.of("tool_result")[-1]

    return change


def edit(old, new):
    return call("edit", path="config.py", old_string=old, new_string=new)


@pytest.mark.parametrize(
    "made",
    [
        call("write", path="config.py", content=SHOWN.replace("port = 1", "port = 2")),
        edit("', '[key hidden]']\nport = 1", "', '[key hidden]']\nport = 2"),
    ],
)
async def test_a_file_that_is_written_back_keeps_its_keys(project, change, made):
    assert not (await change(made))["is_error"]
    assert project.read("config.py") == CONFIG.replace("port = 1", "port = 2")


@pytest.mark.parametrize(
    "made",
    [
        call("write", path="copy.py", content=SHOWN),
        call("write", path="config.py", content="renamed = '[key hidden]'\n"),
        edit("port = 1", "[key hidden]"),
        call("bash", command=f"cat > config.py <<'EOF'\n{SHOWN}EOF"),
        edit("port = 1", "a\n[… 1,204 characters left out …]\nb"),
        call("write", path="copy.py", content="[… 9 bytes left out; the whole output is in x …]"),
        call("write", path="copy.py", content="x [... omitted end of long line]"),
        call("bash", command=f"cat > copy.py <<EOF\n{'x' * 2000}…\nEOF"),
        call("bash", command="echo '[Lines 1-2000 of 2500. Go on with offset=2001.]' > copy.py"),
    ],
)
async def test_a_stand_in_is_refused(project, change, made):
    assert (await change(made))["text"].startswith("Refused: `")
    assert project.read("config.py") == CONFIG and not (project.root / "copy.py").exists()


async def test_it_may_be_searched_for(change):
    assert (
        "Refused" not in (await change(call("bash", command="grep -cF '[key hidden]' *")))["text"]
    )


async def test_a_line_that_was_cut_is_not_written_back_short(project):
    project.write("min.js", content := "x" * 3000 + "\nend\n")
    script = [call("read", path="min.js"), call("write", path="min.js", content="x" * 2000 + "…\n")]
    run = await project.run("go", [*script, "Done."])
    assert "was cut" in run.requests[-1].last and project.read("min.js") == content


async def test_the_same_words_are_plain_text_where_they_are_not_ours(project):
    mark = "[… 5 characters left out …]"
    project.write("test.txt", f"{mark}\none\n")
    script = [
        call("read", path="test.txt"),
        call("write", path="test.txt", content=f"{mark}\ntwo\n"),
        call("write", path="doc.md", content="It shows [key hidden]."),
    ]
    run = await project.run("go", [*script, "Done."])
    assert run.result["files"] == ["doc.md", "test.txt"]


async def test_a_file_that_has_the_words_too_does_not_lose_its_key(project, change):
    project.write("config.py", content := f"# It shows as [key hidden].\n{CONFIG}")
    assert (await change(edit("first = '[key hidden]'", "one = '[key hidden]'")))["is_error"]
    assert project.read("config.py") == content
