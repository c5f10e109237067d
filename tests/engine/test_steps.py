"""The step loop, and what becomes of each kind of call."""

from oceancode import ToolCall
from oceancode.engine.services.witness import Witness
from oceancode.testing import Reply, call


async def test_a_model_fixes_a_bug_and_reports(project):
    project.write("calc.py", "def add(a, b):\n    return a - b\n")
    script = [
        call("read", path="calc.py"),
        call("edit", path="calc.py", old_string="a - b", new_string="a + b"),
        "Fixed it.",
    ]
    run = await project.run("fix the bug in calc.py", script)
    assert project.read("calc.py") == "def add(a, b):\n    return a + b\n"
    assert (run.result["reason"], run.result["text"]) == ("done", "Fixed it.")
    assert (run.result["steps"], run.result["files"]) == (3, ["calc.py"])


async def test_bad_calls_are_errors_that_say_how_to_mend_them(project):
    calls = [
        call("reed", path="a"),
        call("read", file="a"),
        call("read"),
        call("read", path=["a", "b"]),
        ToolCall("", "read", "{not json"),
        ToolCall("", "read", "[1]"),
    ]
    run = await project.run("go", [calls, "ok"])
    texts = [result.text for result in run.requests[-1].results]
    expected = ['mean "read"', "no `file`", "`path` is required", "string", "JSON", "not an object"]
    assert [part in text for part, text in zip(expected, texts, strict=True)] == [True] * 6
    assert run.result["reason"] == "done"


async def test_a_cut_off_call_is_answered_and_the_whole_ones_run(project):
    cut = ToolCall("", "write", '{"path": "b.txt", "content": "unfini')
    reply = Reply(calls=[call("write", path="a.txt", content="a"), cut], stop="length")
    run = await project.run("go", [reply, "ok"])
    assert project.read("a.txt") == "a"
    assert not (project.root / "b.txt").exists()
    assert "not executed" in run.requests[1].results[1].text
    assert run.requests[1].messages[1].calls[1].arguments == "{}"


async def test_an_answer_that_never_ends_is_kept_but_is_not_done(project):
    run = await project.run("go", lambda seen: Reply("On and ", stop="length"))
    assert run.result["reason"] == "no-progress"
    assert "4 times in a row" in run.result["detail"]
    assert "cut off by the output limit" in run.result["detail"]
    assert run.result["text"].split() == ["On", "and"] * 4


async def test_a_sub_agents_endless_answer_reaches_the_lead_as_unfinished(project):
    def script(seen):
        if "look around" in seen.task:
            return Reply("Found a leak and ", stop="length")
        return call("agent", task="look around") if len(seen.messages) == 1 else "ok"

    run = await project.run("go", script)
    assert "Found a leak" in run.requests[-1].last
    assert "cut off by the output limit" in run.requests[-1].last
    assert run.result["reason"] == "done"


async def test_a_tools_name_may_come_in_capitals(project):
    project.write("a.txt", "its text")
    run = await project.run("go", [call("Read", path="a.txt"), "ok"])
    assert "its text" in run.requests[1].last


async def test_a_fault_at_the_end_of_a_run_still_leaves_a_result(project, monkeypatch):
    monkeypatch.setattr(Witness, "proof", None)
    result = (await project.run("go", [call("write", path="a", content="a"), "Done."])).result
    assert (result["reason"], result["files"]) == ("done", ["a"])
    assert "internal error while gathering the proof" in result["warnings"][0]
