"""Histories that change under a strict server: another provider, a cut, images, a long wait."""

import asyncio
import base64
import io
from itertools import pairwise, permutations

import pytest
from PIL import Image as Pillow

from oceancode import Image, Thinking
from oceancode.testing.script import Reply, call
from oceancode.testing.server import WIRES

HOUR = 3600


def thoughts(seen):
    parts = (part for message in seen.messages for part in message.parts)
    return [part.text for part in parts if isinstance(part, Thinking)]


def images(seen):
    found = [image for result in seen.results for image in result.images]
    return found + [p for message in seen.messages for p in message.parts if isinstance(p, Image)]


def turn(name):
    looks = [call("read", path=f"{name}.txt"), call("glob", pattern=f"{name}*")]
    return [
        Reply("Looking.", looks, f"{name} begins"),
        Reply(f"{name} done", thinking=f"{name} ends"),
    ]


@pytest.mark.parametrize(("first", "second"), list(permutations(WIRES, 2)))
async def test_a_session_moves_to_another_provider_and_back(wired, first, second):
    async with wired(first, [*turn("one"), *turn("two"), *turn("three")]) as run:
        for wire, name in ((first, "one"), (second, "two"), (first, "three")):
            run.choose(model=run.server.model(wire))
            assert (await run.prompt(f"Do {name}"))["text"] == f"{name} done"
    seen = run.server.requests
    assert [each.model for each in seen[::2]] == [
        run.server.model(wire).partition("/")[2] for wire in (first, second, first)
    ]
    assert [thoughts(each) for each in seen[2:]] == [[], ["two begins"], [], ["three begins"]]
    assert len(seen[-1].results) == 6
    assert "two done" in seen[-1].text


async def test_each_request_extends_the_last_even_after_reopening(wired, wire):
    async with wired(wire, [*turn("one"), *turn("two")]) as run:
        await run.prompt("Do one")
        await run.reopen()
        await run.prompt("Do two")
    for earlier, later in pairwise(run.server.requests):
        assert later.system == earlier.system
        assert later.messages[: len(earlier.messages)] == earlier.messages
    assert thoughts(run.server.requests[-1]) == ["one begins", "one ends", "two begins"]
    spent = [event["tokens"] for event in run.of("spend")]
    assert [each["cached"] for each in spent[1:]] == [each["input"] for each in spent[:-1]]


async def test_a_change_of_agent_leaves_bound_thinking_out(wired, wire):
    async with wired(wire, [*turn("one"), "Answered."]) as run:
        await run.prompt("Do one")
        run.choose(agent="ask")
        assert (await run.prompt("Why?"))["text"] == "Answered."
    assert thoughts(run.server.requests[-1]) == []


async def test_no_thinking_from_before_a_cut_is_sent_after_it(wired, wire):
    steps, loop = iter(range(24)), asyncio.get_running_loop()

    def script(seen):
        if not seen.tools:
            return "A summary."
        # A request can reach this thread before the loop has passed on the cut that led to it.
        asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result()
        cuts = len(run.of("cut"))
        assert {thought.split()[0] for thought in thoughts(seen)} <= {str(cuts)}
        step = next(steps, None)
        look = call("read", path="long.txt", offset=(step or 0) + 1)
        return "Done." if step is None else Reply(calls=[look], thinking=f"{cuts} cuts so far")

    async with wired(wire, script, tideline={"tokens": 14_000}) as run:
        (run.root / "long.txt").write_text("a line of some length\n" * 200)
        assert (await run.prompt("Read on"))["reason"] == "done"
    assert len(run.of("cut")) >= 2
    assert any(thoughts(seen) for seen in run.server.requests[-4:])


async def test_images_are_fitted_once_from_the_prompt_and_from_read(wired, wire):
    async with wired(wire, [call("read", path="wide.gif"), "Seen."]) as run:
        Pillow.new("RGB", (9000, 300), "teal").save(run.root / "wide.png")
        Pillow.new("P", (40, 20)).save(run.root / "wide.gif")
        assert (await run.prompt("Compare", images=["wide.png"]))["reason"] == "done"
    first, second = map(images, run.server.requests)
    assert first[0] in second
    sizes = {Pillow.open(io.BytesIO(base64.b64decode(each.data))).width for each in second}
    edge = {"anthropic": 2576, "openai": 2048, "gemini": 2048, "openai-compatible": 1568}[wire]
    assert sorted(sizes) == [40, pytest.approx(edge, rel=0.02)]
    assert max(sizes) <= edge


async def test_a_note_takes_a_rejected_images_place(wired, wire):
    def script(seen):
        if images(seen):
            return Reply(fault="bad-image")
        return (
            "Done." if seen.results else Reply(calls=[call("read", path="a.png")], thinking="Hm.")
        )

    async with wired(wire, script) as run:
        Pillow.new("RGB", (8, 8)).save(run.root / "a.png")
        result = await run.prompt("Look")
    assert result["reason"] == "done"
    assert "An image was here" in run.server.requests[-1].last
    assert any("image" in warning for warning in result["warnings"])


@pytest.mark.parametrize(
    ("model", "refreshes", "last_hour"),
    [
        ("anthropic/claude-fable-5-2", 43, 39),
        ("anthropic/claude-opus-5-6", 39, 35),
        ("anthropic/claude-opus-5", 19, 17),
        ("anthropic/claude-haiku-4-5", 0, 0),
        ("openai/gpt-6.2-sol", 3, 33),
        ("openai/gpt-5.5", 0, 0),
        ("gemini/gemini-4-neon", 0, 0),
        ("openai-compatible/scripted", 0, 0),
    ],
)
async def test_a_long_wait_is_kept_warm_up_to_break_even(wired, model, refreshes, last_hour):
    async with wired(model.partition("/")[0], turn("one"), model=model) as run:
        await run.prompt("Do one")
        await run.wait(60 * HOUR)
    renewals = [event for event in run.of("spend") if event["source"] == "keep-warm"]
    # At break-even, the last refresh hangs on a rounding.
    assert len(renewals) == len(run.server.refreshes) in (refreshes, max(0, refreshes - 1))
    assert all(each["tokens"]["cached"] == each["tokens"]["input"] for each in renewals)
    assert not any(each["tokens"]["output"] for each in renewals)
    last = renewals[-1]["t"] - run.started if renewals else 0
    assert last / HOUR == pytest.approx(last_hour, abs=1)


@pytest.mark.parametrize("wire", ["anthropic", "openai"])
@pytest.mark.parametrize("keep_warm", [True, False])
async def test_a_prompt_next_day_finds_the_cache_warm(wired, wire, keep_warm):
    async with wired(wire, [*turn("one"), "Morning."], cache={"keep_warm": keep_warm}) as run:
        await run.prompt("Do one")
        await run.wait(24 * HOUR)
        result = await run.prompt("Good morning")
    assert (result["tokens"]["cached"] > result["tokens"]["input"] * 0.9) == keep_warm
    assert bool(run.server.refreshes) == keep_warm
