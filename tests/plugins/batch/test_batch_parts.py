"""Seeded trials of the tasks' parser, the ledger, the results file and the sharing of the cap."""

import asyncio
import json
import os
import random
import sys
from contextlib import closing
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

from oceancode import CannotRun
from oceancode.testing.server import ScriptedServer
from oceancode_batch import warm_up
from oceancode_batch.folder import Folder
from oceancode_batch.ledger import Ledger
from oceancode_batch.on_ray import RaySeats, _actor_class
from oceancode_batch.purse import Purse, Want
from oceancode_batch.tasks import Entry, Tasks

GOOD = '{"id": "Ab", "prompt": "Fix é"}'


def read(file, content):
    file.write_bytes(content)
    with closing(Tasks(file)) as tasks:
        return [(tasks.load(entry), entry.digest) for entry in tasks.entries]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "b", "prompt": "x"', "not JSON"),
        ("[" * 100_000, "not a task"),
        ('{"id": "aB", "prompt": "x"}', "line 1 has the id"),
        ('{"id": "../b", "prompt": "x"}', "cannot name a file"),
        ('{"id": ".batch", "prompt": "x"}', "cannot name a file"),
        ('{"id": "b\\n", "prompt": "x"}', "cannot name a file"),
        ('{"id": "b"}', '"prompt" is missing'),
        ('{"id": "b", "id": "c", "prompt": "x"}', "twice"),
        ('{"id": "b", "prompt": "x", "verfy": "y"}', 'did you mean "verify"'),
        ('{"id": "b", "prompt": "x", "verify": " "}', "blank"),
        ('{"id": "b", "prompt": ["x"]}', "not text"),
        ('{"id": "b", "prompt": "x", "repo": "--upload-pack=x"}', "neither a path"),
        ('{"id": "b", "prompt": "x", "repo": "ext::sh -c x"}', "neither a path"),
        ('{"id": "b", "prompt": "x", "repo": "ssh://-oProxyCommand=x"}', "neither a path"),
        ('{"id": "b", "prompt": "x", "ref": "--all"}', "not a branch"),
        ("x" * 4_000_001, "over 4 MB"),
    ],
    ids=lambda text: text[:50],
)
def test_a_broken_line_is_refused_by_its_number(tmp_path, line, cause):
    with pytest.raises(CannotRun, match=f"tasks.jsonl: line 3: .*{cause}"):
        read(tmp_path / "tasks.jsonl", f"{GOOD}\n\n{line}\n".encode())


def test_a_file_means_the_same_however_it_is_saved_and_any_damage_is_only_refused(tmp_path):
    file, chance = tmp_path / "tasks.jsonl", random.Random(1)
    clean = f'{GOOD}\n{{"id": "7", "prompt": "x", "repo": "git@host:a/b.git"}}\n'
    saved = "\ufeff# Tasks\n\n" + clean.replace('"7"', '7, "ref": null').replace(
        "git@", " git@"
    ).replace("\n", " \r\n")
    assert read(file, saved.encode()) == read(file, clean.encode())
    for _ in range(300):
        damaged = bytearray(clean.encode())
        damaged[chance.randrange(len(damaged))] = chance.choice(b'"{}[]\\/.\n\0\xff-1')
        try:
            tasks = read(file, damaged)
        except CannotRun as refusal:
            assert "tasks.jsonl: line " in str(refusal)
        else:
            assert all((tmp_path / task.id).resolve().parent == tmp_path for task, _ in tasks)


def test_a_ledger_that_is_cut_off_anywhere_counts_all_that_was_promised(tmp_path):
    file, chance = tmp_path / "ledger", random.Random(2)
    ledger, counts_at, totals = Ledger(file), {}, {0: 0}
    for job in range(1, 13):
        for _ in range(chance.randint(1, 2)):
            counts_at[job] = counts_at.get(job, 0) + chance.random()
            ledger.hold(job, "a", counts_at[job], durably=False)
            totals[file.stat().st_size] = sum(counts_at.values())
        if chance.random() < 0.5:
            counts_at[job] /= 2
            ledger.settle(job, "a", counts_at[job])
            totals[file.stat().st_size] = sum(counts_at.values())
    whole = file.read_bytes()
    for cut in chance.sample(range(len(whole)), 60):
        file.write_bytes(whole[:cut])
        reopened = Ledger(file)
        reopened.hold(reopened.new_job(), "b", 1, durably=False)
        promised = totals[max(size for size in totals if size <= cut)]
        assert Ledger(file).total == pytest.approx(promised + 1)
    file.write_bytes(whole.replace(b"share", b"shore", 1))
    with pytest.raises(CannotRun, match="line 1 is damaged"):
        Ledger(file)


