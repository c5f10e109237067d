"""Times a copy whose commands run behind a line, against one here, in projects of several sizes.

    python tests/benchmarks/elsewhere.py [FILES ...]

The far side is this machine's Python over a pipe, so the figures have no network in them.
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from oceancode.redaction import Secrets
from oceancode.settings.project import Project
from oceancode.testing import TempProject
from oceancode.workspace.backend import Rights
from oceancode.workspace.local.copies import Copies
from oceancode.workspace.local.processes import Processes
from oceancode.workspace.place import Place
from oceancode.workspace.places import Places


class NoNetwork:
    def for_daemons(self):
        return self


async def measure(folder, files, name):
    project = TempProject(folder / f"{name}{files}")
    for number in range(files):
        project.write(f"src/{number // 100}/{number}.py", f"value = {number}\n" * 100)
    project.commit()
    settings, secrets = Project(project.root, project.root), Secrets()
    processes = Processes(settings, [], folder / "output", secrets)
    places = Places(settings, processes, secrets, [], lambda _, words: [sys.executable, *words])
    copy = await Copies(Place(project.root, project.root), "benchmark").open("a")
    began = time.perf_counter()

    async def work(backend):
        ready, times = time.perf_counter() - began, []
        await asyncio.sleep(2)  # Until then, new files are compared by content.
        for number in range(12):
            start = time.perf_counter()
            command = f"echo {number} > out.txt"
            await (await backend.spawn(command, Rights(sandboxed=True), NoNetwork())).wait()
            times.append(time.perf_counter() - start)
        return ready, statistics.median(times)

    ready, command = await places.work_in(copy, name, work)
    await processes.close()
    print(f"{files:>7} files {name or 'here':>9}: ready {ready:5.2f} s, a command {command:.3f} s")


with tempfile.TemporaryDirectory() as temporary:
    os.environ["HOME"] = temporary
    for size in map(int, sys.argv[1:] or [100, 2000, 20_000]):
        for where in ("", "elsewhere"):
            asyncio.run(measure(Path(temporary).resolve(), size, where))
