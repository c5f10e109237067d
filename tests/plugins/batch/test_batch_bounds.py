"""The cap, the time bound, signals, kills and leases."""

import asyncio
import json
import re
import signal
from contextlib import suppress

import psutil
import pytest

from oceancode import Client, Launch
from oceancode.testing import Reply, call

MODEL = "openai-compatible/m"


def work_so_far(batch, id):
    return (batch.out / re.search(r"logs/\S+patch", batch.results()[id]["detail"])[0]).read_text()


def test_a_runaway_leaves_the_others_their_money_and_a_higher_cap_finishes_it(batch, project):
    def play(id, seen):
        steps = len(seen.results)
        more = call("write", path=f"{steps}.txt", content="x")
        return more if id == "runaway" and steps < 20 else "Done."

    batch.play = play
    batch.tasks("runaway", *"abcde")

    first = batch.run("--jobs", "2", env={"OCEANCODE_MAX_COST": "0.8"})

    assert first.returncode == 3, first.stderr
    assert batch.reasons() == {"runaway": "budget-exceeded", **dict.fromkeys("abcde", "done")}
    assert 0.6 < sum(batch.billed) <= 0.8
    assert "+++ b/0.txt" in work_so_far(batch, "runaway")
    assert sum(each["cost"] for each in batch.results().values()) == pytest.approx(
        sum(batch.billed)
    )

    project.configure(bounds={"max_cost": 100})
    assert batch.run().returncode == 3
    assert sum(batch.billed) <= 0.8

    assert batch.run("--max-cost", "3").returncode == 0
    assert " of a cap of $3.00.\n" in batch.report()


def test_a_cap_too_small_for_equal_shares_finishes_what_it_can(batch):
    batch.play = lambda *_: "Done."
    batch.tasks(*map(str, range(1000)))

    assert batch.run("--max-cost", "0.35").returncode == 3

    done = [id for id, reason in batch.reasons().items() if reason == "done"]
    assert len(batch.results()) == 1000
    assert len(done) == len(batch.billed) == 5


def test_requests_at_once_keep_their_full_length_and_fit_the_cap_together(batch, project):
    def play(id, seen):
        limits.add(seen.max_output)
        if "helper" in seen.task:
            return Reply("Helped.", delay=0.05)
        helpers = [call("agent", task=f"helper {n} of task:{id}", type="explore") for n in range(3)]
        return "Done." if seen.results else Reply(calls=helpers)

    limits, batch.play = set(), play
    project.configure(
        model=MODEL, models={MODEL: {"price": {"input": 1, "output": 100}, "max_output": 16_000}}
    )
    batch.tasks(*"abcd")

    assert batch.run("--max-cost", "8").returncode == 0

    assert (limits, len(batch.billed)) == ({16_000}, 20)
    shares = {}
    for line in map(json.loads, (batch.out / ".batch/ledger.jsonl").read_text().splitlines()[1:]):
        shares[line["job"]] = line.get("share", line.get("bill"))
        assert sum(shares.values()) <= 8


async def test_the_answer_to_a_stopped_request_is_not_taken_for_that_to_the_next(
    batch, project, monkeypatch
):
    async def until(kind):
        return await anext(each async for each in client.events() if each["type"] == kind)

    for name, value in batch.env.items():
        monkeypatch.setenv(name, value)
    batch.play = lambda *_: "Done."
    launch = Launch(cwd=project.root, bounds={"max_cost": 5}, asks_for_money=True)
    async with Client(launch) as client:
        await client.submit("task:a")
        await until("wants_money")
        client.send({"type": "interrupt"})
        await until("result")

        await client.submit("task:b")
        await asyncio.sleep(0.2)
        client.send({"type": "bound", "max_cost": 5})
        await until("wants_money")
        client.send({"type": "bound", "max_cost": 0})

        assert ((await until("result"))["reason"], batch.billed) == ("budget-exceeded", [])


def busy_commands(driver, batch, number):
    """Wait until so many attempts are in their command, and return those and their workers."""

    def sleeping():
        found = []
        for each in psutil.Process(driver.pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [each] * (each.cmdline() == ["sleep", "600"])
        return len(found) == number and found

    commands = batch.wait_for(sleeping)
    (nursery,) = psutil.Process(driver.pid).children()
    return commands, nursery.children()


def have_ended(processes):
    def has_ended(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(has_ended, processes))


def test_a_stopped_or_killed_driver_ends_its_attempts_and_the_cap_holds(batch, home):
    batch.play = lambda *_: call("bash", command="echo begun > new.txt; sleep 600")
    batch.tasks("a", "b", "c")

    driver = batch.start("--max-cost", "2", "--jobs", "2")
    commands, _ = busy_commands(driver, batch, 2)
    second = batch.run()
    assert (second.returncode, "another batch is running" in second.stderr) == (2, True)
    driver.terminate()
    assert driver.wait(30) == 130
    assert have_ended(commands)
    assert batch.reasons() == dict.fromkeys("abc", "interrupted")
    assert "+begun" in work_so_far(batch, "a")
    assert "Cost: $0.10 of a cap of $2.00.\n" in batch.report()

    driver = batch.start("--jobs", "2")
    commands, workers = busy_commands(driver, batch, 2)
    driver.kill()
    batch.wait_for(lambda: have_ended([*commands, *workers]))

    batch.play = lambda *_: Reply("Late.", delay=600)
    assert batch.run("--max-time", "1s", "--jobs", "1").returncode == 3
    assert batch.reasons() == dict.fromkeys("abc", "time-exceeded")

    batch.play = lambda *_: "Done."
    assert batch.run("--max-time", "none").returncode == 0
    assert sum(batch.billed) - 1e-9 <= sum(each["cost"] for each in batch.results().values()) <= 2
    assert "is counted for lost attempts" in batch.report()
    assert not list(home.glob(".local/share/oceancode/batch/*/*"))


def test_an_attempt_that_freezes_or_loses_its_lease_is_ended_and_tried_three_times(batch, home):
    batch.play = lambda *_: call("bash", command="sleep 600")
    batch.tasks("a")
    driver = batch.start("--max-cost", "5", lease=3)

    commands, (worker,) = busy_commands(driver, batch, 1)
    worker.suspend()
    batch.wait_for(lambda: have_ended([*commands, worker]))

    commands, (worker,) = busy_commands(driver, batch, 1)
    driver.send_signal(signal.SIGSTOP)
    batch.wait_for(lambda: have_ended([*commands, worker]))
    driver.send_signal(signal.SIGCONT)

    commands, (worker,) = busy_commands(driver, batch, 1)
    worker.kill()

    assert driver.wait(30) == 1
    batch.wait_for(lambda: have_ended(commands))
    assert len(batch.billed) == 3
    assert "lost 3 times" in json.dumps(batch.results()["a"])
    assert not list(home.glob(".local/share/oceancode/projects/*"))
