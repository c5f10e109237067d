"""Goal: done is proven, or the run says why not."""

import json
from itertools import count

import pytest

from oceancode.testing import Reply, call

TESTS = "grep -q right answer.txt"
NO_TESTS = "no test_command is set or was found, so no tests are run; name one with --test-command"
NUMBERS = count()


def anew(seen):
    return f"right {next(NUMBERS)}"


def outcomes(run):
    return [(each["name"], each["passed"]) for each in run.of("check")]


async def test_sceptics_come_only_after_the_tests_pass(project, cast):
    project.configure(test_command=f"{TESTS} || {{ echo 'FAILED: not right'; exit 1; }}")
    worker = [
        call("write", path="answer.txt", content="wrong"),
        "All done, honestly.",
        call("write", path="answer.txt", content="right"),
        "Mended.",
    ]
    script = cast(worker=worker, sceptic=cast.verdict())
    run = await project.run("make it right", script, mode="goal", yes=True)

    assert (run.result["reason"], run.result["badge"]) == ("done", "goal")
    assert outcomes(run) == [("tests", False), ("tests", True), ("sceptics", True)]
    assert run.result["checks"] == [
        {"name": "tests", "passed": True},
        {"name": "sceptics", "passed": True},
    ]
    assert run.result["files"] == ["answer.txt"]
    assert run.result["text"].startswith("Mended.")
    assert "sceptics passed (3 of 3 convinced)" in run.result["text"]
    assert set(run.result["spend"]) == {"worker", "sceptic"}
    second_pass = script.seen["worker"][2]
    assert "All done, honestly." in second_pass.text
    assert "FAILED: not right" in second_pass.last
    assert second_pass.last.startswith("The task is still: make it right\n\n## ")
    assert len(script.seen["sceptic"]) == 3
    for seen in script.seen["sceptic"]:
        assert len(seen.messages) == 1
        assert "+right" in seen.task and "exited 0" in seen.task
        assert "This is a claim, and no evidence\nMended." in seen.task
        assert "verdict" in seen.tools and not {"write", "edit"} & {*seen.tools}
    assert "verdict" not in second_pass.tools


@pytest.mark.parametrize(("doubters", "passes"), [(1, 1), (2, 2)])
async def test_a_majority_decides(project, cast, doubters, passes):
    verdicts = [cast.verdict("a.py: no docs")] * doubters + [cast.verdict()] * 5
    script = cast(worker=cast.writes("a.py", anew), sceptic=verdicts)
    run = await project.run("document it", script, mode="goal")
    assert run.result["reason"] == "done"
    assert len(script.seen["worker"]) == 2 * passes
    assert ("a.py: no docs" in script.seen["worker"][-1].text) == (passes == 2)
    outvoted = ["passed in spite of a gap: a.py: no docs"] * (passes == 1)
    assert run.result["warnings"] == [NO_TESTS, *outvoted]
    assert ("a.py: no docs" in script.seen["sceptic"][-1].task) == (passes == 2)


async def test_a_sceptic_without_a_verdict_is_reminded_once_and_has_not_passed(project, cast):
    script = cast(worker=cast.writes("a.py", anew), sceptic="Looks fine to me.")
    run = await project.run("do it", script, mode="goal")
    assert run.result["reason"] == "paused"
    assert "sceptic gave no verdict" in run.result["detail"]
    assert len(script.seen["sceptic"]) == 2 * 3 * 2


async def test_ten_passes_end_in_check_failed(project, cast):
    project.configure(test_command="cat answer.txt; false")
    script = cast(worker=cast.writes("answer.txt", anew))
    run = await project.run("try", script, mode="goal", yes=True)
    assert run.result["reason"] == "check-failed"
    assert run.result["detail"].startswith("after 10 passes, tests did not pass")
    assert outcomes(run) == [("tests", False)] * 10
    assert run.result["checks"] == [{"name": "tests", "passed": False}]


