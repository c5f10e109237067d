"""`schedule` and `/loop`, through the engine, on an injected clock."""

import time
from datetime import datetime

import pytest

from oceancode.testing import FastClock, call
from oceancode_run_tools import schedule

BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"
LORD_HOWE = "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0"
ADELAIDE = "ACST-9:30ACDT,M10.1.0,M4.1.0/3"
SANTIAGO = "<-04>4<-03>,M9.1.6/24,M4.1.6/24"


@pytest.fixture
def clock(monkeypatch):
    """Saturday noon, in a zone whose clocks go forward that night."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", BERLIN)
        time.tzset()
        yield FastClock(datetime(2031, 3, 29, 12).timestamp())
    time.tzset()


async def wakes_at(user, clock, moment):
    """Nothing happens until then, and then a run does."""
    before = len(user.requests)
    await clock.advance(0)
    await clock.advance(datetime.fromisoformat(moment).timestamp() - clock.now() - 1, settle=0)
    assert len(user.requests) == before
    await clock.advance(1)
    return (await user.finish()).requests[-1].last


@pytest.mark.parametrize(
    ("when", "moments"),
    [
        ({"every": "1h30m"}, ["2031-03-29 13:30", "2031-03-29 15:00"]),
        ({"at": "20m"}, ["2031-03-29 12:20"]),
        ({"at": "9 PM"}, ["2031-03-29 21:00"]),
        ({"at": "09:00"}, ["2031-03-30 09:00"]),
        ({"at": "2031-03-29T12:00Z"}, ["2031-03-29 13:00"]),
        ({"cron": "0 9 * * *"}, ["2031-03-30 09:00", "2031-03-31 09:00"]),
        ({"cron": "0 9 * * mon-fri", "every": ""}, ["2031-03-31 09:00"]),
    ],
)
async def test_the_prompt_comes_when_it_is_due(project, clock, when, moments):
    script = [call("schedule", prompt="check the build", **when), *["ok"] * 3]
    async with project.open(script, clock=clock) as user:
        user.prompt("go")
        assert moments[0] in (await user.finish()).requests[-1].last.partition("next due")[2]
        for moment in moments:
            assert (await wakes_at(user, clock, moment)).endswith(":\ncheck the build")
        assert any(event["type"] == "job_ended" for event in user.events) == ("at" in when)


@pytest.mark.parametrize(
    ("zone", "now", "when", "expected"),
    [
        (BERLIN, "10-26T02:30+02", "cron */20 * * * *", "02:40+02 02:00+01 02:20+01 02:40+01"),
        (BERLIN, "10-26T02:30+02", "cron */30 2 * * *", "02:00+01 02:30+01 02:00+01"),
        (BERLIN, "10-26T02:00+02", "cron 30 * * * *", "02:30+02 02:30+01 03:30+01"),
        (BERLIN, "10-26T01:00+02", "cron 30 2,4 * * *", "02:30+02 04:30+01"),
        (BERLIN, "10-26T02:10+01", "cron 30 2,4 * * *", "04:30+01"),
        (BERLIN, "10-26T01:00+02", "at 02:30", "02:30+02 never"),
        (BERLIN, "10-26T02:40+02", "at 02:30", "02:30+01 never"),
        (BERLIN, "10-26T02:10+01", "at 2031-10-26T02:30", "02:30+01 never"),
        (BERLIN, "10-26T02:10+01", "at 02:30+0200", "01:30+01 never"),
        (BERLIN, "03-30T01:30+01", "cron */20 * * * *", "01:40+01 03:00+02 03:20+02"),
        (BERLIN, "03-30T01:00+01", "cron 30 * * * *", "01:30+01 03:30+02"),
        (BERLIN, "03-30T01:00+01", "cron 15,45 2,3 * * *", "03:00+02 03:15+02"),
        (BERLIN, "03-30T01:00+01", "cron */20 2 * * *", "03:00+02 02:00+02"),
        (BERLIN, "03-30T01:00+01", "at 02:30", "03:00+02 never"),
        (ADELAIDE, "04-06T02:50+10:30", "cron 0 * * * *", "02:00+09:30 03:00+09:30"),
        (LORD_HOWE, "04-06T01:30+11", "cron */20 * * * *", "01:40+11 01:40+10:30 02:00+10:30"),
        (LORD_HOWE, "10-05T01:00+10:30", "cron 10 2 * * *", "02:30+11 02:10+11"),
        (SANTIAGO, "09-06T12:00-04", "at 2031-09-07", "01:00-03 never"),
        (SANTIAGO, "04-05T23:45-03", "cron */30 * * * 6", "23:00-04 23:30-04 00:00-04"),
    ],
)
def test_a_change_of_the_clocks_loses_and_doubles_nothing(
    clock, monkeypatch, zone, now, when, expected
):
    kind, text = when.split(maxsplit=1)
    due, seen = datetime.fromisoformat(f"2031-{now}").timestamp(), []
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        timetable = schedule._TIMETABLES[kind](text, due)
        for _ in expected.split():
            due = timetable(due)
            local = due and datetime.fromtimestamp(due).astimezone().isoformat(timespec="minutes")
            seen.append(local[11:].removesuffix(":00") if due else "never")
    assert seen == expected.split()


@pytest.mark.parametrize("when", [{"cron": "*/20 * * * *"}, {"every": "20m"}, {"at": "14:00"}])
async def test_times_that_a_laptop_slept_through_come_once(project, clock, when, monkeypatch):
    async with project.open(
        [call("schedule", prompt="look", **when), "ok", "ok"], clock=clock
    ) as user:
        user.prompt("go")
        await user.finish()
        awake = clock.now
        monkeypatch.setattr(clock, "now", lambda: awake() + 5 * 3600)  # Timers stood still.
        await clock.advance(60)
        assert (await user.finish()).requests[-1].last.count("look") == 2  # The title has it too.
        await clock.advance(600, settle=0)
        assert (len(user.requests), user.client.running) == (3, False)


async def test_a_time_that_cannot_be_kept_says_why(project, clock):
    cases = [
        ({}, "exactly one of"),
        ({"every": "5m", "at": "9pm"}, "exactly one of"),
        ({"every": "1s"}, "shortest interval is 5s"),
        ({"every": "often"}, "like 90s"),
        ({"every": "9" * 90 + "d"}, "over a year"),
        ({"at": "2020-01-01"}, "no such time lies ahead. It is now Sat 2031-03-29 12:00:00 CET"),
        ({"at": "2040-12-31T23:59"}, "over a year"),
        ({"at": "25:00"}, "a time of day (14:30)"),
        ({"cron": "61 * * * *"}, "bad minute"),
        ({"cron": "0 0 31 2 *"}, "bad day-of-month"),
        ({"cron": "* * * * * *"}, "five fields"),
    ]
    calls = [call("schedule", prompt="look", **when) for when, _ in cases]
    run = await project.run("go", [calls, "ok"], clock=clock)
    for result, (_, words) in zip(run.requests[-1].results, cases, strict=True):
        assert words in result.text
    assert (run.of("job_started"), run.result["warnings"]) == ([], [])


async def test_under_a_time_bound_a_headless_run_keeps_its_loop_until_then(project, clock):
    script = [call("schedule", prompt="look", every="25m"), "Set.", "One.", "Two."]
    async with project.open(script, interactive=False, clock=clock, max_time="1h") as user:
        user.prompt("go")
        for _ in range(3):
            await user.until("turn_ended")
            await clock.advance(25 * 60)
        run = await user.finish()
    assert (run.result["reason"], run.result["text"]) == ("time-exceeded", "Two.")


async def test_a_headless_loop_lasts_as_long_as_the_time_bound(project, clock):
    async with project.open(["One."], interactive=False, clock=clock, max_time="1h") as user:
        await user.client.submit("/loop 40m look")
        await user.until("notice")
        await clock.advance(40 * 60)
        await user.until("response")
        await clock.advance(20 * 60)
        assert (await user.finish()).result["reason"] == "time-exceeded"


@pytest.mark.parametrize("mode", ["model", "solo", "goal", "auto"])
async def test_loop_repeats_a_prompt_until_the_user_stops_it(project, clock, mode):
    async with project.open(["One.", "Two."], clock=clock, mode=mode) as user:
        await user.client.submit("/loop 10m check\nthe build")
        assert "Started loop j1" in (await user.until("notice"))["text"]
        await user.finish()
        for moment in ("2031-03-29 12:10", "2031-03-29 12:20"):
            assert (await wakes_at(user, clock, moment)).endswith("check\nthe build")
        user.send({"type": "stop", "id": "j1"})
        await clock.advance(3600)
        assert (len(user.requests), user.client.running) == (2, False)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("/loop", "Usage"),
        ("/loop 5m", "Usage"),
        ("/loop check it", "like 90s"),
        ("/loop 1s a", "5s"),
    ],
)
async def test_a_loop_that_is_mistyped_starts_nothing(project, typed, words):
    async with project.open([]) as user:
        await user.client.submit(typed)
        assert words in (await user.until("notice"))["text"]
        assert not user.client.running
