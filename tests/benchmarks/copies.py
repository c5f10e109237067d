"""What do snapshots and copies cost in a large repository, beside `git clone`?

    python tests/benchmarks/copies.py [FILES]

Two copies are what a Race pays before its attempts start: from the snapshot of a project that
was never seen before, until both are ready. They take turns with the clones, so that all meet the
same load. Nothing is deleted meanwhile, since ext4 is slow to reuse what was just freed. With
50,000 files, the default, that takes 4 GB of scratch space, and about two minutes.
"""

import asyncio
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from oceancode.workspace.local.copies import Copies
from oceancode.workspace.local.git import git
from oceancode.workspace.local.snapshots import Snapshots
from oceancode.workspace.place import Place

ROUNDS = 3
COPIES, AT_ONCE, IN_TURN = "two copies", "two clones at once", "two clones, one after the other"
seconds, cpu_seconds, stalls = defaultdict(list), defaultdict(list), defaultdict(list)


def make_repository(root, count):
    noise = random.Random(0)
    for number in range(count):
        file = root / f"pkg{number // 100}" / f"file{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(noise.randbytes(2000).hex())
        os.utime(file, (1e9, 1e9))
    identity = "-c user.name=Bench -c user.email=bench@example.com -c gc.auto=0"
    script = f"git init -q && git add -A && git {identity} commit -qm all && git gc -q"
    subprocess.run(script, shell=True, cwd=root, check=True)


async def timed(label, work):
    os.sync()  # Otherwise each would pay for writing out the files of the one before.
    start, cpu = time.perf_counter(), sum(os.times()[:4])
    task, longest = asyncio.ensure_future(work), 0
    while not task.done():
        asleep = time.perf_counter()
        await asyncio.wait([task], timeout=0.01)
        longest = max(longest, time.perf_counter() - asleep - 0.01)
    seconds[label].append(time.perf_counter() - start)
    cpu_seconds[label].append(sum(os.times()[:4]) - cpu)
    stalls[label].append(longest)
    return task.result()


async def at_once(*works):
    return await asyncio.gather(*works)


async def in_turn(*works):
    return [await work for work in works]


async def one_round(root, folder):
    def clones(*names):
        return [git("clone", "-q", root, folder / name, cwd=root) for name in names]

    os.environ["XDG_DATA_HOME"] = str(folder / "data")
    copies = Copies(Place(root, root), "benchmark")
    winner, _ = await timed(COPIES, at_once(copies.open("a"), copies.open("b")))
    await timed(AT_ONCE, at_once(*clones("a", "b")))
    await timed(IN_TURN, in_turn(*clones("c", "d")))

    (winner.place.root / "new.py").write_text("new")
    await timed("bringing a copy's work back", copies.bring_back([winner], print))
    (root / "new.py").unlink()
    copies.release()

    snapshots = Snapshots(root, folder / "snapshots")
    await timed("a project's first snapshot", snapshots.baseline())
    await timed("a later snapshot", snapshots.take())
    return sum(file.stat().st_size for file in snapshots.store.folder.rglob("*"))


def ratio(figures, clones):
    ratios = [a / b for a, b in zip(figures[COPIES], figures[clones], strict=True)]
    return f"{median(ratios):.2f} × ({min(ratios):.2f} to {max(ratios):.2f})"


def report(sizes):
    print("   time     CPU  longest stall of the event loop")
    for label in seconds:
        wall, cpu, stall = (median(each[label]) for each in (seconds, cpu_seconds, stalls))
        print(f"{wall:5.2f} s {cpu:5.2f} s {stall * 1e3:4.0f} ms  {label}")
    print(f"The store of the first snapshot takes {median(sizes) / 1e6:.1f} MB.")
    for clones in (AT_ONCE, IN_TURN):
        wall, cpu = ratio(seconds, clones), ratio(cpu_seconds, clones)
        print(f"Two copies against {clones}: time {wall}, CPU {cpu}", flush=True)


def main(files="50000"):
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve() / "project"
        make_repository(root, int(files))
        report([asyncio.run(one_round(root, root.with_name(str(n)))) for n in range(ROUNDS)])


if __name__ == "__main__":
    main(*sys.argv[1:])