def test_results_that_are_cut_off_anywhere_keep_each_whole_line(tmp_path):
    entries = [Entry(id, f"digest-{id}", 0) for id in "abc"]
    lines = [{"id": e.id, "task": e.digest, "reason": "done", "verified": None} for e in entries]
    whole = "".join(json.dumps(line) + "\n" for line in lines)
    for cut in random.Random(3).sample(range(len(whole)), 15):
        with closing(Folder(tmp_path)) as folder:
            folder.results.write_text(whole[:cut])
            folder.take_stock()
            folder.rewrite(entries)
            missing = [i for i, entry in enumerate(entries) if not folder.is_done(entry)]
            assert len(missing) == 3 - whole[:cut].count("}")
            for index in reversed(missing):
                folder.add_result(entries[index], lines[index], b"")
            folder.rewrite(entries)
            assert folder.results.read_text() == whole


@pytest.mark.parametrize("seed", range(12))
async def test_the_cap_is_shared_without_overspending_deadlock_or_waste(
    tmp_path, monkeypatch, seed
):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    chance, file = random.Random(seed), tmp_path / "ledger"
    cap, jobs = chance.choice([0.3, 1, 3, 30]), chance.choice([1, 4, 16])
    queue = [10**6, *(chance.randint(1, 4) for _ in range(30))]
    purse, billed, finished = Purse(Ledger(file), cap), [], []
    purse.unfinished = len(queue)

    async def attempt(steps):
        if not (account := await purse.open("a")):
            return
        for _ in range(steps):
            want = Want(*(account.spent + more for more in (0.03, 0.1, 1)))
            if not await purse.ask(account, want, account.spent):
                break
            assert account.share >= want.least
            if cap - purse.spent > 2:  # Its room does not depend on how many others are at work.
                assert account.share == want.most
            billed.append(0.01)
            if chance.random() < 0.05:  # A kill at this moment would count all, and leave money.
                assert sum(billed) <= Ledger(file).total <= cap + 1e-9
                assert Ledger(file).total <= (cap + sum(billed)) / 2 + 0.1 or cap < 30
            for _ in range(chance.randrange(4)):
                await asyncio.sleep(0)
            spent = account.spent + 0.01
            purse.note_spending(account, spent, chance.choice([spent, None]))
            if account.spent > 3:
                break
        else:
            finished.append(account.spent)
            purse.note_finished(account.spent)
        purse.close(account, account.spent)

    async def seat():
        while queue:
            with purse.at_work():
                await attempt(queue.pop(0))
                purse.unfinished -= 1

    await asyncio.wait_for(asyncio.gather(*(seat() for _ in range(jobs))), 30)

    assert sum(billed) == pytest.approx(Ledger(file).total)
    assert sum(billed) <= cap
    assert len(finished) == 30 if cap >= 3 else sum(finished) > cap / 5  # A runaway may take half.


@pytest.mark.parametrize("jobs", [1, 4])
async def test_a_cap_that_pays_for_three_long_tasks_of_twelve_finishes_some(
    tmp_path, monkeypatch, jobs
):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    purse, finished = Purse(Ledger(tmp_path / "ledger"), 10), []
    purse.unfinished = 12
    queue = [*range(12)]

    async def attempt(account):
        for _ in range(30):
            want = Want(*(account.spent + more for more in (0.1, 0.2, 0.7)))
            if not await purse.ask(account, want, account.spent):
                return
            await asyncio.sleep(0)
            purse.note_spending(account, account.spent + 0.1, account.spent + 0.1)
        finished.append(account)
        purse.note_finished(account.spent)

    async def seat():
        while queue:
            queue.pop()
            with purse.at_work():
                if account := await purse.open("a"):
                    await attempt(account)
                    purse.close(account, account.spent)
                purse.unfinished -= 1

    await asyncio.wait_for(asyncio.gather(*(seat() for _ in range(jobs))), 30)

    assert len(finished) >= (3 if jobs == 1 else 1)


def test_ray_is_refused_with_the_remedy_if_it_is_not_there(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    with ScriptedServer([]) as server:
        address = server.url.removeprefix("http://")
        with pytest.raises(CannotRun, match=r"oceancode\[ray\]"):
            RaySeats(address)
    with pytest.raises(CannotRun, match="cannot reach Ray"):
        RaySeats(address)


async def test_a_node_says_if_it_lacks_this_version_of_ocean_code(monkeypatch):
    context = SimpleNamespace(get_node_id=lambda: "id")
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(get_runtime_context=lambda: context))
    seat = _actor_class()()
    assert (await seat.open("0.0.1"))[2].endswith(", and not 0.0.1")
    monkeypatch.setitem(sys.modules, "oceancode", None)
    assert (await seat.open("0.0.1"))[2].startswith("lacks Ocean Code")


def test_the_modules_that_are_loaded_ahead_exist():
    """The warm-up passes over a module that has moved, which would only slow every job."""
    names = f"{warm_up._MODULES} {warm_up._WHOLE_PACKAGES}".split()
    assert [name for name in names if not find_spec(name)] == []
