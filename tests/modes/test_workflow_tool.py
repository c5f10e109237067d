"""Diagrams that a lead composes."""

import json
import re
from pathlib import Path

import pytest

from oceancode.testing import Reply, call


def workflow(steps, task="the task", **agents):
    named = {name: {"prompt": f"[[{name}]]", **keys} for name, keys in agents.items()}
    return call("workflow", task=task, agents=named, steps=steps)


WRITER = {"write": True}
SLICES = [{"branches": [[{"run": "ann"}], [{"run": "bo"}]], "copy": True}]


async def test_orchestrate_runs_scouts_a_writer_and_a_checker(project, cast):
    questions = [[{"run": "scout", "prompt": f"question {n}"}] for n in (1, 2)]
    steps = [
        {"id": "facts", "branches": questions},
        {"run": "plan"},
        {
            "loop": [{"run": "maker", "from": ["facts"]}],
            "until": [{"check": "judge", "agent": "checker"}],
            "max": 2,
        },
    ]
    other = {"model": "other-family"}
    script = cast(
        lead=[workflow(steps, scout={}, plan={}, maker=WRITER, checker=other), "All done."],
        scout=lambda seen: f"answer {seen.task[-1]}",
        plan="THE PLAN",
        maker=cast.writes("a.py", "a", then="Made it."),
        checker=cast.verdict(),
    )
    run = await project.run("do a wide thing", script, mode="orchestrate")
    assert (run.result["text"], run.result["files"]) == ("All done.", ["a.py"])
    for name in ("plan", "maker"):
        assert "answer 1" in script.seen[name][0].task and "answer 2" in script.seen[name][0].task
    assert "THE PLAN" in script.seen["maker"][0].task
    assert script.seen["lead"][1].last == "Made it.\n\nFiles changed: a.py\n\nChecks: judge passed"
    assert run.result["warnings"] == [
        "no model of another family is set up, so checker runs on scripted/model"
    ]


@pytest.mark.parametrize(
    ("steps", "agents", "words"),
    [
        ([{"run": "an"}], {"ann": {}}, 'steps[0].run: unknown agent "an"; did you mean "ann"?'),
        ([{"loop": [{"run": "ann"}], "until": []}], {"ann": {}}, 'add "max"'),
        ([{"times": 2, "steps": [{"run": "ann"}]}], {"ann": WRITER}, 'add "copy": true'),
        ([{"run": "ann"}], {"ann": {"writes": True}}, "agents.ann.writes"),
        ([], {}, "at least one step"),
        ([{"run": "ann"}], {"ann": {"model": "nowhere/m"}}, "nowhere"),
        ([{"check": "tests"}], {}, "This workflow needs a test_command"),
        ([{"check": "tests", "command": "make"}], {}, "needs permission to run `make`"),
        ([{"run": "ann"}, {"check": "approval"}], {"ann": {}}, "needs an interactive session"),
        ([{"check": "sceptics", "agent": "ann", "quorum": 4}], {"ann": {}}, "count of at least 4"),
    ],
)
async def test_a_diagram_that_cannot_run_is_the_calls_error(project, steps, agents, words):
    project.configure(access="ask")
    run = await project.run("go", [workflow(steps, **agents), "Sorry."])
    (result,) = run.requests[1].results
    assert result.is_error and words in result.text and result.text.endswith("Nothing was run.")
    assert run.result["reason"] == "done"


async def test_under_ask_nothing_writes(project):
    tests = {"check": "tests", "command": "touch made.txt"}
    script = [workflow([{"run": "ann"}], ann=WRITER), workflow([tests]), "No."]
    run = await project.run("go", script, agent="ask", yes=True)
    assert "needs the build agent" in run.requests[1].last
    assert "check-failed" in run.requests[2].last
    assert not (project.root / "made.txt").exists()


async def test_slices_are_merged(project, cast, copies):
    project.write("a.txt", lines := "".join(f"{n}\n" for n in range(20)))
    script = cast(
        lead=[workflow(SLICES, ann=WRITER, bo=WRITER), "Merged."],
        ann=cast.writes("ann.txt", "ann"),
        bo=[call("bash", command="echo bo >> a.txt"), "Done."],
    )
    run = await project.run("go", script, yes=True)
    assert (project.read("ann.txt"), project.read("a.txt")) == ("ann", f"{lines}bo\n")
    assert "Merged 2 of 2 copies: a.txt, ann.txt" in script.seen["lead"][1].last
    assert (run.result["files"], copies()) == (["a.txt", "ann.txt"], [])


