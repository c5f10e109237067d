"""A spent quota pauses every agent of a run, and the run goes on by itself."""

import itertools
from datetime import datetime

import pytest

from oceancode import ModelInfo, Price, Source
from oceancode.testing import FastClock, Reply, call
from oceancode.testing.model import ScriptedModel

HOUR = 3600
HELPERS = [call("agent", task=f"help {number}", type="explore") for number in range(3)]


def spent(seconds=2 * HOUR):
    return Reply(fault="rate-limit", retry_after=seconds)


def most_in_flight(events):
    """Return the most requests on their way at once, until one is answered."""
    changes = {"reserved": 1, "released": -1}
    before = itertools.takewhile(lambda event: event["type"] != "spend", events)
    return max(itertools.accumulate(changes.get(event["type"], 0) for event in before))


class Laptop(FastClock):
    """While it is suspended, the time of day moves on and timers do not."""

    suspended = 0

    def now(self):
        return super().now() + self.suspended


async def test_the_tree_pauses_once_and_one_request_goes_first_at_each_reset(project):
    clock = Laptop()
    reset, asked = clock.now() + 3 * HOUR, []

    def script(seen):
        if not seen.task.startswith("help"):
            return "Done." if seen.results else HELPERS
        asked.append(clock.now())
        # The delay lets all three be on their way before the first is refused.
        fault = "rate-limit" if clock.now() < reset else None
        return Reply("Found.", fault=fault, retry_after=2 * HOUR, delay=0.05)

    async with project.open(script, clock=clock) as user:
        user.prompt("Go")
        paused = await user.until("paused")
        waiting = set()
        while len(waiting) < 3:
            row = await user.until("row", lambda e: e["row"]["activity"] == paused["line"])
            waiting.add(row["row"]["id"])
        clock.suspended += 2 * HOUR - 30
        await clock.advance(30)
        await user.until("unpaused")
        resumed = len(user.events)
        await user.until("paused")
        await clock.advance(2 * HOUR, settle=0)
        run = await user.finish()
    at = datetime.fromtimestamp(paused["until"]).astimezone()
    assert paused["line"].startswith(f"the quota of scripted/model is spent — paused until {at:%R}")
    assert (run.result["reason"], len(run.of("paused")), len(run.of("unpaused"))) == ("done", 2, 2)
    assert asked.count(paused["until"]) == 1
    assert most_in_flight(run.events[resumed:]) == 1
    assert [event["state"] for event in run.of("agent_ended")] == ["completed"] * 3
    assert "retries" not in run.result["spend"]


async def test_a_request_that_waited_for_money_is_held_back_too(project):
    clock, asked = FastClock(skip=100), []

    def script(seen):
        if not seen.task.startswith("help"):
            return "Done." if seen.results else HELPERS
        asked.append(clock.now())
        return "Found." if asked[1:] else Reply(fault="rate-limit", retry_after=600, delay=0.05)

    # The cap has room for the worst case of one request only.
    model = ScriptedModel(script, ModelInfo(200_000, 8000, Price(0, 100)))
    run = await project.run("Go", model, clock=clock, max_cost=1)
    [paused] = run.of("paused")
    assert run.result["reason"] == "done"
    assert [time >= paused["until"] for time in asked] == [False, True, True, True]


async def test_an_interrupt_ends_the_pause_and_the_next_run_tries_at_once(project):
    clock = FastClock()
    async with project.open([spent(), "Done.", "Again."], clock=clock) as user:
        user.prompt("Go")
        await user.until("paused")
        user.send({"type": "interrupt"})
        assert (await user.until("result"))["reason"] == "interrupted"
        user.prompt("Go")
        assert (await user.until("result"))["text"] == "Done."
        await clock.advance(3 * HOUR, settle=0)
        user.prompt("More")
        assert not (await user.finish()).of("unpaused")


@pytest.mark.parametrize(
    ("settings", "seconds", "reason", "words"),
    [
        ({"bounds": {"max_time": "1h"}}, 2 * HOUR, "time-exceeded", "past the time bound of 1h"),
        ({}, 27 * HOUR, "failed", "Jan 2027, which is over 26 hours away; resume the session"),
        ({"retry": {"give_up_seconds": 600}}, 900, "failed", "retry.give_up_seconds"),
    ],
)
async def test_a_reset_out_of_reach_stops_the_whole_run(project, settings, seconds, reason, words):
    project.configure(**settings)
    run = await project.run("Go", [HELPERS[0], spent(seconds)], clock=FastClock())
    assert (run.result["reason"], run.result["seconds"], run.of("paused")) == (reason, 0, [])
    assert "scripted/model: scripted rate-limit" in run.result["detail"]
    assert words in run.result["detail"]


@pytest.mark.parametrize(("seconds", "pauses"), [(180, 10), (10 * HOUR, 2)])
async def test_a_quota_that_never_comes_back_is_given_up(project, seconds, pauses):
    run = await project.run("Go", lambda _: spent(seconds), clock=FastClock(skip=100))
    assert run.result["reason"] == "failed"
    assert (len(run.of("paused")), len(run.requests)) == (pauses, pauses + 1)
    assert run.result["seconds"] > 5 * HOUR
    assert "still takes no requests after" in run.result["detail"]


async def test_pauses_use_up_no_patience_and_an_answer_starts_their_count_anew(project):
    steps = [[spent(600), call("read", path=f"{number}.txt")] for number in range(11)]
    script = [*itertools.chain(*steps), spent(), Reply(fault="overload"), "Done."]
    run = await project.run("Go", script, clock=FastClock(skip=100))
    assert (run.result["reason"], len(run.of("paused"))) == ("done", 12)


async def test_a_wait_that_is_garbage_is_retried_like_any_rate_limit(project):
    waits = [float("nan"), float("inf"), -1e9, 1e18, "soon"]
    run = await project.run("Go", [*map(spent, waits), "Done."], clock=FastClock(skip=100))
    assert (run.result["reason"], run.of("paused")) == ("done", [])
    assert run.result["seconds"] < 20


async def test_a_summary_outlasts_the_pause_and_the_rate_limit_after_it(project):
    project.configure(tideline={"tokens": 10_000})
    summaries = itertools.chain([spent(), spent(30)], itertools.repeat("The summary."))
    talk = (Reply("word " * 1500, [call("read", path=f"{n}.txt")]) for n in itertools.count())

    def script(seen):
        if not seen.tools:
            return next(summaries)
        return "Done." if "The summary." in seen.text else next(talk)

    run = await project.run("Go", script, clock=FastClock(skip=100), max_steps=20)
    assert (run.result["reason"], run.result["warnings"]) == ("done", [])
    assert (len(run.of("paused")), run.of("cut")[-1]["summary"]) == (1, "The summary.")


@pytest.mark.parametrize(("hours", "words"), [(2, "Tides."), (100, "The search failed")])
async def test_a_search_waits_for_a_reset_in_reach_and_else_fails_alone(project, hours, words):
    found = [Reply("Tides.", sources=[Source("https://example.com")])] if hours < 26 else []
    script = [call("search", query="tides"), spent(hours * HOUR), *found, "Done."]
    model = ScriptedModel(script, ModelInfo(200_000, 8000, Price(1, 5), searches=True))
    run = await project.run("Go", model, clock=FastClock(skip=100), yes=True)
    assert run.result["reason"] == "done"
    assert words in run.requests[-1].last
