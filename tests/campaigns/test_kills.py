"""SIGKILL at random moments: 800 times in the long campaign, and a few times in the short.

`test_detached_kills.py` has 200 more.
"""

import os
import random
import sys
from itertools import count
from pathlib import Path

import pytest

from oceancode.testing import TempProject, call
from oceancode.testing.server import WIRES, ScriptedServer

from .actors import Actors, GoalActors, RaceActors, ask, building, command, flooding, looking, notes
from .aftermath import CAP, PRICE, Bills
from .campaign import LONG, SEED, some_access
from .ordeal import FullDisk, Ordeal, RunnerKills

HEADLESS = [sys.executable, "-P", "-m", "oceancode", "-p", "--output", "jsonl"]
KILLS_A_PIECE, MISHAPS_A_SESSION = 40, 10
pytestmark = pytest.mark.timeout(3600 if LONG else 300)


def planned(*steps):
    def rows(status):
        return [call("todo", rows=[{"id": "1", "text": "Build it", "status": status}])]

    return [rows("active"), *steps, rows("done")]


def with_jobs():
    return [command("sleep 0.2", background=True), call("monitor", command="echo up; sleep 600")]


WORKFLOW = call(
    "workflow",
    task="The wide work",
    agents={"scout": {}, "writer": {"write": True}},
    steps=[
        {"branches": [[{"run": "scout", "prompt": f"Do part {n}"}] for n in ("left", "right")]},
        {"run": "writer", "prompt": "Do part one"},
    ],
)
LEAD_MODES = {
    "model": {
        "lead": planned(
            [ask("aside", "explore", background=True), ask("one", "general")],
            with_jobs(),
            *building("lead", 2),
        ),
        "aside": looking() * 3,
        "one": [[ask("below", "explore")], *building("one", 1)],
        "below": looking(),
    },
    "solo": {"lead": planned(with_jobs(), *building("lead", 1), *building("more", 2))},
    "delegate": {
        "lead": planned(
            [
                ask("aside", "helper", background=True),
                ask("left", "helper"),
                ask("right", "helper"),
            ],
            with_jobs(),
            *building("lead", 1),
            *building("more", 2),
        ),
        "aside": looking() * 3,
        "left": looking(),
        "right": looking(),
    },
    "pair": {
        "lead": planned(*looking(), [ask("one", "builder")], [ask("two", "builder")]),
        "one": building("one", 1),
        "two": building("two", 2),
    },
    "orchestrate": {
        "lead": planned([ask("aside", "scout", background=True)], [WORKFLOW], *building("lead", 2)),
        "aside": looking() * 3,
        "left": looking(),
        "right": looking(),
        "one": building("one", 1),
    },
}


def pieces(count):
    """The long form comes in pieces of `KILLS_A_PIECE`, so that one can be run again by itself."""
    return pytest.mark.parametrize("piece", range(count if LONG else 1))


@pytest.fixture
def campaign(project, piece):
    """Plays `session` in one new project after another, until there have been enough mishaps."""

    def play(name, few, actors, session, kind=Ordeal, many=KILLS_A_PIECE):
        done, mishaps = 0, many if LONG else few
        for number in count():
            chance = random.Random(f"{SEED} {name} {piece} {number}")
            wire, access, capped = chance.choice(WIRES), some_access(chance), chance.random() < 0.6
            while access == "yes" and kind is RunnerKills:
                access = some_access(chance)
            fresh = TempProject(project.root.with_name(f"session-{number}"))
            bills = Bills(script := actors(fresh))
            with ScriptedServer(bills, keep_requests=False) as server:
                project.configure(
                    tideline={"tokens": chance.choice([20_000, 120_000])},
                    models={server.model(wire): {"price": PRICE}},
                    bounds={"max_cost": CAP} if capped else {},
                )
                planned = min(MISHAPS_A_SESSION, mishaps - done)
                ordeal = kind(fresh, chance, os.environ | server.env(wire), planned, access)
                print(f"\n{name} {piece}.{number}: {wire}, {access}, {capped=}", end="")
                session(ordeal, server.model(wire))
            assert not server.rejections
            ordeal.assert_played(script.parts)
            ordeal.aftermath.check(bills, capped=capped, was_killed=ordeal.was_killed)
            print(f", {ordeal.mishaps} times, {ordeal.aftermath.money}", end="")
            if (done := done + ordeal.mishaps) == mishaps:
                return

    return play


def leading(mode, parts=None):
    def session(ordeal, model):
        argv = [*HEADLESS, "--model", model, "--mode", mode]
        result = ordeal.run(argv, "Do part lead", length=50 if mode == "solo" else 100)
        assert (result["text"], result["plan"]) == ("Finished part lead.", {"done": 1, "open": 0})
        assert ordeal.project.read("notes.txt") == notes(2)

    return lambda _: Actors(parts or LEAD_MODES[mode]), session


@pieces(2)
@pytest.mark.parametrize("mode", [each for each in LEAD_MODES if LONG or each != "solo"])
def test_a_lead_mode_survives_kills(campaign, mode):
    """In the short form, the next two tests stand in for Solo."""
    campaign(mode, 1, *leading(mode))


@pieces(3)
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a runner")
def test_a_run_survives_kills_of_the_sandboxs_runner(campaign):
    serve, edit, write, stubborn = building("lead", 2)
    early, middle, late = map(flooding, ("early", "middle", "late"))
    first = building("lead", 1)[1]
    steps = planned(early, serve, middle, first, edit, late, write, stubborn)
    campaign("runner", 2, *leading("solo", {"lead": steps}), RunnerKills)


@pieces(1)
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit a running process")
def test_a_run_survives_a_disk_that_fills(campaign):
    campaign("full disk", 1, *leading("model" if LONG else "solo"), FullDisk, many=30)


@pieces(3)
def test_goal_survives_kills(project, campaign):
    def session(ordeal, model):
        ordeal.run([*HEADLESS, "--model", model, "--mode", "goal"], "Reach version 2", length=170)
        noted = [each["data"] for each in ordeal.events("workflow_step")]
        assert [each["verdict"] for each in noted if "verdict" in each] == [
            ["tests", False],
            ["tests", True],
            ["sceptics", False],
            ["tests", True],
            ["sceptics", True],
        ]
        assert sum("work" in each for each in noted) == 3 + 6

    project.configure(test_command="sleep 0.03; grep -q 'version 2' notes.txt")
    campaign("goal", 2, lambda fresh: GoalActors(fresh.root), session)


@pieces(4)
def test_race_survives_kills(project, campaign):
    def session(ordeal, model):
        def changes():
            made = [file.name for file in ordeal.project.root.glob("copy*")]
            return ordeal.project.read("notes.txt").partition("\n")[0], made

        def all_or_nothing():
            picked = any(each["name"] == "pick" for each in ordeal.events("check"))
            assert changes() == ("version 0", []) or (picked and changes() == winner)

        winner = ("version 1", ["copy2.txt"])
        argv = [sys.executable, "-P", Path(__file__).with_name("front_end.py"), model, "race"]
        ordeal.run(argv, "Reach version 1", length=140, at_rest=all_or_nothing)
        assert changes() == winner

    project.configure(test_command="grep -q 'version 1' notes.txt", copies={"setup": "sleep 0.02"})
    campaign("race", 2, lambda _: RaceActors(), session)