async def test_slices_that_conflict_change_nothing(project, cast, copies):
    lead = [workflow(SLICES, ann=WRITER, bo=WRITER), "It failed."]
    script = cast(lead=lead, ann=cast.writes("a.txt", "ann"), bo=cast.writes("a.txt", "bo"))
    run = await project.run("go", script)
    (result,) = script.seen["lead"][1].results
    patches = [Path(each).read_text() for each in re.findall(r"/\S+\.patch", result.text)]
    assert result.is_error and len(patches) == 2 and "+ann" in patches[0] and "+bo" in patches[1]
    assert (run.result["files"], copies()) == ([], [])


async def test_the_same_call_resumes_a_workflow_that_failed(project, cast):
    asked = workflow([{"run": "ann"}, {"run": "bo"}], ann={}, bo={})
    script = cast(lead=[asked, asked, "Done."], ann=["One."], bo=[Reply(fault="bad-key"), "Two."])
    await project.run("go", script)
    failed, resumed = script.seen["lead"][2].results
    assert failed.is_error and "again with the same arguments" in failed.text
    assert resumed.text == "Two."


async def test_a_workflow_lost_with_the_engine_is_offered_to_the_lead_again(project, cast):
    asked = workflow([{"run": "ann"}, {"run": "bo"}], ann={}, bo={})
    script = cast(lead=[asked, asked, "Done."], ann=["One."], bo=[Reply("…", delay=600), "Two."])
    async with project.open(script) as user:
        user.prompt("go")
        await user.until(
            "row", lambda e: (e["row"]["id"], e["row"]["activity"]) == ("a2", "Thinking")
        )
    async with project.open(script, resume="last") as user:
        await user.finish()
    assert "Call `workflow` again" in script.seen["lead"][1].last
    assert "resume it" not in script.seen["lead"][1].last
    assert script.seen["lead"][2].last == "Two."


async def test_the_user_stops_a_workflow_and_the_lead_goes_on(project, cast):
    script = cast(lead=[workflow([{"run": "ann"}], ann={}), "Fine."], ann=Reply("…", delay=600))
    async with project.open(script) as user:
        user.prompt("go")
        await user.until("agent_started")
        user.send({"type": "stop", "id": "w1"})
        run = await user.finish()
    assert "The user stopped the workflow" in script.seen["lead"][1].last
    assert (run.result["reason"], run.of("agent_ended")[0]["state"]) == ("done", "stopped")


async def test_in_model_mode_a_workflows_writers_still_take_turns(project, cast):
    both = [call("agent", task=f"part {n}", type="bo") for n in (1, 2)]
    script = cast(
        lead=[workflow([{"run": "ann"}], ann={"asks": ["bo"]}, bo=WRITER), "Done."],
        ann=[both, "Asked."],
        bo=lambda seen: (
            Reply("Done.") if seen.results else Reply(calls=[call("glob", pattern="*")])
        ),
    )
    await project.run("go", script)
    assert [seen.task for seen in script.seen["bo"]] == ["part 1", "part 1", "part 2", "part 2"]


async def test_the_money_cap_covers_a_workflow(project, cast):
    from oceancode import Usage

    dear = Reply(calls=[call("glob", pattern="*")], usage=Usage(100_000, 10))
    steps = [{"times": 3, "steps": [{"run": "ann"}]}]
    run = await project.run("go", cast(lead=[workflow(steps, ann={})], ann=dear), max_cost=0.35)
    assert run.result["reason"] == "budget-exceeded"
    assert run.of("workflow_ended")[0]["reason"] == "budget-exceeded"


async def test_the_shape_that_orchestrate_suggests_runs_as_it_is_shown(project):
    def script(seen):
        if shape := re.search(r"The suggested shape of the work: (.*)", seen.system):
            return seen.last if seen.results else call("workflow", task="t", **json.loads(shape[1]))
        return "No fault." if "Try to fault" in seen.system else "Said."

    run = await project.run("do a wide thing", script, mode="orchestrate")
    assert (run.result["text"].count("No fault."), len(run.of("agent_started"))) == (2, 7)
