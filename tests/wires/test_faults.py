"""Whole runs that meet each fault, on each wire."""

import pytest

from oceancode import ToolCall
from oceancode.testing.script import Reply, call
from oceancode.testing.server import ScriptedServer

PASSING = ["overload", "mid-overload", "rate-limit", "drop", "garbage", "html"]


def write(name):
    return call("write", path=name, content="made\n")


async def test_a_failed_try_is_not_run_stored_or_kept_on_screen(wired, wire):
    failing = [Reply("Ghost.", [write("ghost.txt")], "Ghostly.", fault=each) for each in PASSING]
    async with wired(wire, [*failing, Reply("Real.", [write("real.txt")]), "Done."]) as run:
        result = await run.prompt("Go")
    assert (result["reason"], result["text"], result["steps"]) == ("done", "Done.", 2)
    assert result["files"] == ["real.txt"]
    assert not (run.root / "ghost.txt").exists()
    assert "Ghost" not in run.server.requests[-1].text
    assert not any("Ghost" in str(event) for event in run.events if "at" in event)
    lines = [event["line"] for event in run.of("retrying")]
    assert [line.endswith("— retrying") for line in lines] == [True] * len(PASSING)
    assert result["spend"]["retries"] > 0


async def test_a_stalled_stream_is_retried(wired, wire):
    def script(seen):
        # On a busy machine a sound answer may look stalled too, and is then asked for again.
        return "Done." if len(run.server.requests) > 1 else Reply("Half", fault="stall")

    async with wired(wire, script, retry={"stall_seconds": 0.3}) as run:
        assert (await run.prompt("Go"))["text"] == "Done."
    assert "silent" in run.of("retrying")[0]["line"]


async def test_the_servers_wait_is_honoured(wired, wire):
    async with wired(wire, [Reply(fault="rate-limit", retry_after=97), "Done."]) as run:
        result = await run.prompt("Go")
    assert result["reason"] == "done"
    assert [event["seconds"] for event in run.of("retrying")] == [97]
    assert result["seconds"] >= 97


async def test_an_outage_of_forty_minutes_is_waited_out(wired, wire):
    def script(seen):
        return Reply(fault="overload") if run.elapsed < 40 * 60 else "Done."

    async with wired(wire, script) as run:
        assert (await run.prompt("Go"))["reason"] == "done"
    assert 40 < len(run.server.requests) < 70


@pytest.mark.parametrize(
    ("bounds", "reason", "minutes"),
    [({}, "failed", 60), ({"max_time": "10m"}, "time-exceeded", 10)],
)
async def test_an_outage_without_end_stops_at_a_bound(wired, bounds, reason, minutes):
    async with wired("anthropic", lambda _: Reply(fault="overload"), bounds=bounds) as run:
        result = await run.prompt("Go")
    assert result["reason"] == reason
    assert result["seconds"] / 60 == pytest.approx(minutes, abs=1.1)


async def test_a_refusal_ends_the_run_though_rows_are_open(wired, wire):
    plan = call("todo", rows=[{"id": "1", "text": "Do it", "status": "open"}])
    refusal = Reply("No", [write("ghost.txt")], stop="refusal")
    async with wired(wire, [plan, refusal]) as run:
        result = await run.prompt("Go")
    assert (result["reason"], result["plan"]["open"]) == ("refused", 1)
    assert not (run.root / "ghost.txt").exists()


@pytest.mark.parametrize(("fault", "remedy"), [("bad-key", "API_KEY"), ("no-credit", "credit")])
async def test_a_permanent_error_fails_at_once_with_its_remedy(wired, wire, fault, remedy):
    async with wired(wire, [Reply(fault=fault)]) as run:
        result = await run.prompt("Go")
    assert (result["reason"], result["steps"]) == ("failed", 0)
    assert remedy in result["detail"]
    assert run.server.key not in str(run.events)


async def test_whole_calls_of_a_cut_answer_run_and_the_cut_one_is_answered(wired, wire):
    cut = ToolCall("", "write", '{"path": "cut.txt", "content": "ha')
    script = [Reply("Two.", [write("whole.txt"), cut], "Hm.", stop="length"), "Done."]
    async with wired(wire, script) as run:
        result = await run.prompt("Go")
    assert (result["reason"], result["files"]) == ("done", ["whole.txt"])
    # Gemini sends calls whole or not at all.
    unfinished = [each.text for each in run.server.requests[1].results[1:]]
    assert ["not executed" in text for text in unfinished] == ([] if wire == "gemini" else [True])


async def test_an_answer_cut_while_thinking_is_asked_to_go_on(wired, wire):
    async with wired(wire, [Reply(thinking="At length", stop="length"), "Done."]) as run:
        assert (await run.prompt("Go"))["text"] == "Done."
    assert "used up the output limit" in run.server.requests[1].last


async def test_an_overflow_is_cut_and_the_run_goes_on(wired, wire):
    reads = [Reply(calls=[call("read", path=f"{n}.txt")], thinking=f"Read {n}.") for n in range(6)]
    async with wired(wire, [*reads, Reply(fault="overflow"), "Done."]) as run:
        for n in range(6):
            (run.root / f"{n}.txt").write_text(f"line of file {n}\n" * 400)
        assert (await run.prompt("Read them all"))["reason"] == "done"
    *_, before, after = run.server.requests
    assert len(after.text) < len(before.text) / 2
    assert "Read them all" in after.text


@pytest.mark.parametrize("fault", ["garbage", "html"])
async def test_after_nothing_but_nonsense_the_session_opens_and_goes_on(wired, wire, fault):
    def script(seen):
        return "Done." if "Again" in seen.last else Reply("Half", fault=fault)

    async with wired(wire, script) as run:
        failed = await run.prompt("First")
        await run.reopen()
        assert (await run.prompt("Again"))["text"] == "Done."
    assert failed["reason"] == "failed"
    assert "did not answer as a model's API" in failed["detail"]
    assert "\x1b" not in failed["detail"]
    assert "First" in run.server.requests[-1].text


def test_the_command_prints_a_retried_answer_once(project, wire):
    script = [Reply("The answer is 4.", fault="mid-overload"), "The answer is 4."]
    with ScriptedServer(script) as server:
        done = project.cli("-p", "2 + 2?", "--model", server.model(wire), env=server.env(wire))
    assert (done.returncode, done.stdout) == (0, "The answer is 4.\n")
    assert "— retrying" in done.stderr
    assert "The answer is 4." not in done.stderr
