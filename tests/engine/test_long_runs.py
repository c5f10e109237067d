"""The plan, the work-off, the step cap, the guards and the bounds."""

import itertools
import json

import pytest

from oceancode import ModelInfo, Price, ToolCall, Usage
from oceancode.testing import FastClock, Reply, ScriptedModel, call


def rows(*specs):
    return call("todo", rows=[{"id": i, "text": f"task {i}", "status": s} for i, s in specs])


def endless(_seen, numbers=itertools.count()):  # noqa: B008
    return call("glob", pattern=f"nothing-{next(numbers)}")


async def test_an_afternoon_of_91_rows_finishes_across_step_caps_and_cuts(project):
    project.configure(tideline={"tokens": 20_000}, bounds={"step_cap": 100})
    project.write("big.txt", "".join(f"line {n} of a longish file\n" for n in range(2000)))

    def work():
        yield rows(*((str(n), "open") for n in range(91)))
        for n in range(91):
            yield rows((str(n), "active"))
            for part in range(3):
                yield call("read", path="big.txt", offset=n * 3 + part + 1, limit=40)
            yield call("write", path=f"out/{n}.txt", content=str(n))
            yield rows((str(n), "done"))
            if n % 30 == 29:
                yield "Pausing here."
        yield "All 91 are done."

    lines = work()
    run = await project.run("do them all", lambda seen: next(lines) if seen.tools else "summary")
    assert (run.result["reason"], run.result["plan"]) == ("done", {"done": 91, "open": 0})
    assert run.result["steps"] > 523
    assert len(run.result["files"]) == 91
    assert len(run.of("cut")) > 3
    assert sum("step cap" in turn["line"] for turn in run.of("turn_ended")) >= 3
    assert len(run.of("run_started")) == 1


async def test_open_rows_are_named_and_worked_off(project):
    script = [
        rows(("a", "open"), ("b", "open")),
        "Enough.",
        rows(("a", "done"), ("b", "blocked")),
        "End.",
    ]
    run = await project.run("go", script)
    assert "- a [open] task a" in run.requests[2].last
    assert (run.result["reason"], run.result["text"]) == ("done", "End.")


async def test_two_continued_turns_with_no_row_moved_stop_the_run(project):
    run = await project.run("go", [rows(("a", "open")), "later", "later", "later"])
    assert (run.result["reason"], run.result["steps"]) == ("no-progress", 4)


async def test_flipping_a_row_or_adding_rows_is_not_progress(project):
    flips = itertools.cycle(["active", "open"])
    fresh = itertools.count()

    def script(seen):
        settled = bool(seen.messages[-1].results)
        return "soon" if settled else rows(("a", next(flips)), (f"n{next(fresh)}", "open"))

    assert (await project.run("go", script)).result["reason"] == "no-progress"


async def test_a_capped_turn_that_changes_files_is_not_idle(project):
    project.configure(bounds={"step_cap": 2})
    edits = [call("bash", command=f"echo {n} > f.txt") for n in range(12)]
    run = await project.run(
        "go", [rows(("a", "open")), *edits, rows(("a", "done")), "ok"], yes=True
    )
    assert run.result["reason"] == "done"


async def test_capped_turns_that_change_nothing_are_idle(project):
    project.configure(bounds={"step_cap": 2})
    run = await project.run(
        "go", lambda seen: endless(seen) if seen.results else rows(("a", "open"))
    )
    assert run.result["reason"] == "no-progress"


async def test_left_over_rows_are_shown_and_worked_off_only_once_touched(project):
    await project.run("go", [rows(("a", "open"))], max_steps=1)
    aside = await project.run("what time is it?", ["Noon."], resume="last", max_steps=None)
    assert "- a [open] task a" in aside.requests[0].last
    assert (aside.result["reason"], aside.result["plan"]["open"]) == ("done", 1)
    script = [rows(("a", "active")), "hm", rows(("a", "done")), "ok"]
    assert (await project.run("go on", script, resume="last")).result["plan"]["open"] == 0


async def test_the_third_identical_result_warns_and_the_fourth_stops(project):
    run = await project.run("go", lambda seen: call("bash", command="echo same"))
    warned = ["third identical" in event["text"] for event in run.of("tool_result")]
    assert (run.result["reason"], warned) == ("doom-loop", [False, False, True, False])