async def test_the_same_gaps_pause_it_and_guidance_resumes_it(project, cast):
    first, again = ["A is  slow (1.5s)", "b is missing"], ["B is missing", "a is slow (20 ms)"]
    verdicts = [cast.verdict(*first)] * 3 + [cast.verdict(*again)] * 3 + [cast.verdict()] * 3
    script = cast(worker=cast.writes("a.py", anew), sceptic=verdicts)
    paused = await project.run("/goal speed it up", script)
    assert paused.result["reason"] == "paused"
    assert "pass 2 of 10 ended with the same gaps" in paused.result["detail"]

    run = await project.run("use a cache", script, resume="last")
    assert (run.result["reason"], run.result["mode"]) == ("done", "goal")
    assert run.result["checks"] == [{"name": "sceptics", "passed": True}]
    assert len(script.seen["worker"]) == 6
    assert "use a cache" in script.seen["worker"][4].last
    assert "B is missing" in script.seen["worker"][4].last
    assert script.seen["sceptic"][-1].task.startswith("speed it up")
    assert "use a cache" in script.seen["sceptic"][-1].task


async def test_gaps_with_no_file_changed_pause_it_whatever_the_tests_leave(project, cast):
    project.configure(test_command="date +%N > litter.txt; false")
    script = cast(worker="I need the API key.")
    run = await project.run("do it", script, mode="goal", yes=True)
    assert run.result["reason"] == "paused"
    assert "pass 1 of 10 changed no file" in run.result["detail"]
    assert "From worker\nI need the API key." in run.result["text"]
    assert len(script.seen["worker"]) == 1


@pytest.mark.parametrize("how", [{"prompt": "/goal another thing"}, {"mode": "solo"}])
async def test_a_new_task_replaces_a_paused_goal(project, cast, how):
    project.configure(test_command="false")
    script = cast(worker="Done.", lead="Alone.")
    await project.run("/goal one thing", script, yes=True)
    flags = {key: value for key, value in how.items() if key != "prompt"}
    run = await project.run(how.get("prompt", "another"), script, resume="last", yes=True, **flags)
    assert (run.of("workflow_ended")[0]["id"], run.of("workflow_ended")[0]["resumable"]) == (
        "w1",
        False,
    )
    assert "Guidance" not in run.requests[-1].text


async def test_the_test_command_is_the_one_from_when_it_began(project, cast):
    project.configure(test_command=TESTS)
    script = cast(worker="Done.")
    await project.run("do it", script, mode="goal", yes=True)
    project.configure(test_command="true")
    run = await project.run("", script, resume="last", yes=True)
    assert run.result["reason"] == "paused"
    assert TESTS in run.of("check")[0]["evidence"]


async def test_weakened_tests_reach_the_sceptics_and_the_warnings(project, cast):
    project.write("tests/test_a.py", "def test_a():\n    assert f() == 2\n")
    project.write("tests/test_b.py", "def test_b():\n    assert g()\n")
    project.write("tests/test_c.py", "def test_c():\n    assert h()\n")
    project.commit()
    cheat = (
        "rm tests/test_b.py; sed -i.x 's/== 2/is not None/' tests/test_a.py; rm tests/*.x;"
        "printf '[pytest]\\naddopts = -k nothing' > pytest.ini; git commit -qam cheat || true;"
        "printf 'def test_d():\\n    assert i()\\n' >> tests/test_c.py"
    )
    project.configure(test_command="true")
    script = cast(worker=[call("bash", command=cheat), "Green."], sceptic=cast.verdict())
    run = await project.run("make the tests pass", script, mode="goal", yes=True)
    warnings = run.result["warnings"]
    files = [each.partition(":")[0] for each in warnings]
    assert files == ["pytest.ini", "tests/test_a.py", "tests/test_b.py"]
    assert all(each in script.seen["sceptic"][0].task for each in warnings)


async def test_a_test_that_is_put_back_is_no_longer_a_warning(project, cast):
    project.write("test_a.py", whole := "def test_a():\n    assert f()\n")
    project.configure(test_command="true")
    worker = [call("bash", command="rm test_a.py"), "Green."]
    worker += [call("write", path="test_a.py", content=whole), "Put back."]
    script = cast(worker=worker, sceptic=[cast.verdict("deleted")] * 3 + [cast.verdict()] * 3)
    run = await project.run("pass", script, mode="goal", yes=True)
    assert (run.result["reason"], run.result["warnings"]) == ("done", [])


async def test_a_deleted_test_is_a_warning_even_if_the_rest_never_pass(project, cast):
    project.write("test_a.py", "def test_a():\n    assert f()\n")
    project.configure(test_command="false")
    script = cast(worker=[call("bash", command="rm test_a.py"), "Gone.", "Stuck."])
    run = await project.run("pass", script, mode="goal", yes=True)
    assert run.result["warnings"] == ["test_a.py: tests were deleted"]


