"""Runs under a money cap, killed and resumed, against a server that bills all that it may."""

import json
import random
import signal
import threading
import time

import pytest

from oceancode import Usage
from oceancode.testing import Reply, call
from oceancode.testing.server import WIRES, ScriptedServer

from .campaign import LONG, SEED

INPUT, OUTPUT = 1, 5
"""Dollars a million tokens."""
GO_ON = [[], [], ["continue"], ["finish the job"]]


class Biller:
    """Bills each request as it arrives, whether or not its answer is ever read."""

    def __init__(self, chance):
        self.chance, self.billed, self.requests = chance, 0, 0
        self._lock = threading.Lock()

    def __call__(self, seen):
        with self._lock:
            chance = self.chance
            share = chance.choice([0.02, 0.1, 0.3, 1])
            usage = Usage(len(json.dumps(seen.body)) // 4, max(1, int(seen.max_output * share)))
            self.billed += (usage.input * INPUT + usage.output * OUTPUT) / 1e6
            self.requests += 1
            calls = [call("bash", command=f"echo {self.requests}")]
            if not seen.task.startswith("part") and chance.random() < 0.2:
                calls = [call("agent", task=f"part {n}") for n in range(3)]
            elif seen.task.startswith("part") and chance.random() < 0.6:
                calls = []
            if chance.random() < 0.05:
                return chance.choice([Reply(fault="drop"), Reply("Half", fault="mid-overload")])
            return Reply("Working.", calls, usage=usage, delay=chance.random() * 0.03)


@pytest.mark.parametrize("number", range(100 if LONG else 4))
def test_the_server_never_bills_more_than_the_cap(project, number):
    chance = random.Random(f"{SEED} {number}")
    wire, cap, biller = WIRES[number % len(WIRES)], chance.choice([1, 1.5, 2]), Biller(chance)
    with ScriptedServer(biller) as server:
        price = {"input": INPUT, "output": OUTPUT, "cached": INPUT}
        project.configure(models={server.model(wire): {"price": price, "max_output": 10_000}})
        flags, capped = ["-p", "--output", "json"], ["--max-cost", str(cap)]
        words = ["go", "--model", server.model(wire), *capped]
        for _ in range(3):
            with project.start(*flags, *words, env=server.env(wire)) as process:
                process.stdin.close()
                moment = biller.requests + chance.randint(1, 4)
                while biller.requests < moment:
                    assert process.poll() is None, process.stderr.read()
                    time.sleep(0.001)
                time.sleep(chance.choice([0, 0, 0.02]) * chance.random())
                process.send_signal(chance.choice([signal.SIGKILL] * 3 + [signal.SIGINT]))
                process.wait()
            words = ["--continue", *chance.choice(GO_ON), *chance.choice([[], capped])]
        result = json.loads(project.cli(*flags, *words, env=server.env(wire)).stdout)
    (session,) = json.loads(project.cli("sessions", "list", "--json").stdout)
    print(f"cap {cap}: billed {biller.billed / cap:.3f}, booked {session['cost'] / cap:.3f} of it")
    assert result["reason"] == "budget-exceeded"
    assert biller.billed <= session["cost"] + 1e-6 <= cap + 2e-6
