"""Each wire tells a spent quota from a lack of credit, and a whole run waits for its reset."""

import pytest

from oceancode.testing import Reply
from oceancode.testing.caller import Subject
from oceancode.testing.server import Verbatim

DATE = {"date": "Fri, 15 Jan 2027 08:00:00 GMT"}
SPEND_LIMIT = "You have reached your specified API usage limits. You will regain access on {}."


async def test_a_run_goes_on_at_the_reset(wired, wire):
    async with wired(wire, [Reply(fault="rate-limit", retry_after=7200), "Done."]) as run:
        result = await run.prompt("Go")
    [paused], [unpaused] = run.of("paused"), run.of("unpaused")
    assert (result["reason"], result["steps"]) == ("done", 1)
    assert paused["until"] == unpaused["t"] == run.started + 7200
    assert run.server.model(wire) in paused["line"]


async def test_a_reset_is_read_from_an_error_in_mid_answer(subject):
    error = {"code": 429, "type": "rate_limit_error", "message": "Please try again in 2h30m."}
    async with subject.serving([Verbatim.events({"type": "error", "error": error})]) as caller:
        failure = await caller.failure()
    assert (failure.kind, failure.retry_after) == ("transient", 9000)


async def test_a_lack_of_credit_is_final_whatever_wait_comes_with_it(subject):
    async with subject.serving([Reply(fault="no-credit", retry_after=7200)]) as caller:
        assert (await caller.failure()).kind == "fatal"


@pytest.mark.parametrize(
    ("day", "pauses", "words"),
    [
        ("2027-01-16 at 00:00 UTC", 1, "Done."),
        ("2027-02-10 at 00:00 UTC", 0, "Feb 2027, which is over 26 hours away"),
        ("2026-02-01 at 00:00 UTC", 0, "add credit"),
    ],
)
async def test_anthropics_spend_limit_is_waited_for_on_its_last_day(wired, day, pauses, words):
    error = {"type": "invalid_request_error", "message": SPEND_LIMIT.format(day)}
    async with wired("anthropic", [Verbatim.error(400, error, DATE), "Done."]) as run:
        result = await run.prompt("Go")
    assert len(run.of("paused")) == pauses
    assert words in result["text"] + result["detail"]
    assert pauses or "raise the account's spend limit" in result["detail"]


@pytest.mark.parametrize(("hour", "seconds"), [(20, 4 * 3600), (0, None)])
async def test_openrouters_day_ends_at_midnight_utc(provider_specs, monkeypatch, hour, seconds):
    monkeypatch.setattr("time.time", lambda: 20_833 * 86400 + hour * 3600)
    subject = Subject(provider_specs["openai-compatible"], "openai-compatible")
    error = {"message": "Rate limit exceeded: free-models-per-day. Add 10 credits to unlock more"}
    async with subject.serving([Verbatim.error(429, error)]) as caller:
        failure = await caller.failure()
    assert (failure.kind, failure.retry_after) == ("transient", seconds)