async def test_a_changing_result_is_no_doom_loop(project):
    again = call("bash", command="echo x >> n; wc -l < n")
    assert (await project.run("go", [again] * 6 + ["ok"], yes=True)).result["reason"] == "done"


async def test_a_slow_poll_is_no_doom_loop(project):
    from oceancode import ToolSpec, hookimpl

    class Poll:
        async def run(self, ctx, arguments):
            await ctx.clock.sleep(30)
            return "pending"

        @hookimpl
        def oceancode_tools(self):
            return [ToolSpec("poll", Poll)]

    options = {"clock": FastClock(skip=30), "plugins": {"poll": Poll()}}
    assert (await project.run("go", [call("poll")] * 6 + ["ok"], **options)).result[
        "reason"
    ] == "done"


async def test_a_refusal_ends_the_run_with_rows_open(project):
    run = await project.run("go", [rows(("a", "open")), Reply("No.", stop="refusal")])
    assert (run.result["reason"], len(run.requests)) == ("refused", 2)


async def test_the_step_limit_is_a_clean_stop_and_the_session_resumes(project):
    run = await project.run("go", endless, max_steps=3)
    assert (run.result["reason"], run.result["steps"], len(run.requests)) == ("step-limit", 3, 3)
    again = await project.run("", ["Finished."], resume=run.result["session"])
    assert (again.result["reason"], len(again.requests[0].results)) == ("done", 3)


@pytest.mark.parametrize(
    "line", [Reply("late", delay=600), call("bash", command="sleep 600", timeout=900)]
)
async def test_the_time_bound_cuts_what_is_in_flight(project, line):
    clock = FastClock()
    async with project.open([line], yes=True, clock=clock, max_time="90s") as user:
        user.prompt("go")
        await user.until("routed" if isinstance(line, Reply) else "tool_started")
        await clock.advance(90)
        result = (await user.finish()).result
    assert (result["reason"], result["seconds"]) == ("time-exceeded", 90)


@pytest.mark.parametrize("price", [Price(1, 5), Price(4, 20), Price(15, 75)])
@pytest.mark.parametrize("output", [50, 3000, 32_000])
async def test_a_cap_holds_when_every_agent_spawns_three_more(project, price, output):
    numbers = itertools.count(1)
    project.write("lines.txt", "\n" * 3000)

    def next_call(seen):
        if "agent" in seen.tools:
            return call("agent", task=f"part-{next(numbers)}")
        return call("read", path="lines.txt", offset=next(numbers), limit=1)

    def script(seen):
        calls = [next_call(seen) for _ in range(3)]
        return Reply(calls=calls, usage=Usage(2500 + len(seen.text) // 4, output), delay=0.001)

    model = ScriptedModel(script, ModelInfo(200_000, 32_000, price), keep=False)
    run = await project.run("go", model, max_cost=1)
    assert run.result["reason"] == "budget-exceeded"
    assert 0.8 <= run.result["cost"] <= 1
    assert sum(run.result["spend"].values()) == pytest.approx(run.result["cost"])


async def test_a_cap_on_a_model_with_no_price_is_refused_before_any_request(project):
    run = await project.run("go", ScriptedModel([], ModelInfo()), max_cost=1)
    assert run.result["reason"] == "cannot-run"
    assert '"price"' in run.result["detail"]


async def test_a_partial_answer_is_paid_for_but_neither_run_nor_stored(project):
    broken = Reply("partial words", [call("write", path="a", content="a")], fault="mid-overload")
    run = await project.run("go", [broken, "whole"], clock=FastClock(skip=60))
    assert run.of("retrying")[0]["line"].endswith("— retrying")
    assert not (project.root / "a").exists()
    assert "partial" not in json.dumps(run.of("response"))
    assert (run.result["text"], set(run.result["spend"])) == ("whole", {"lead", "retries"})


async def test_an_outage_is_waited_out_but_not_for_ever(project):
    run = await project.run("go", lambda seen: Reply(fault="overload"), clock=FastClock(skip=60))
    assert run.result["reason"] == "failed"
    assert 3500 < run.result["seconds"] <= 3600


async def test_spacing_and_the_order_of_keys_hide_no_doom_loop(project):
    project.write("a", "text")
    forms = ['{"path": "a", "limit": 1}', '{"limit":1,"path":"a"}'] * 2
    run = await project.run("go", [ToolCall("", "read", form) for form in forms])
    assert run.result["reason"] == "doom-loop"