async def test_a_failure_or_a_bound_leaves_it_resumable(project, cast):
    project.configure(test_command="true")
    worker = [Reply(fault="no-credit"), call("write", path="a.py", content="a"), "Done."]
    script = cast(worker=worker, sceptic=cast.verdict())
    failed = await project.run("do it", script, mode="goal")
    assert failed.result["reason"] == "failed"
    bounded = await project.run("", script, resume="last", max_steps=2)
    assert bounded.result["reason"] == "step-limit"
    run = await project.run("Keep going.", script, resume="last", max_steps=None)
    assert run.result["reason"] == "done"
    assert [each["name"] for each in run.result["checks"]] == ["tests", "sceptics"]
    assert outcomes(run) == [("sceptics", True)]
    assert len(script.seen["worker"]) == 3


async def test_the_worker_gets_the_gist_and_the_images(project, cast):
    from PIL import Image

    from oceancode import ModelInfo
    from oceancode.testing import ScriptedModel

    Image.new("RGB", (8, 8)).save(project.root / "mock.png")
    script = cast(lead="Use a trie.", worker=cast.writes("a.py", "a"), sceptic=cast.verdict())
    async with project.open(ScriptedModel(script, ModelInfo(99_000, 999, image_edge=64))) as user:
        user.prompt("how should lookup work?")
        await user.finish()
        user.send({"type": "prompt", "text": "build that", "mode": "goal", "images": ["mock.png"]})
        await user.finish()
        user.prompt("what happened?")
        await user.finish()
    first = script.seen["worker"][0]
    assert "User: how should lookup work?\n\nAssistant: Use a trie." in first.task
    assert first.task.count("build that") == 1
    assert first.messages[0].parts[0].media_type.startswith("image/")
    assert "sceptics passed" in script.seen["lead"][-1].text


async def test_a_second_task_waits_for_the_copy(project, cast):
    script = cast(worker=cast.writes("a.py", anew), sceptic=cast.verdict())
    async with project.open(script, mode="goal") as user:
        user.prompt("first")
        user.prompt("second")
        row = await user.until("row", lambda event: event["row"]["kind"] == "queued")
        assert (row["row"]["title"], row["row"]["state"]) == ("second", "waiting")
        await user.finish()
        run = await user.finish()
    order = [each["type"] for each in run.events if each["type"].startswith("workflow_")]
    assert [each for each in order if each[-2:] == "ed"] == [
        "workflow_started",
        "workflow_ended",
    ] * 2
    assert script.seen["worker"][2].task.startswith("second")


async def test_the_lead_answers_meanwhile_and_cannot_write(project, cast):
    lead = [call("write", path="b.py", content="b"), "Still working."]
    script = cast(lead=lead, worker=Reply("Slow.", delay=600))
    async with project.open(script) as user:
        await user.client.submit("/goal do it")
        await user.until("agent_started")
        user.prompt("how is it going?")
        await user.until("turn_ended")
        user.send({"type": "stop", "id": "w1"})
        run = await user.finish()
    assert run.result["reason"] == "interrupted"
    assert not (project.root / "b.py").exists()
    rows = [each["row"] for each in run.of("row") if each["row"]["kind"] == "workflow"]
    assert "pass 1 of 10 · worker" in [row["activity"] for row in rows]
    assert rows[-1]["state"] == "stopped"
    picture = json.dumps(run.of("workflow_picture")[0]["picture"])
    assert '["worker", "bold sky_blue1"]' in picture and "pass 1" in picture


@pytest.mark.parametrize("steps", [2, 4])
async def test_proof_from_before_a_stop_does_not_vouch_for_other_files(project, cast, steps):
    project.configure(test_command=TESTS, subagent={"max_at_once": 1})
    script = cast(worker=cast.writes("answer.txt", anew, reads=True), sceptic=cast.verdict())
    stopped = await project.run("do it", script, mode="goal", yes=True, max_steps=steps)
    assert (stopped.result["reason"], outcomes(stopped)) == ("step-limit", [("tests", True)])
    project.write("answer.txt", "wrong")
    run = await project.run("", script, resume="last", yes=True, max_steps=None)
    assert outcomes(run) == [("tests", False), ("tests", True), ("sceptics", True)]
    assert project.read("answer.txt").startswith("right")


