"""A workflow can be followed and steered, and nothing that it found or did is lost."""

import json

import pytest
from PIL import Image

from oceancode import CannotRun
from oceancode.testing import Reply, call

WORDS = "Leave billing alone"
PLAN = call(
    "todo", rows=[{"id": 1, "text": "parse dates", "status": "done"}, {"id": 2, "text": "docs"}]
)
WAIT = call("bash", command="until test -e go; do sleep 0.02; done")
SLOW = Reply("Slow.", delay=600)


@pytest.mark.parametrize(("mode", "prompt"), [("goal", "tidy up"), ("model", "/goal tidy up")])
async def test_words_reach_the_worker_at_work_and_the_sceptics(project, cast, mode, prompt):
    script = cast(worker=[WAIT, "Done."], sceptic=cast.verdict(), lead="Passed on.")
    async with project.open(script, mode=mode) as user:
        await user.client.submit(prompt)
        await user.until("tool_started")
        user.prompt(WORDS)
        project.write("go", "")
        run = await user.finish()
    assert (run.result["reason"], len(run.of("workflow_started"))) == ("done", 1)
    assert script.seen["worker"][1].text.count(WORDS) == 1
    assert [seen.text.count(WORDS) for seen in script.seen["sceptic"]] == [1, 1, 1]


async def test_a_sceptic_who_has_already_passed_it_is_asked_again(project, cast):
    project.configure(subagent={"max_at_once": 1})
    users = []

    def sceptic(seen):
        if len(script.seen["sceptic"]) == 3:
            users[0].prompt(WORDS)
        return cast.verdict(*["billing.py was changed"] * (WORDS in seen.text))

    script = cast(worker="Done.", sceptic=sceptic, lead="Passed on.")
    async with project.open(script, mode="goal") as user:
        users.append(user)
        user.prompt("tidy up")
        run = await user.finish()
    assert (run.result["reason"], len(script.seen["sceptic"])) == ("paused", 6)
    assert [each["passed"] for each in run.of("check")] == [False]


async def test_words_that_no_agent_could_hear_are_a_warning(project, cast, custom):
    steps = [{"run": "w"}, {"check": "approval"}]
    async with project.open(cast(w="Done.", lead="Noted."), mode=custom(steps, w={})) as user:
        user.prompt("look")
        card = await user.until("ask")
        user.prompt(WORDS)
        user.send({"type": "answer", "id": card["id"], "choice": 0})
        run = await user.finish()
    assert run.result["warnings"] == [f'"{WORDS}" came too late for any agent']


async def test_words_reach_the_agents_of_the_workflow_tool(project, cast):
    agents = {"w": {"prompt": "[[w]]"}}
    lead = [call("workflow", task="look", agents=agents, steps=[{"run": "w"}]), "Done."]
    script = cast(lead=lead, w=[WAIT, "Looked."])
    async with project.open(script) as user:
        user.prompt("look around")
        await user.until("tool_started", lambda event: event["name"] == "bash")
        user.prompt(WORDS)
        project.write("go", "")
        await user.finish()
    assert WORDS in script.seen["w"][1].last and WORDS in script.seen["lead"][1].last


async def test_the_lead_knows_the_pass_the_plan_and_the_gaps(project, cast):
    worker = [PLAN, call("write", path="a.py", content="a"), "Half of it.", SLOW]
    script = cast(worker=worker, sceptic=cast.verdict("a.py: no docs"), lead="Halfway.")
    async with project.open(script, mode="goal") as user:
        user.prompt("tidy up")
        await user.until("workflow_step", lambda event: event.get("line") == "Pass 2 of 10")
        await user.until("agent_started")
        user.prompt("How far along is it?")
        await user.until("turn_ended")
        user.send({"type": "interrupt"})
        run = await user.finish()
    told = script.seen["lead"][0].last
    facts = ["pass 2 of 10 · worker", "[done] parse dates", "[open] docs", "a.py: no docs"]
    assert [each for each in facts if each not in told] == []
    assert [(row["text"], row["owner"]) for row in run.of("plan")[0]["rows"]] == [
        ("parse dates", "a1"),
        ("docs", "a1"),
    ]
    assert "[open] docs" in script.seen["sceptic"][0].task
    assert "todo" not in script.seen["sceptic"][0].tools
    assert run.result["plan"] == {"done": 1, "open": 1}
    assert "left open by sceptics: a.py: no docs" in run.result["warnings"]


async def test_a_writers_rows_neither_hold_the_lead_nor_outlast_their_script(project, cast):
    script = cast(worker=[PLAN, "Done.", "Done."], sceptic=cast.verdict(), lead=["Hello."])
    await project.run("/goal tidy up", script)
    run = await project.run("hello", script, resume="last")
    assert (run.result["reason"], run.result["plan"]) == ("done", {"done": 0, "open": 0})
    assert "left from a run" not in script.seen["lead"][0].last


async def test_after_an_interrupt_words_resume_it_and_a_question_does_not(project, cast):
    worker = [call("write", path="a.py", content="a"), SLOW, "Done."]
    script = cast(worker=worker, sceptic=cast.verdict(), lead="In its first pass.")
    async with project.open(script) as user:
        await user.client.submit("/goal tidy up")
        await user.until("tool_result")
        await user.until("reserved")
        user.send({"type": "interrupt"})
        await user.finish()
        user.prompt("How far along is it?")
        assert (await user.finish()).result["text"] == "In its first pass."
        user.prompt(WORDS)
        run = await user.finish()
    told = script.seen["lead"][0]
    assert "interrupted in pass 1" in told.text and "Files changed: a.py" in told.text
    assert "write" not in told.tools
    assert (run.result["reason"], run.result["mode"]) == ("done", "goal")
    assert WORDS in script.seen["worker"][-1].last and WORDS in script.seen["sceptic"][0].task


