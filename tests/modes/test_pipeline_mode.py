"""Pipeline, with the test standing in for the user."""

from pathlib import Path

import pytest

from oceancode.testing import call


async def test_notes_then_approval_then_a_returned_build(project, cast):
    project.configure(test_command="echo 7 tests ran", roles={"code": {"model": "scripted/cheap"}})
    script = cast(
        spec=[call("write", path="early.py", content="x"), "SPEC ONE", "SPEC TWO"],
        build=cast.writes("a.py", lambda seen: f"{len(seen.messages)}\n", then="Built."),
        review=[cast.verdict("a.py:1 lacks a test"), cast.verdict()],
    )
    async with project.open(script, mode="pipeline", yes=True) as user:
        user.prompt("add a")
        card = await user.answer(1, "call it b")
        assert (card["kind"], card["body"]) == ("approval", "SPEC ONE")
        card = await user.until("ask")
        assert card["body"] == "SPEC TWO"
        assert [each.name for each in project.root.iterdir()] == [".git"]
        user.send({"type": "answer", "id": card["id"], "choice": 0, "text": "mind the docs"})
        run = await user.finish()

    assert (run.result["reason"], run.result["files"]) == ("done", ["a.py"])
    assert "call it b" in script.seen["spec"][-1].last
    first, returned = script.seen["build"][0], script.seen["build"][2]
    assert first.model == "cheap"
    assert first.task.count("SPEC TWO") == 1 and "SPEC ONE" not in first.task
    assert "mind the docs" in first.task
    assert "a.py:1 lacks a test" in returned.last and "SPEC TWO" not in returned.last
    review = script.seen["review"][-1].task
    assert all(each in review for each in ("SPEC TWO", "Built.", "7 tests ran", "+++ b/a.py"))
    assert review.count("7 tests ran\n") == 1


async def test_findings_still_open_after_two_returns_are_reported(project, cast):
    script = cast(spec="SPEC", build="Built.", review=cast.verdict("a.py:3 leaks"))
    async with project.open(script, mode="pipeline") as user:
        user.prompt("add a")
        await user.answer(0)
        run = await user.finish()
    assert run.result["reason"] == "check-failed"
    assert len(script.seen["build"]) == 3
    assert "a.py:3 leaks" in run.result["text"]
    assert {"name": "judge", "passed": False} in run.result["checks"]


async def test_no_ends_it_for_good(project, cast):
    script = cast(spec="SPEC")
    async with project.open(script, mode="pipeline") as user:
        user.prompt("add a")
        await user.answer(2)
        run = await user.finish()
        assert (run.result["reason"], run.result["detail"]) == ("interrupted", "the user said no")
        user.send({"type": "resume"})
        assert "no workflow to resume" in (await user.finish()).result["detail"]
    assert list(script.seen) == ["spec"]


async def test_a_cancelled_card_and_a_closed_session_both_bring_it_back(project, cast):
    script = cast(spec=["SPEC"], build="Built.", review=cast.verdict())
    async with project.open(script, mode="pipeline") as user:
        user.prompt("add a")
        await user.answer(None)
        assert (await user.finish()).result["reason"] == "interrupted"
        user.send({"type": "resume"})
        await user.until("ask")
    async with project.open(script, resume="last") as user:
        assert (await user.answer(0))["body"] == "SPEC"
        assert (await user.finish()).result["reason"] == "done"


async def test_the_tests_are_asked_for_before_the_spec(project, cast):
    project.configure(access="ask")
    project.configure(test_command="sh -c 'echo 7 tests ran'")
    script = cast(spec="SPEC", build="Built.", review=cast.verdict())
    async with project.open(script, mode="pipeline") as user:
        user.prompt("add a")
        cards = [await user.answer(0), await user.answer(0)]
        await user.finish()
    assert [card["kind"] for card in cards] == ["permission", "approval"]
    assert "exited 0\n7 tests ran" in script.seen["review"][0].task


async def test_failing_tests_go_back_to_build_whatever_the_reviewer_would_say(project, cast):
    project.configure(test_command="echo FAILED sum; false")
    script = cast(spec="SPEC", build="Built.", review=cast.verdict())
    async with project.open(script, mode="pipeline") as user:
        user.prompt("add a")
        await user.answer(0)
        run = await user.finish()
    assert (run.result["reason"], run.result["proof"]["tests"]) == ("check-failed", "failed")
    assert "FAILED sum" in run.result["text"] and "FAILED sum" in script.seen["build"][1].last
    assert (len(script.seen["build"]), "review" in script.seen) == (3, False)


@pytest.mark.parametrize("saved", [b"MY OWN\nSPEC\n", b"\xef\xbb\xbfMY OWN\r\nSPEC\r\n"])
async def test_the_edited_spec_is_what_is_built_and_reviewed(project, cast, saved):
    script = cast(spec="DRAFT", build="Built.", review=cast.verdict())
    async with project.open(script, mode="pipeline") as user:
        user.prompt("add a")
        file = Path((await user.until("ask"))["file"])
        assert file.read_text() == "DRAFT\n"
        file.write_bytes(saved)
    async with project.open(script, resume="last") as user:
        assert (await user.answer(0))["body"] == "MY OWN\nSPEC"
        await user.finish()
    for told in (script.seen["build"][0].task, script.seen["review"][0].task):
        assert (told.count("MY OWN\nSPEC"), "DRAFT" in told) == (1, False)


async def test_edits_go_back_with_the_notes(project, cast):
    script = cast(spec=["DRAFT", "SECOND"])
    async with project.open(script, mode="pipeline") as user:
        user.prompt("add a")
        card = await user.until("ask")
        Path(card["file"]).write_text("MY OWN")
        user.send({"type": "answer", "id": card["id"], "choice": 1, "text": "finish it"})
        assert (await user.until("ask"))["body"] == "SECOND"
    assert "MY OWN" in script.seen["spec"][1].last and Path(card["file"]).read_text() == "MY OWN"


@pytest.mark.parametrize("spoil", [b"", "SPEC".encode("utf-16"), None])
async def test_a_spoilt_spec_is_never_approved(project, cast, spoil):
    async with project.open(script := cast(spec="DRAFT"), mode="pipeline") as user:
        user.prompt("add a")
        card = await user.until("ask")
        Path(card["file"]).unlink() if spoil is None else Path(card["file"]).write_bytes(spoil)
        user.send({"type": "answer", "id": card["id"], "choice": 0})
        assert (await user.until("ask"))["title"].startswith("The file ")
    assert "build" not in script.seen
