"""A session keeps its bounds, and no request goes unbooked."""

import json
import re

import pytest

from oceancode import Usage
from oceancode.paths import project_data_dir
from oceancode.testing import FastClock, Reply, ScriptedModel, call
from oceancode.testing.server import ScriptedServer


def spender(seen):
    """Two cents a step, for ever."""
    step = call("bash", command=f"echo {len(seen.messages)}")
    return Reply(calls=[step], usage=Usage(1, 4000))


async def interrupted(project, steps=5, **options):
    async with project.open(spender, **options) as user:
        user.prompt("go")
        for _ in range(steps):
            await user.until("tool_result")
        user.send({"type": "interrupt"})
        return (await user.finish()).result


def session_cost(project):
    return json.loads(project.cli("sessions", "list", "--json").stdout)[0]["cost"]


@pytest.mark.parametrize("flags", [{}, {"max_cost": 0.4}])
@pytest.mark.parametrize("words", ["", "Continue.", "now finish it"])
async def test_an_interrupted_run_has_what_is_left_of_its_cap(project, flags, words):
    await interrupted(project, max_cost=0.4)
    run = await project.run(words, spender, resume="last", **flags)
    assert run.result["reason"] == "budget-exceeded"
    assert 0.35 < session_cost(project) <= 0.4


async def test_no_words_after_an_interrupt_renew_the_cap(project):
    async with project.open(spender, max_cost=0.4) as user:
        user.prompt("go")
        for _ in range(5):
            await user.until("tool_result")
        user.send({"type": "interrupt"})
        await user.finish()
        user.prompt("ok, go ahead")
        assert "cut short" in (await user.finish()).result["detail"]
    assert session_cost(project) <= 0.4


async def test_a_first_cap_for_a_new_task_is_whole(project):
    await interrupted(project)
    run = await project.run("another task", ["Done."], resume="last", max_cost=0.05)
    assert run.result["reason"] == "done"


async def test_a_start_that_fails_does_not_renew_the_cap(project):
    await interrupted(project, max_cost=0.4)
    assert (await project.run("x", spender, resume="last", mode="race")).result["steps"] == 0
    await project.run("y", spender, resume="last", mode="model")
    assert session_cost(project) <= 0.4


async def test_after_the_cap_comes_a_new_run_under_it_until_a_flag_lifts_it(project):
    for resume, flags in ((None, {"max_cost": 0.2}), ("last", {})):
        run = await project.run("" if resume else "go", spender, resume=resume, **flags)
        assert (run.result["reason"], 0.15 < run.result["cost"] <= 0.2) == ("budget-exceeded", True)
    for flags in ({"max_cost": None, "max_steps": 20}, {}):
        run = await project.run("", spender, resume="last", **flags)
        assert (run.result["reason"], run.result["steps"]) == ("step-limit", 20)


@pytest.mark.parametrize("later", ["{}", '{"bounds": {"max_cost": 9}}'])
async def test_a_settings_file_does_not_raise_a_sessions_cap_unless_saved(project, later):
    settings = project.write("oceancode.json", '{"bounds": {"max_cost": 0.2}}')
    await interrupted(project)
    settings.write_text(later)
    async with project.open(spender, resume="last") as user:
        assert (await user.until("status"))["bounds"]["max_cost"] == 0.2
        await user.client.query("save_setting", key="bounds.max_cost", value=5, in_project=True)
        assert (await user.client.query("settings"))["bounds"]["max_cost"] == 5


async def test_the_time_for_which_a_run_lay_stopped_does_not_count(project):
    clock = FastClock()
    async with project.open([Reply(delay=60)], clock=clock, max_time="1h") as user:
        user.prompt("go")
        await user.until("reserved")
        await clock.advance(600)
    await clock.advance(86400)
    run = await project.run("", ["Done."], resume="last", clock=clock)
    assert (run.result["reason"], round(run.result["seconds"] / 60)) == ("done", 10)


@pytest.mark.parametrize(
    ("fault", "is_paid"), [("drop", True), ("stall", True), ("overload", False)]
)
async def test_a_stream_that_drops_before_its_first_word_is_booked(project, fault, is_paid):
    run = await project.run("go", [Reply(fault=fault), "Hi."], max_cost=1, clock=FastClock(skip=9))
    reserved = run.of("reserved")[0]["cost"]
    assert reserved > 0.04 and run.result["spend"].get("retries", 0) == round(reserved, 8) * is_paid


@pytest.mark.parametrize("cap", [1, None])
async def test_a_request_in_flight_at_a_kill_is_booked(project, cap):
    def killed_now(seen):
        killed_now.log = log().read_bytes()
        return "Never heard."

    def log():
        return next(project_data_dir(project.root).glob("sessions/*/log.jsonl"))

    first = await project.run("go", killed_now, max_cost=cap)
    log().write_bytes(killed_now.log)
    reserved = first.of("reserved")[0]["cost"]
    assert session_cost(project) == pytest.approx(reserved) != 0
    run = await project.run("", ScriptedModel(["Hi."]), resume="last")
    assert run.result["cost"] == pytest.approx(reserved + run.of("spend")[-1]["cost"])


def test_the_printed_way_to_go_on_keeps_the_cap_and_none_lifts_it(project):
    with ScriptedServer(spender) as server:
        env, model = server.env("anthropic"), server.model("anthropic")
        first = project.cli("-p", "go", "--model", model, "--max-cost", "0.5", env=env)
        go_on = re.search("go on with: oceancode (.*)", first.stderr)[1].split()
        again = json.loads(project.cli(*go_on, "--output", "json", env=env).stdout)
        lifted = project.cli(*go_on, "--max-cost", "None", "--max-steps", "30", env=env)
    assert (again["reason"], again["cost"] <= 0.5) == ("budget-exceeded", True)
    assert "step-limit" in lifted.stderr
