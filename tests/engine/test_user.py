"""The user's part in a run: cards, questions, queued prompts, interrupts and plan review."""

from pathlib import Path

import pytest

from oceancode import CannotRun
from oceancode.testing import Reply, call

PLAN = """# Faster start
## Goal
Start quickly.
## Findings
- The import is slow: calc.py:1
## Approach
Import late.
## Diagram
```mermaid
flowchart LR
  a --> b
```
## To-dos
- [ ] Move the import. Check: pytest
- [ ] Measure it.
  Check: the benchmark
"""


async def test_a_card_names_who_asks_and_each_answer_has_its_reach(project):
    project.configure(access="ask")
    touch = [call("bash", command=f"touch {name}") for name in "abc"]
    async with project.open([*touch, "ok"]) as user:
        user.prompt("go")
        card = await user.answer(3, "not that one")
        await user.answer(1)
        run = await user.finish()
    assert (card["who"], card["body"]) == ("the lead", "touch a")
    assert "not that one" in run.requests[1].last
    assert run.result["files"] == ["b", "c"]
    async with project.open([call("bash", command="touch d"), "ok"]) as user:
        user.prompt("go")
        await user.answer(2)
        await user.finish()
    assert (await project.run("go", [call("bash", command="touch e"), "ok"])).result["files"] == [
        "e"
    ]


async def test_an_ask_from_a_sub_agent_reaches_the_user(project):
    project.configure(access="ask")
    script = [call("agent", task="Tidy up"), call("bash", command="touch a"), "done", "ok"]
    async with project.open(script) as user:
        user.prompt("go")
        assert (await user.answer(0))["who"] == 'general "Tidy up"'
        assert (await user.finish()).result["files"] == ["a"]


async def test_headless_an_ask_is_an_error_and_yes_never_lifts_a_deny(project):
    project.configure(access="ask")
    project.configure(permissions={"bash": {"rm *": "deny"}})
    project.write("keep", "")
    run = await project.run("go", [call("bash", command="touch a"), "ok"])
    assert "touch a" in run.result["warnings"][0]
    run = await project.run(
        "go", [[call("bash", command="rm keep"), call("bash", command="touch a")], "ok"], yes=True
    )
    assert sorted(path.name for path in project.root.glob("[!.]*")) == ["a", "keep"]


@pytest.mark.parametrize(
    ("choice", "text", "heard"), [(1, "", "tabs"), (None, "neither", "neither")]
)
async def test_a_question_holds_the_calls_after_it(project, choice, text, heard):
    calls = [
        call("question", question="Which?", options=["spaces", "tabs"]),
        call("write", path="a", content=""),
    ]
    async with project.open([calls, "ok"]) as user:
        user.prompt("go")
        card = await user.until("ask")
        assert not (project.root / "a").exists()
        user.send({"type": "answer", "id": card["id"], "choice": choice, "text": text})
        run = await user.finish()
    assert heard in run.requests[1].results[0].text
    assert run.result["files"] == ["a"]


async def test_cancelling_a_question_ends_the_turn_and_answers_the_held_calls(project):
    calls = [call("question", question="Which?"), call("write", path="a", content="")]
    async with project.open([calls]) as user:
        user.prompt("go")
        await user.answer(None)
        run = await user.finish()
    assert "not run" in run.of("tool_result")[1]["text"]
    assert (run.result["reason"], run.result["files"]) == ("interrupted", [])


async def test_a_queued_prompt_reaches_the_next_step_unless_taken_back(project):
    async with project.open([call("question", question="Ready?"), "ok"]) as user:
        user.prompt("go")
        card = await user.until("ask")
        user.prompt("also add a test")
        user.prompt("never mind this")
        await user.until("row")
        user.send({"type": "stop", "id": (await user.until("row"))["row"]["id"]})
        user.send({"type": "answer", "id": card["id"], "choice": None, "text": "yes"})
        run = await user.finish()
    assert run.requests[1].messages[-1].text == "also add a test"


async def test_a_prompt_for_a_read_only_agent_never_reaches_a_writing_run(project):
    async with project.open([call("question", question="Ready?"), "built", "answered"]) as user:
        user.prompt("go")
        card = await user.until("ask")
        user.send({"type": "choose", "choices": {"agent": "ask"}})
        user.prompt("just tell me")
        user.send({"type": "answer", "id": card["id"], "choice": None, "text": "yes"})
        await user.finish()
        run = await user.finish()
    assert "just tell me" not in run.requests[1].text
    assert (run.requests[2].last, "write" in run.requests[2].tools) == ("just tell me", False)