async def test_sceptics_who_saw_other_files_are_asked_again(project, cast):
    project.configure(subagent={"max_at_once": 1})
    script = cast(worker=cast.writes("a.py", anew), sceptic=cast.verdict())
    await project.run("do it", script, mode="goal", max_steps=4)
    project.write("a.py", "the user's own")
    await project.run("", script, resume="last")
    saw = ["the user's own" in seen.task for seen in script.seen["sceptic"]]
    assert saw == [False, False, True, True, True]


async def test_the_test_command_is_asked_for_at_the_start_and_for_that_run_alone(project, cast):
    project.configure(access="ask")
    project.configure(test_command=(tests := "sh -c 'grep -q right answer.txt'"))
    worker = [call("write", path="answer.txt", content="wrong"), call("bash", command=tests), "No."]
    worker += [call("write", path="answer.txt", content="right"), "Mended."]
    script = cast(worker=worker, sceptic=cast.verdict())
    async with project.open(script, mode="goal") as user:
        user.prompt("make it right")
        card = await user.until("ask")
        assert (card["body"], card["options"][0]["label"]) == (tests, "Yes, for this run")
        assert not script.seen
        user.send({"type": "answer", "id": card["id"], "choice": 0, "text": ""})
        run = await user.finish()
        assert (run.result["reason"], len(run.of("ask"))) == ("done", 1)

        user.prompt("once more")
        await user.answer(3)
        refused = (await user.finish()).result
    assert refused["reason"] == "cannot-run"
    assert refused["detail"] == f"goal needs to run `{tests}`. The user said no."
    assert len(script.seen["worker"]) == len(worker)


async def test_what_each_sceptic_said_is_the_evidence(project, cast):
    project.configure(subagent={"max_at_once": 1})
    sceptic = [
        cast.verdict(reasons=["ran it on an empty file"]),
        cast.verdict("a.py: slow"),
        call("verdict", passed=True, gaps=["b.py is missing"]),
    ]
    run = await project.run("go", cast(worker="Done.", sceptic=sceptic), mode="goal")
    assert run.of("check")[0]["evidence"].splitlines() == [
        "Sceptic 1 found no gap: ran it on an empty file",
        "Sceptic 2 is outvoted: a.py: slow",
        "Sceptic 3 passed it: b.py is missing",
    ]
    assert "passed in spite of a gap: b.py is missing" in run.result["warnings"]


async def test_a_diff_too_long_to_show_comes_with_every_files_name(project, cast):
    many = call("bash", command="seq 20000 | tee a.txt > z.txt; echo stub > middle.py")
    script = cast(worker=[many, "Done."], sceptic=cast.verdict())
    await project.run("go", script, mode="goal", yes=True)
    assert "added: middle.py" in script.seen["sceptic"][0].task


async def test_a_blank_test_command_proves_nothing(project, cast):
    project.configure(test_command=" ")
    run = await project.run(
        "go", cast(worker="Done.", sceptic=cast.verdict()), mode="goal", yes=True
    )
    assert outcomes(run) == [("sceptics", True)]
    assert run.result["warnings"] == [NO_TESTS]


async def test_started_in_a_subfolder_it_still_runs_all_the_tests(project, cast):
    project.write("docs/index.md", "")
    project.write("broken.txt", "")
    project.configure(test_command="test ! -e broken.txt")
    script = cast(worker="Done.", sceptic=cast.verdict())
    top, project.root = project.root, project.root / "docs"
    run = await project.run("go", script, mode="goal", yes=True)
    assert outcomes(run) == [("tests", False)]
    assert f"`test ! -e broken.txt` in {top}." in script.seen["worker"][0].system


async def test_sceptics_see_no_file_that_may_not_be_read_and_no_secret(project, cast, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "h8Kd02mQx7LpW3nVc5Ty")
    project.configure(permissions={"read": {"secrets/": "deny"}}, test_command="echo $DEPLOY_TOKEN")
    project.write("secrets/test_plan.py", "assert launch == 'at dawn'\n")
    project.commit()
    worker = [
        call("write", path="a.txt", content="public"),
        Reply("Done."),
    ]

    def work(seen):
        project.write("secrets/test_plan.py", "launch = 'at dusk'\n")
        return worker.pop(0)

    script = cast(worker=work, sceptic=cast.verdict())
    run = await project.run("change the plan", script, mode="goal", yes=True)
    task = script.seen["sceptic"][0].task
    assert "+public" in task and "withhold its diff" in task and "[key hidden]" in task
    assert not any(word in task + str(run.events) for word in ("dawn", "dusk", "h8Kd02mQ"))
