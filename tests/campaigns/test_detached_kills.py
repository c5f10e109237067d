"""SIGKILL of front ends and of hosts: 200 times in the long campaign, and a few in the short."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

from oceancode import StoredSession, live_sessions
from oceancode.paths import data_dir
from oceancode.testing import call
from oceancode.testing.server import ScriptedServer

from .aftermath import CAP, PRICE, Aftermath, Bills
from .campaign import LONG, SEED, assert_none_left, new_mark, with_mark

KILLS_A_SESSION = 5 if LONG else 3
TASKS = 10 if LONG else 4
GATED = """{"name": "Gated", "summary": "Works between two approvals", "flow": "script",
"agents": {"planner": {}, "worker": {"write": true}},
"steps": [{"run": "planner"}, {"check": "approval"}, {"run": "worker"}, {"check": "approval"}]}"""
pytestmark = pytest.mark.timeout(300)


def model(seen, sandboxed):
    """Takes turns at a question and a command that asks, and knows only what it has been told."""
    told = "\n".join("".join(each.text for each in m.results) + m.text for m in seen.messages)
    if "write" not in seen.tools:
        return "A plan."
    if told.rfind("Parked.") > told.rfind("The user has a"):
        return "Waiting."
    for n in range(TASKS):
        is_question = n % 2 and "question" in seen.tools
        if is_question and f"answer {n}." not in told:
            return call("question", question=f"question {n}.")
        if not is_question and f"ran {n}." not in told:
            leaves = {"outside": "It must."} if sandboxed and n % 4 != 2 else {}
            return call("bash", command=f"touch step{n}; printf 'ran %s.' {n}", **leaves)
    return "All done."


def kill_one(front_end, chance, heard):
    """Let a few events pass, and kill. Return who was killed, or None if the run ended first."""
    for _ in range(chance.randint(1, 4 * TASKS)):
        if not (line := front_end.stdout.readline()):
            return None
        heard.append(json.loads(line))
    time.sleep(chance.choice([0, 0, 0.003, 0.02]))
    victim = chance.choice(["front end", "host", "both"])
    for host in live_sessions() if victim != "front end" else ():
        with suppress(ProcessLookupError):
            os.kill(host["pid"], signal.SIGKILL)
    if victim != "host":
        front_end.kill()
    return victim


@pytest.mark.parametrize("number", range(40 if LONG else 2))
def test_no_card_step_or_answer_is_lost(project, number):
    chance, mark, mode = (
        random.Random(f"{SEED} {number}"),
        new_mark(),
        ["solo", "gated"][number % 2],
    )
    project.write(".oceancode/modes/gated.jsonc", GATED)
    project.commit()
    heard, victims, aftermath = [], [], Aftermath(project)
    access, capped = ["sandbox", "ask", "ask", "sandbox"][number % 4], chance.random() < 0.6
    with ScriptedServer(bills := Bills(partial(model, sandboxed=access == "sandbox"))) as server:
        project.configure(
            model=server.model("openai"),
            models={server.model("openai"): {"price": PRICE}},
            bounds={"max_cost": CAP} if capped else {},
            access=access,
            away={"park_after": "0.1s"},
        )
        for turn in range(KILLS_A_SESSION + 1):
            with subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("attached.py"), mode, str(turn)],
                cwd=project.root,
                env=with_mark(os.environ | server.env("openai") | aftermath.env, mark),
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            ) as front_end:
                victims += [kill_one(front_end, chance, heard)] if turn < KILLS_A_SESSION else []
                heard += [json.loads(line) for line in front_end.stdout if line.endswith(b"\n")]
        assert_none_left(mark)

    assert victims.count(None) == 0, "the work was over before its kills"
    assert not any((data_dir() / "live").iterdir())
    stored = StoredSession("last", project.root)
    log = {event["at"]: event for event in stored.events()}
    assert stored.outcome == "done" and not stored.cards
    assert all(log[event["at"]] == event for event in heard if "at" in event)

    cards = {each["id"]: each for each in log.values() if each["type"] == "ask"}
    answers = {
        each["id"]: each.get("answer") for each in log.values() if each["type"] == "ask_closed"
    }
    assert answers.keys() == cards.keys() and all(answers.values())
    for taken in (each for each in heard if each["type"] == "taken"):
        assert answers[taken["id"]] == {"choice": taken["choice"], "text": taken["text"]}
    # Only a command that a host's death cut off may ask for a second yes.
    asked = Counter(each["key"] for each in cards.values())
    again = [each for each in cards.values() if asked[each["key"]] > 1]
    assert all(each["kind"] == "permission" for each in again)
    assert len(cards) - len(asked) <= len(victims) - victims.count("front end")
    if mode == "gated":
        kinds = Counter(each["kind"] for each in cards.values())
        assert (kinds["preflight"], kinds["approval"]) == (1, 2)
    assert len(list(project.root.glob("step*"))) == TASKS // (2 if mode == "solo" else 1)
    aftermath.check(bills, capped=capped)
    print(f"\n{mode} {number}: {access}, {capped=}, {victims}, {aftermath.money}", end="")
