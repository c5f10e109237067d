"""The modes in which a lead takes the prompt, and what any mode needs."""

import shutil

import pytest

from oceancode.diagram.catalog import ModeCatalog
from oceancode.plugin.registry import Registry
from oceancode.settings.project import Project
from oceancode.testing import call


@pytest.mark.parametrize(
    ("mode", "offered"),
    [
        ("model", {"write", "agent", "workflow"}),
        ("solo", {"write"}),
        ("delegate", {"write", "agent"}),
        ("pair", {"agent"}),
        ("orchestrate", {"write", "agent", "workflow"}),
    ],
)
async def test_what_the_lead_is_offered(project, mode, offered):
    project.configure(subagent={"max_at_once": 5})
    run = await project.run("a quick question", ["An answer."], mode=mode)
    assert {"write", "agent", "workflow", "verdict"} & {*run.requests[0].tools} == offered
    assert (run.result["text"], run.result["warnings"]) == ("An answer.", [])
    assert run.result["badge"] == (None if mode == "model" else mode)
    assert ("The suggested shape" in run.requests[0].system) == (mode == "orchestrate")


async def test_delegate_helpers_only_read(project, cast):
    lead = [call("agent", task="who calls f?"), call("write", path="a.py", content="a"), "Done."]
    script = cast(lead=lead, helper=[call("write", path="b.py", content="b"), "b.py:3 does"])
    run = await project.run("change f", script, mode="delegate", yes=True)
    assert "b.py:3 does" in script.seen["lead"][1].last
    assert run.result["files"] == ["a.py"]


async def test_pair_gets_the_diff_and_the_test_output_from_one_lasting_builder(project, cast):
    project.configure(test_command="echo the tests saw $(cat a.py)")
    lead = [call("agent", task="write one"), call("agent", task="make it two"), "Accepted."]
    script = cast(lead=lead, builder=cast.writes("a.py", lambda seen: seen.last.split()[-1]))
    run = await project.run("change a", script, mode="pair", yes=True)
    first, second = (seen.last for seen in script.seen["lead"][1:])
    assert "+one" in first and "the tests saw one" in first
    assert "-one" in second and "the tests saw two" in second
    assert "write one" in script.seen["builder"][-1].text
    assert (run.result["text"], run.result["files"]) == ("Accepted.", ["a.py"])


HEADLESS = {"interactive": False}


@pytest.mark.parametrize(
    ("mode", "settings", "flags", "answer"),
    [
        ("pair", {}, {"agent": "ask"}, ["pair needs the build agent"]),
        ("goal", {}, {"agent": "plan"}, ["goal needs the build agent"]),
        ("pipeline", {}, HEADLESS, ["pipeline needs an interactive session"]),
        ("goal", {"workflows": {"enabled": False}}, {}, ["goal needs workflows.enabled"]),
        (
            "race",
            {},
            HEADLESS,
            [
                "race needs an interactive session",
                "race needs a git project",
                "race needs a test_command",
            ],
        ),
        (
            "goal",
            {"test_command": "make test"},
            HEADLESS,
            [
                "goal needs permission to run `make test`; "
                "pass --yes, or allow it under permissions.bash"
            ],
        ),
        (
            "goal",
            {"test_command": "make test", "permissions": {"bash": {"make *": "deny"}}},
            {"yes": True},
            [
                "goal needs to run `make test`, which a rule denies; "
                "change it under permissions.bash"
            ],
        ),
        (
            "goal",
            {"subagent": {"max_at_once": 0}},
            {},
            ["goal needs sub-agents, but subagent.max_at_once is 0"],
        ),
    ],
)
async def test_every_unmet_need_is_the_answer(project, mode, settings, flags, answer):
    project.configure(access="ask")
    shutil.rmtree(project.root / ".git")
    project.configure(**settings)
    run = await project.run("go", [], mode=mode, **{"interactive": True, **flags})
    assert (run.result["reason"], run.result["detail"].splitlines()) == ("cannot-run", answer)
    assert not run.requests


async def test_goal_needs_no_git(project, cast):
    shutil.rmtree(project.root / ".git")
    script = cast(worker=cast.writes("a.py", "a"), sceptic=cast.verdict())
    run = await project.run("go", script, mode="goal")
    assert run.result["reason"] == "done"
    assert "+++ b/a.py" in script.seen["sceptic"][0].task


@pytest.mark.parametrize(
    "mode", ["model", "solo", "delegate", "pair", "pipeline", "orchestrate", "goal", "race"]
)
async def test_a_copy_of_a_built_in_behaves_as_the_original(project, cast, mode):
    registry = Registry()
    registry.load_installed()
    ModeCatalog(registry, Project(project.root, project.root)).editable_copy(mode)
    project.configure(test_command="true")

    async def observe(id):
        script = cast(
            lead=lambda seen: "Done." if seen.results or seen.task == "look" else look,
            **dict.fromkeys(["helper", "builder", "spec", "build", "worker", "attempt"], "Did it."),
            **dict.fromkeys(["review", "sceptic"], cast.verdict()),
            judge=cast.verdict(ranking=[1, 2, 3]),
        )
        async with project.open(script, mode=id, yes=True) as user:
            user.prompt("go")
            if mode in ("pipeline", "race"):
                await user.answer(0)
            run = await user.finish()
        asked = sorted(
            (who, seen.system.partition("Working folder")[0], seen.tools, seen.text)
            for who, requests in script.seen.items()
            for seen in requests
        )
        return asked, run.result["reason"], run.result["text"], run.result["steps"]

    look = call("agent", task="look")
    original = await observe(mode)
    assert original[1] == "done"
    assert await observe(f"{mode}-copy") == original


async def test_a_run_says_that_a_lead_flows_checks_are_only_shown(project):
    project.write(".oceancode/modes/mine.jsonc", '{"flow": "lead", "steps": [{"check": "tests"}]}')
    run = await project.run("go", ["Done."], mode="mine")
    (warning,) = run.result["warnings"]
    assert "only shown to the lead" in warning and "(tests)" in warning
