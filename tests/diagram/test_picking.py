"""Auto: who is asked, what they are told, and what happens when they misbehave."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from oceancode import ModelInfo, Pick, PickerSpec, Usage, hookimpl
from oceancode.testing import FastClock, Reply, ScriptedModel, call

BY_THE_RULES = "auto → solo · rules: short task"


@pytest.fixture
def mine(project):
    """Options for a session whose first picker answers with `decide(ctx)`. `asked` fills up."""

    def options(decide, target=None, **spec):
        class Picker:
            async def pick(self, ctx):
                options.asked.append(ctx)
                answer = decide(ctx)
                return await answer if asyncio.iscoroutine(answer) else answer

        pickers = hookimpl(lambda: [PickerSpec("mine", target or Picker, **spec)])
        plugins = {"picker-mine": SimpleNamespace(oceancode_pickers=pickers)}
        return {"mode": "auto", "plugins": plugins, "clock": FastClock()}

    options.asked = []
    project.configure(auto={"pickers": ["mine", "rules"]})
    return options


def save_mode(project, id, **content):
    project.write(f".oceancode/modes/{id}.jsonc", json.dumps({"flow": "lead", **content}))


async def test_the_pick_runs_with_its_own_tools_and_prompt(project, mine):
    lead = {"role": "lead", "prompt": "Speak like a clerk."}
    save_mode(project, "clerk", pick_for="filing", agents={"lead": lead})
    run = await project.run("file it", ["Filed."], **mine(lambda _: Pick("clerk", "by me")))
    assert (run.result["mode"], run.result["badge"]) == ("clerk", "auto → clerk · by me")
    assert "Speak like a clerk." in run.requests[0].system
    assert "write" not in run.requests[0].tools
    assert (mine.asked[0].prompt, mine.asked[0].modes["clerk"]) == ("file it", "filing")


async def test_only_modes_that_can_run_here_are_offered(project, mine):
    save_mode(project, "keyless", agents={"lead": {"role": "lead", "model": "anthropic/x"}})
    save_mode(project, "broken", flow="swarm")
    save_mode(project, "other-auto", flow="auto")
    await project.run("go", ["Done."], **mine(lambda _: None))
    await project.run("go", ["Done."], agent="ask", **mine(lambda _: None))
    project.configure(workflows={"enabled": False})
    await project.run("go", ["Done."], **mine(lambda _: None))
    assert [" ".join(ctx.modes) for ctx in mine.asked] == [
        "model solo delegate pair orchestrate goal",
        "model solo delegate orchestrate",
        "model solo delegate pair orchestrate",
    ]


async def test_once_per_prompt_and_not_for_a_continued_turn_or_a_resume(project, mine):
    script = [
        call("todo", rows=[{"id": "1", "text": "work", "status": "open"}]),
        "Later.",
        call("todo", rows=[{"id": "1", "status": "done"}]),
        "Done.",
        "Answered.",
        "Resumed.",
    ]
    async with project.open(script, **mine(lambda ctx: Pick(ctx.prompt))) as user:
        results = []
        for command in ("solo", "delegate", None):
            user.prompt(command) if command else user.send({"type": "resume"})
            results.append((await user.finish()).result)
    assert [ctx.prompt for ctx in mine.asked] == ["solo", "delegate"]
    assert [each["mode"] for each in results] == ["solo", "delegate", "delegate"]
    assert results[0]["badge"] == "auto → solo · mine"


async def test_choosing_a_mode_overrides_auto(project, mine):
    async with project.open(["Done."], **mine(lambda _: Pick("pair"))) as user:
        user.send({"type": "choose", "choices": {"mode": "solo"}})
        user.prompt("go")
        assert (await user.finish()).result["badge"] == "solo"
    assert not mine.asked


def _exit(_):
    raise SystemExit(1)


def _cancel(_):
    raise asyncio.CancelledError


@pytest.mark.parametrize(
    ("decide", "words"),
    [
        (lambda _: 1 / 0, "ZeroDivisionError: division by zero"),
        (_exit, "SystemExit: 1"),
        (_cancel, "it was cancelled"),
        (lambda _: "solo", "it returned a str, not a Pick"),
        (lambda _: Pick("race"), '"race" is not a mode that can run here'),
        (lambda ctx: ctx.modes.update(race="") or Pick("race"), '"race" is not a mode'),
        (lambda _: Pick(["solo"]), "TypeError"),
        (lambda _: Pick("pair", confidence="sure"), "ValueError"),
        (lambda ctx: ctx.charge("m", Usage(cost=-5)), "-5 is not a cost"),
    ],
)
async def test_a_faulty_picker_is_named_and_passed_over(decide, words, project, mine):
    result = (await project.run("fix it", ["Done."], **mine(decide))).result
    assert (result["reason"], result["badge"]) == ("done", BY_THE_RULES)
    [warning] = result["warnings"]
    assert warning.startswith("the picker mine was passed over: ")
    assert words in warning


async def test_one_that_fails_to_import_is_passed_over(project, mine):
    result = (await project.run("fix it", ["Done."], **mine(None, target="gone:Picker"))).result
    assert result["badge"] == BY_THE_RULES
    assert "ModuleNotFoundError" in result["warnings"][0]


async def test_a_label_is_one_short_line_of_text(project, mine):
    label = "\x1b[2J" + "x" * 99 + "\nmore"
    result = (await project.run("go", ["Done."], **mine(lambda _: Pick("solo", label)))).result
    assert result["badge"] == f"auto → solo · {'x' * 39}…"


@pytest.mark.parametrize("ending", ["time-out", "interrupt"])
async def test_a_slow_picker_is_cancelled(ending, project, mine):
    began, cancelled = asyncio.Event(), asyncio.Event()

    async def dawdle(_):
        began.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    options = mine(dawdle, timeout=30)
    async with project.open(["Done."], **options) as user:
        user.prompt("fix it")
        await began.wait()
        await options["clock"].advance(29)
        assert not cancelled.is_set()
        if ending == "interrupt":
            user.send({"type": "interrupt"})
        else:
            await options["clock"].advance(2)
        result = (await user.finish()).result
    assert cancelled.is_set()
    expected = ("interrupted", None) if ending == "interrupt" else ("done", BY_THE_RULES)
    assert (result["reason"], result["badge"]) == expected


async def test_what_a_picker_spends_counts_against_the_cap(project, mine):
    options = mine(lambda ctx: ctx.charge("big/picker", Usage(10, 2, cost=ctx.budget)))
    run = await project.run("fix it", [], max_cost=0.5, **options)
    assert (run.result["reason"], run.result["spend"]) == ("budget-exceeded", {"picker": 0.5})
    assert run.of("spend")[0]["model"] == "big/picker"


async def test_no_picker_is_asked_for_a_run_that_cannot_start(project, mine):
    unpriced = ScriptedModel([], ModelInfo())
    run = await project.run("go", unpriced, max_cost=1, **mine(lambda _: None))
    assert (run.result["reason"], mine.asked) == ("cannot-run", [])


async def test_with_no_pick_the_default_mode_runs_and_a_misspelt_picker_is_named(project):
    project.configure(auto={"pickers": ["rulez"]})
    result = (await project.run("go", ["Done."], mode="auto")).result
    assert result["badge"] == "auto → model · no pick"
    assert 'auto.pickers: unknown picker "rulez"; did you mean "rules"?' in result["warnings"][0]


def goal_script(seen):
    if "verdict" in seen.tools:
        return "Judged." if seen.results else call("verdict", passed=True)
    return "Built." if seen.results else Reply(calls=[call("write", path="made.txt", content="x")])


async def test_auto_to_goal_runs_the_whole_script(project):
    project.configure(test_command="test -f made.txt")
    run = await project.run("work until the tests pass", goal_script, mode="auto", yes=True)
    assert (run.result["reason"], run.result["files"]) == ("done", ["made.txt"])
    assert (run.result["mode"], run.result["badge"]) == ("goal", "auto → goal · rules: finish line")
    assert run.result["checks"] == [{"name": n, "passed": True} for n in ("tests", "sceptics")]


async def test_goal_is_not_picked_if_its_tests_would_not_be_allowed(project):
    project.configure(access="ask")
    project.configure(test_command="make test")
    run = await project.run("work until the tests pass", ["Done."], mode="auto")
    assert run.result["badge"] == BY_THE_RULES


async def test_a_prompt_typed_during_a_picked_script_gets_a_pick_of_its_own(project):
    def script(seen):
        return "Renamed." if seen.last == "rename it" else goal_script(seen)

    async with project.open(script, mode="auto", yes=True) as user:
        user.prompt("work until it is made")
        await user.until("routed")
        user.prompt("rename it")
        first, second = [(await user.finish()).result for _ in range(2)]
    assert (first["mode"], second["badge"], second["text"]) == ("goal", BY_THE_RULES, "Renamed.")


async def test_guidance_resumes_a_picked_goal_that_paused(project):
    def script(seen):
        if "verdict" in seen.tools:
            return call("verdict", passed=True)
        return call("write", path="made.txt", content="x") if "hint" in seen.last else "I cannot."

    project.configure(test_command="test -f made.txt")
    async with project.open(script, mode="auto", yes=True) as user:
        user.prompt("work until it is made")
        paused = (await user.finish()).result
        user.prompt("hint: write it")
        resumed = (await user.finish()).result
    assert (paused["reason"], resumed["reason"]) == ("paused", "done")
    assert resumed["badge"] == paused["badge"] == "auto → goal · rules: finish line"


async def test_a_resumed_lead_keeps_the_pick_and_its_badge(project):
    script = [call("glob", pattern="*"), call("glob", pattern="?"), "Done."]
    model = ScriptedModel(script)
    await project.run("fix it", model, mode="auto", max_steps=1)
    await project.run("", model, resume="last", max_steps=1)
    run = await project.run("", model, resume="last")
    assert (run.result["reason"], run.result["badge"]) == ("done", BY_THE_RULES)