async def test_abandon_frees_the_next_prompt(project, cast):
    async with project.open(cast(worker=SLOW, lead="Hello.")) as user:
        with pytest.raises(CannotRun, match="nothing to give up"):
            await user.client.submit("/abandon")
        await user.client.submit("/goal tidy up")
        await user.until("agent_started")
        user.send({"type": "interrupt"})
        await user.finish()
        await user.client.submit("/abandon")
        user.prompt("say hello")
        run = await user.finish()
    assert (run.result["mode"], run.result["text"]) == ("model", "Hello.")
    assert any("/abandon gives it up" in each["text"] for each in run.of("notice"))


async def test_gaps_outlive_a_pass_in_which_the_tests_fail(project, cast):
    project.configure(test_command="! grep -q 2 a.py")
    texts = iter("123")
    verdicts = [cast.verdict("a.py: slow")] * 3 + [cast.verdict()] * 3
    script = cast(worker=cast.writes("a.py", lambda _: next(texts)), sceptic=verdicts)
    run = await project.run("tidy up", script, mode="goal")
    assert run.result["reason"] == "done"
    assert "a.py: slow" in script.seen["sceptic"][-1].task


async def test_no_gap_is_dropped_however_many(project, cast):
    gaps = [f"gap number {n}." for n in range(300)]
    run = await project.run("go", cast(worker="No.", sceptic=cast.verdict(*gaps)), mode="goal")
    assert [each for each in gaps if each not in run.result["detail"]] == []


@pytest.mark.parametrize("passes", [True, False])
async def test_the_caller_gets_each_writers_report_and_the_files_once(project, cast, passes):
    names = {"one": True, "two": True, "reader": False, "j": False}
    agents = {name: {"prompt": f"[[{name}]]", "write": write} for name, write in names.items()}
    steps = [{"run": "one"}, {"run": "two"}, {"id": "r", "run": "reader"}]
    steps.append({"check": "judge", "agent": "j", "from": ["r"]})
    script = cast(
        lead=[call("workflow", task="build", agents=agents, steps=steps), "Done."],
        one=cast.writes("a.py", "a", then="REPORT ONE"),
        two=cast.writes("b.py", "b", then="REPORT TWO"),
        reader="REPORT THREE",
        j=cast.verdict(*["too slow"] * (not passes)),
    )
    await project.run("build it", script)
    told = script.seen["lead"][1].last
    wanted = ["REPORT ONE", "REPORT TWO", "REPORT THREE", "Files changed: a.py, b.py"]
    assert [told.count(each) for each in wanted] == [1] * 4
    assert script.seen["j"][0].task.count("REPORT THREE") == 1


async def test_a_failure_is_handed_to_the_worker_once(project, cast):
    project.configure(test_command="cat a.py; false")
    script = cast(worker=cast.writes("a.py", "FAILED: the  sum"))
    await project.run("go", script, mode="goal")
    assert " ".join(script.seen["worker"][2].last.split()).count("FAILED: the sum") == 1


async def test_headless_a_question_after_a_goal_starts_no_second_one(project, cast):
    script = cast(worker=["Done."], sceptic=cast.verdict(), lead="It did not.")
    await project.run("tidy up", script, mode="goal")
    run = await project.run("Thanks. Why did it fail?", script, resume="last")
    assert (run.result["text"], run.of("workflow_started")) == ("It did not.", [])
    assert "a question starts no new Goal" in json.dumps(run.result["warnings"])


async def test_words_that_were_said_before_are_heard_again(project, cast):
    script = cast(worker="I need your word.", sceptic=cast.verdict())
    async with project.open(script, mode="goal", test_command="false") as user:
        for words in ("tidy up", "yes, but only in staging", "yes"):
            user.prompt(words)
            await user.finish()
    assert "\nyes\n" in script.seen["worker"][-1].last


async def test_guidance_with_an_image_resumes_and_reaches_every_agent(project, cast):
    Image.new("RGB", (2, 2)).save(picture := project.root / "shot.png")

    def worker(seen):
        if "like this" in seen.last:
            return call("bash", command="touch made")
        return "Done."

    script = cast(worker=worker, sceptic=cast.verdict())
    async with project.open(script, test_command="test -e made") as user:
        await user.client.submit("/goal tidy up")
        await user.finish()
        user.send({"type": "prompt", "text": "like this", "images": [str(picture)]})
        assert (await user.finish()).result["proof"]["tests"] == "passed"
    for name in ("worker", "sceptic"):
        assert repr(script.seen[name][-1].messages).count("image/png") == 1


async def test_a_gap_outlives_a_bound_that_cuts_the_sceptics_short(project, cast):
    project.configure(subagent={"max_at_once": 1})
    script = cast(worker="Done.", sceptic=cast.verdict("it loses data"))
    run = await project.run("tidy up", script, mode="goal", max_steps=3)
    assert run.result["reason"] == "step-limit"
    assert "left open by an unfinished check: it loses data" in run.result["warnings"]


async def test_a_paused_goal_hears_what_was_said_meanwhile(project, cast):
    script = cast(worker="Stuck.", sceptic=cast.verdict(), lead="The port is wrong.")
    async with project.open(script, mode="goal", test_command="false") as user:
        for words in ("tidy up", "Why does it fail?", "fix that"):
            user.prompt(words)
            await user.finish()
    assert "The port is wrong." in script.seen["worker"][-1].last
