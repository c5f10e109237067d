"""Real runs, whole, cut off and damaged, become trajectories whose totals are right."""

import json
import random

import pytest
from PIL import Image

from oceancode import ToolCall
from oceancode.testing import Reply, call
from oceancode_harbor.log import read_events
from oceancode_harbor.trajectory import Conversion

VALIDATE = """
from pathlib import Path
from harbor.models.trajectories import Trajectory
from harbor.utils.trajectory_validator import TrajectoryValidator
for file in Path().glob("*.atif"):
    validator = TrajectoryValidator()
    assert validator.validate(file), (file, validator.errors)
    Trajectory.model_validate_json(file.read_text())
"""
JUNK = [None, 7, -1e300, float("nan"), "", "\ud800", "lead", "a1", [], [7], {}, True]


def as_log(events):
    return b"".join(json.dumps(each).encode() + b"\n" for each in events)


def convert(log):
    return Conversion(read_events(log.splitlines()), "The instruction").trajectory("1", "a/b")


def agents(trajectory):
    yield trajectory
    for child in trajectory["subagent_trajectories"] or ():
        yield from agents(child)


def added_up(trajectory, metric):
    steps = (step for agent in agents(trajectory) for step in agent["steps"])
    return sum(step["metrics"][metric] for step in steps if "metrics" in step)


def results(agent):
    return [r for step in agent["steps"] for r in step.get("observation", {}).get("results", ())]


def started_by(agent):
    return [
        r["trajectory_id"] for e in results(agent) for r in e.get("subagent_trajectory_ref", ())
    ]


def check_whole(events):
    trajectory, result = convert(as_log(events)), events[-1]
    assert result["reason"] == "done"
    assert added_up(trajectory, "cost_usd") == pytest.approx(result["cost"])
    assert added_up(trajectory, "prompt_tokens") == result["tokens"]["input"]
    assert added_up(trajectory, "completion_tokens") == result["tokens"]["output"]
    assert convert(as_log(events[:-1]))["final_metrics"] == trajectory["final_metrics"]
    for agent in agents(trajectory):
        children = agent["subagent_trajectories"] or ()
        assert set(started_by(agent)) == {each["trajectory_id"] for each in children}
    return trajectory


@pytest.fixture
async def delegated(project):
    """The lead has two helpers, one of which has its own. A try fails, and a call is cut off."""
    Image.new("RGB", (4, 4)).save(project.root / "dot.png")
    lead = iter(
        [
            Reply("Half an answer", fault="mid-overload"),
            Reply(calls=[ToolCall("cut", "read", '{"path": "do')], stop="length"),
            call("read", path="dot.png"),
            [call("agent", task="Left", type="explore"), call("agent", task="Right")],
            "Done.",
        ]
    )

    def script(seen):
        if "Begin" in seen.task:
            return next(lead)
        return call("agent", task="Deep") if "Right" in seen.task and not seen.results else "Seen."

    return (await project.run("Begin", script, max_cost=50)).events


def test_each_agent_hangs_on_the_call_that_started_it(delegated):
    lead = check_whole(delegated)

    failed, cut, looked, asked, _ = (each for each in lead["steps"] if each["source"] == "agent")
    assert failed["extra"] == {"spent_on": "retries"}
    assert cut["tool_calls"][0]["extra"] == {"raw_arguments": '{"path": "do'}
    assert looked["observation"]["results"][0]["content"][1]["type"] == "image"
    tasks = {each["trajectory_id"]: each["steps"][0]["message"] for each in agents(lead)}
    refs = [each["subagent_trajectory_ref"] for each in asked["observation"]["results"]]
    assert [tasks[ref["trajectory_id"]] for (ref,) in refs] == ["Left", "Right"]
    assert [tasks[id] for each in lead["subagent_trajectories"] for id in started_by(each)] == [
        "Deep"
    ]


def test_a_request_in_flight_at_a_kill_counts_as_it_was_reserved(delegated):
    at = next(n for n, each in enumerate(delegated) if each["type"] == "reserved")
    trajectory = convert(as_log(delegated[: at + 1]) + b'{"type": "spend", "age')

    assert trajectory["final_metrics"]["total_cost_usd"] == pytest.approx(delegated[at]["cost"])
    assert trajectory["steps"][-1]["extra"]["estimated"]
    assert convert(b"")["steps"][0]["message"] == "The instruction"


async def scripted_mode(project, mode):
    def script(seen):
        if "verdict" in seen.tools:
            return call("verdict", passed=True, **{"ranking": [1, 2, 3]} if mode == "race" else {})
        return "Made." if seen.results else call("write", path=f"{mode}.txt", content="x")

    project.write("README", mode)
    project.commit()
    async with project.open(script, mode=mode, yes=True, test_command="true") as user:
        user.prompt("Make it")
        if mode == "race":
            await user.answer(0)
        return (await user.finish()).events


async def test_harbor_accepts_script_modes_and_any_damage(project, delegated, harbor, tmp_path):
    goal, race = await scripted_mode(project, "goal"), await scripted_mode(project, "race")
    names = [[each["agent"]["name"] for each in agents(check_whole(run))] for run in (goal, race)]
    assert names == [
        ["oceancode", "worker", *["sceptic"] * 3],
        ["oceancode", *["attempt"] * 3, "judge"],
    ]

    dice, logs = random.Random(1), [as_log(each) for each in (delegated, goal, race)]
    for log in logs[:3] * 40:
        events = [json.loads(line) for line in log.splitlines() if dice.random() > 0.05]
        for event in dice.sample(events, 20):
            event[dice.choice(sorted(event))] = dice.choice(JUNK)
        logs += [log[: dice.randrange(len(log))], as_log(events) + b"\xff\n" + b"[" * 9999]
    for number, log in enumerate(logs):
        run = Conversion(read_events(log.splitlines()), "The instruction")
        (tmp_path / f"{number}.atif").write_text(json.dumps(run.trajectory("1", "a/b")))
        for name, content in run.images.items():
            (tmp_path / name).write_bytes(content)
    harbor("python", "-c", VALIDATE)
