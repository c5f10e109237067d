"""A run in which a tenth of all requests fail, or are answered in a strange dialect.

`OCEANCODE_CAMPAIGN=long` makes it 10,000 steps on each wire. The short form has more of the
trouble in fewer steps, so that it meets every kind.
"""

import json
import os
import random
import sys
from collections import Counter
from itertools import count, zip_longest

import pytest

from oceancode import ToolCall, Usage
from oceancode.testing.script import Reply, call

from .habits import CHAT, FRAMING, HABITS, Odd, OddHandler, ends_early, fails_after_its_end

LONG = os.environ.get("OCEANCODE_CAMPAIGN") == "long"
SEED = int(os.environ.get("OCEANCODE_CAMPAIGN_SEED", "0"))
STEPS, TROUBLE = (10_000, 0.1) if LONG else (90, 0.5)
FAULTS = ["overload", "mid-overload", "rate-limit", "drop", "garbage", "html", "bad-call"]
NO_ANSWERS = ["empty", "only thinking", "cut off"]
WORDS = ["plain", "é😀漢", "a\u2028b\x85c\x0cd", '"}{\\', "\r\n\ndata: [DONE]\n\n", "</think>", " "]
TALLY = """
from oceancode import Tool

RAN = []

class Tally(Tool):
    async def run(self, ctx, arguments):
        RAN.append(arguments)
        return f"Tallied {len(RAN)}."

@hookimpl
def oceancode_tools():
    takes = {"step": {"type": "integer"}, "words": {"type": "string"}}
    return [ToolSpec("tally", Tally, "Note a step.", {"type": "object", "properties": takes})]
"""


class Worker:
    """Notes all that it said in a sound answer. Each call of a failed one is a ghost."""

    def __init__(self, wire):
        self.answers, self.troubles = [], Counter()
        self._random = random.Random(f"{SEED} {wire}")
        self._habits = [*FRAMING, *HABITS[wire]]
        breaks = [ends_early, *[fails_after_its_end] * (wire == CHAT)]
        self.kinds = [*FAULTS, *NO_ANSWERS, *breaks, *self._habits]
        self._deck = (each for _ in count() for each in self._shuffled(self.kinds))
        self.requests = 0

    def __call__(self, seen):
        self.requests += 1
        trouble = next(self._deck) if self._random.random() < TROUBLE else None
        if len(seen.text) > 40_000 and self._random.random() < 0.002:
            trouble = "overflow"
        if trouble:
            self.troubles[trouble] += 1
        if trouble and trouble not in self._habits:
            return self._failure(trouble)
        habits = [trouble, *self._random.sample(self._habits, self._random.randrange(4))]
        answer = self._answer(seen) if seen.tools else Reply("A summary.", usage=Usage(100, 10))
        if trouble:
            answer = Odd(**vars(answer), habits=habits, seed=self._random.getrandbits(32))
        self.answers += [answer] if seen.tools else []
        return answer

    def _answer(self, seen):
        step, chance = len(self.answers) + 1, self._random
        usage = Usage(len(seen.text) // 3 + 2000, chance.randrange(20, 2000))
        if step == STEPS:
            return Reply("Done.", thinking="That was all.", usage=usage)
        calls = [
            call("tally", step=step, words="".join(chance.choices(WORDS, k=4)))
            for _ in range(chance.choice([1, 1, 2, 3]))
        ]
        calls = [ToolCall("", c.name, _unescaped(c.arguments)) for c in calls]
        if chance.random() < 0.3:
            calls.append(call("write", path=f"out/{step}", content=f"made {step}\n" * 100))
        if chance.random() < 0.3:
            calls.append(call("read", path="long.txt", offset=step % 100 + 1))
        return Reply(f"Step {step} ✓.", calls, f"Thinking of step {step}.", usage=usage)

    def _failure(self, trouble):
        ghosts = [call("tally", step=0, words="ghost"), call("write", path="ghost", content="")]
        if trouble == "cut off":
            return Reply(calls=[ToolCall("", "tally", '{"step": 0, "words": "gho')], stop="length")
        if trouble in NO_ANSWERS:
            return Reply(thinking="Hm." if trouble == "only thinking" else "")
        if callable(trouble):
            return Odd("Ghost.", ghosts, "Hm.", usage=Usage(100, 10), habits=[trouble])
        return Reply("Ghost.", ghosts, "Hm.", fault=trouble)

    def _shuffled(self, kinds):
        return self._random.sample(kinds, len(kinds))

    def arguments_of(self, tool):
        calls = ((each, answer) for answer in self.answers for each in answer.calls)
        return [(json.loads(c.arguments), answer) for c, answer in calls if c.name == tool]


def _unescaped(arguments):
    return json.dumps(json.loads(arguments), ensure_ascii=False)


def said(events):
    """Give the text, the thinking and the bill of each response that has a text."""
    for event in events:
        if event["type"] == "spend":
            tokens = event["tokens"]["input"], event["tokens"]["output"]
        elif event["type"] == "response":
            text, thinking = (
                "".join(part["text"] for part in event["parts"] if part["kind"] == kind)
                for kind in ("text", "thinking")
            )
            if text:
                yield text, thinking, tokens


@pytest.mark.timeout(7200 if LONG else 300)
async def test_each_step_runs_once_whatever_the_server_does(wired, wire, install):
    install(TALLY)
    worker, tideline = Worker(wire), {"tokens": 30_000 if LONG else 20_000}
    async with wired(wire, worker, keep_requests=False, tideline=tideline) as run:
        run.server.RequestHandlerClass = OddHandler
        (run.root / "long.txt").write_text("a line of some length\n" * 200)
        result = await run.prompt("Take the steps")
    assert (result["reason"], result["text"], result["warnings"]) == ("done", "Done.", [])

    for answer, heard in zip_longest(worker.answers, said(run.events)):
        usage = answer.usage.input, answer.usage.output
        assert heard == (answer.text, answer.thinking, usage), getattr(answer, "habits", "")
    ran = sys.modules["oceancode_stranger"].RAN
    for (arguments, answer), given in zip(worker.arguments_of("tally"), ran, strict=True):
        assert given == arguments, getattr(answer, "habits", "")
    written = {each["path"]: each["content"] for each, _ in worker.arguments_of("write")}
    assert {f"out/{file.name}": file.read_text() for file in run.root.glob("out/*")} == written
    assert not (run.root / "ghost").exists()

    odd = sum(isinstance(each, Odd) for each in worker.answers)
    print(
        f"\n{wire}: {len(worker.answers)} steps, {worker.requests} requests, "
        f"{worker.troubles.total()} troubled ({odd} steps in a strange dialect), "
        f"{len(ran)} tallies, {len(written)} files, {len(run.of('cut'))} cuts"
    )
    assert worker.troubles.keys() >= set(worker.kinds)
    assert 0 < len(run.of("cut")) < STEPS / 10
    assert not run.of("workarounds")
    assert result["cost"] == pytest.approx(sum(result["spend"].values()), abs=1e-3)
