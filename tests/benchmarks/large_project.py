"""What undo costs in a project of 20,000 tracked and 50,000 ignored files.

    python tests/benchmarks/large_project.py [PROGRAM...]

It runs the `oceancode` on PATH, or else each PROGRAM in turn, against a model that answers at once.
"""

import os
import random
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from statistics import mean, median

from growth import fresh, steps

ROUNDS, STEPS = 5, 200
WRITES = {
    "a command": lambda n: ("bash", {"command": f"echo {n} >> d0/0.txt; touch made-{n}"}),
    "an edit": lambda n: ("write", {"path": f"new-{n}.txt", "content": f"{n}"}),
}


def fill(bench):
    """The ignored files are data, which undo covers, and not dependencies, which it passes over."""
    noise = random.Random(0)
    (bench.repo / ".gitignore").write_text("data/\n")
    for top, files in (("", 20_000), ("data/", 50_000)):
        for n in range(files):
            path = bench.repo / f"{top}d{n // 100}" / f"{n}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(noise.randbytes(1000).hex())
    time.sleep(1)  # git looks again at whatever is as new as its index.
    bench.git("add", "-A")
    bench.git("commit", "-m", "all")
    os.sync()


def one_round(bench, figures):
    shutil.rmtree(bench.home / ".local", ignore_errors=True)
    os.sync()
    figures["First request"].append(bench.first_request())
    for (kind, write), which in zip([*WRITES.items()] * 2, ("first", "", "later"), strict=False):
        gaps = bench.run(steps(STEPS, write), "--yes")[1]
        ended = time.monotonic() - bench.times[-1][1]
        figures[f"A step with {kind}, median"].append(median(gaps[1:]))
        figures[f"A step with {kind}, mean"].append(mean(gaps[1:]))
        if which:
            figures[f"The first command of the project's {which} run"].append(gaps[0])
            figures["From the last answer to the exit"].append(ended)
        began, env = time.monotonic(), {"PATH": os.environ["PATH"], "HOME": bench.home}
        subprocess.run(
            [bench.program, "undo"], cwd=bench.repo, env=env, check=True, capture_output=True
        )
        figures["Undo of 200 files, the whole command"].append(time.monotonic() - began)


def main(programs):
    figures = {program: defaultdict(list) for program in programs}
    with fresh() as bench, fresh() as empty:
        fill(bench)
        for _ in range(ROUNDS):
            for program in programs:
                bench.program = empty.program = program
                figures[program]["First request, in an empty project"].append(empty.first_request())
                one_round(bench, figures[program])
    print("| Milliseconds |", " | ".join(programs), "|\n|---|" + "--:|" * len(programs))
    for measure in figures[programs[0]]:
        cells = (f"{median(figures[program][measure]) * 1e3:,.1f}" for program in programs)
        print(f"| {measure} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main(sys.argv[1:] or ["oceancode"])
