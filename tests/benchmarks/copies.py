"""Times snapshots and copies in a repository of 20,000 files. Run it as a script."""

import asyncio
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from oceancode.workspace.local.copies import Copies
from oceancode.workspace.local.snapshots import Snapshots
from oceancode.workspace.place import Place

FILES, ROUNDS = 20_000, 5
figures = defaultdict(list)


def make_repository(root):
    noise = random.Random(0)
    files = [root / f"pkg{number // 100}" / f"file{number}.py" for number in range(FILES)]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(noise.randbytes(2000).hex())
        os.utime(file, (1e9, 1e9))
    identity = "-c user.name=Bench -c user.email=bench@example.com -c gc.auto=0"
    script = f"git init -q && git add -A && git {identity} commit -qm all && git gc -q"
    subprocess.run(script, shell=True, cwd=root, check=True)


async def timed(label, work):
    start = time.perf_counter()
    result = await work
    figures[f"{label} (ms)"].append((time.perf_counter() - start) * 1000)
    return result


async def longest_stall(work):
    task, longest = asyncio.ensure_future(work), 0
    while not task.done():
        start = time.perf_counter()
        await asyncio.sleep(0.001)
        longest = max(longest, time.perf_counter() - start - 0.001)
    figures["longest stall of the event loop during it (ms)"].append(longest * 1000)
    return task.result()


async def one_round(root):
    snapshots = Snapshots(root)
    await longest_stall(timed("first snapshot of a project", snapshots.baseline()))
    stored = sum(file.stat().st_size for file in snapshots.store.folder.rglob("*"))
    figures["size of the store then (MB)"].append(stored / 1e6)

    await timed("a later snapshot", Snapshots(root).take())

    copies = Copies(Place(root, root), "benchmark")
    copy = await timed("making the first copy", copies.open("a"))
    (copy.place.root / "new.py").write_text("new")
    await timed("bringing its work back", copies.bring_back([copy], print))
    await copies.remove()
    (root / "new.py").unlink()


def main():
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve() / "project"
        make_repository(root)
        for number in range(ROUNDS):
            os.environ["XDG_DATA_HOME"] = f"{folder}/data{number}"
            asyncio.run(one_round(root))
    for label, values in figures.items():
        print(f"{statistics.median(values):10.2f}  {label}")


if __name__ == "__main__":
    main()