async def test_an_interrupt_ends_the_command_and_the_session_goes_on(project):
    async with project.open([call("bash", command="sleep 600"), "Fine."], yes=True) as user:
        user.prompt("go")
        await user.until("tool_started")
        user.send({"type": "interrupt"})
        assert (await user.finish()).result["reason"] == "interrupted"
        user.prompt("something else")
        run = await user.finish()
    assert "outcome is unknown" in run.requests[1].last


async def test_a_stopped_run_is_not_restarted_by_a_job(project):
    job = call(
        "bash", command="while [ ! -e go ]; do sleep 0.02; done; echo landed", background=True
    )
    async with project.open([job, "Waiting.", "Seen."], yes=True) as user:
        user.prompt("go")
        await user.until("turn_ended")
        user.send({"type": "interrupt"})
        await user.finish()
        project.write("go", "")
        await user.until("job_ended")
        assert not user.client.running
        user.prompt("well?")
        assert "landed" in (await user.finish()).requests[-1].last


async def test_a_job_that_wakes_a_finished_run_spends_from_the_same_cap(project):
    job = call("bash", command="while [ ! -e go ]; do sleep 0.02; done", service=True)
    async with project.open([job, "Started."], yes=True, max_steps=2) as user:
        user.prompt("go")
        assert (await user.finish()).result["reason"] == "done"
        project.write("go", "")
        assert (await user.finish()).result["reason"] == "step-limit"


async def test_approving_a_plan_hands_the_file_as_it_now_is_to_build(project):
    close = call("todo", rows=[{"id": "1", "status": "done"}, {"id": "3", "status": "done"}])
    async with project.open(
        [call("plan", topic="Faster start!", markdown=PLAN), close, "Built."], agent="plan"
    ) as user:
        user.prompt("plan it")
        path = Path((await user.until("plan_proposed"))["path"])
        await user.finish()
        edited = PLAN.replace("[ ] Measure", "[X] Measure") + "* [ ] Tell the team\n"
        path.write_bytes(b"\xef\xbb\xbf" + edited.replace("\n", "\r\n").encode())
        user.send({"type": "review_plan", "decision": "approve"})
        loaded = await user.until("plan")
        run = await user.finish()
    assert [(row["text"], row["status"]) for row in loaded["rows"]] == [
        ("Move the import. Check: pytest", "open"),
        ("Measure it. Check: the benchmark", "done"),
        ("Tell the team", "open"),
    ]
    assert path.match(".oceancode/plans/????-??-??-faster-start-????.md")
    assert "confirm its findings" in run.requests[1].last
    assert "write" in run.requests[1].tools
    assert run.result["plan"] == {"done": 3, "open": 0}


async def test_a_plan_can_be_sent_back_and_abandoned_and_its_files_stay(project):
    propose = call("plan", topic="t", markdown=PLAN)
    async with project.open([propose, propose], agent="plan") as user:
        user.prompt("plan it")
        await user.finish()
        user.send({"type": "review_plan", "decision": "revise", "notes": "smaller steps"})
        run = await user.finish()
        user.send({"type": "review_plan", "decision": "abandon"})
        with pytest.raises(CannotRun, match="no plan is waiting"):
            user.send({"type": "review_plan", "decision": "approve"})
    assert "smaller steps" in run.requests[1].last
    assert len(list(project.root.glob(".oceancode/plans/*.md"))) == 2


async def test_headless_the_plan_agent_is_held_to_the_parts_and_answers_with_the_path(project):
    poor = call(
        "plan", topic="t", markdown=PLAN.replace("calc.py:1", "somewhere").replace("mermaid", "")
    )
    run = await project.run(
        "plan it",
        [Reply("Here is my idea."), poor, call("plan", topic="t", markdown=PLAN)],
        agent="plan",
    )
    assert "path:line" in run.requests[2].last
    assert "mermaid" in run.requests[2].last
    assert (project.root / run.result["text"]).read_text() == PLAN


async def test_a_model_is_told_of_no_user_and_no_sandbox_that_is_not_there(project):
    alone = await project.run("go", [call("question", question="Which?"), "Done."], yes=True)
    [watched] = (await project.run("go", ["Done."], interactive=True)).requests
    first, second = alone.requests
    assert ("question" in first.tools, "question" in watched.tools) == (False, True)
    assert ("sandbox" in first.system, "sandbox" in watched.system) == (False, True)
    assert "decide for yourself" in second.last
