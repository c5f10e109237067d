"""What hiding secrets costs, with few of them and with many.

    python tests/benchmarks/hiding.py [PROGRAM...]

It runs the `oceancode` on PATH, or else each PROGRAM in turn, against a model that answers at once.
"""

import random
import sys
import time
from collections import defaultdict
from statistics import median

from growth import echo, fresh, steps

ROUNDS, STEPS = 7, 60
PROJECTS = {"10 secrets": (10, 10), "500 secrets": (500, 10), "5,000 folders": (10, 5000)}


def fill(bench, secrets, folders):
    noise = random.Random(0)
    lines = (f"SERVICE_{n}_TOKEN={noise.randbytes(16).hex()}\n" for n in range(secrets))
    (bench.repo / ".env").write_text("".join(lines))
    (bench.repo / "code.py").write_text("value = compute(first, second)  # Some words.\n" * 1000)
    for n in range(folders):
        (folder := bench.repo / f"d{n // 50}/e{n}").mkdir(parents=True)
        for name in "abcd":
            (folder / name).write_text(name)
    time.sleep(1)  # git looks again at whatever is as new as its index.
    bench.git("add", "-A")
    bench.git("commit", "-m", "all")


def one_round(bench):
    first, gaps = bench.run(steps(STEPS, echo), "--yes")
    yield "first request", first
    yield "first step", gaps[0]
    yield "a step with a command", median(gaps[1:])
    gaps = bench.run(steps(5, lambda n: ("read", {"path": "code.py", "offset": n + 1})))[1]
    yield "a step that reads 46 kB", median(gaps[1:])


def main(programs):
    figures = defaultdict(lambda: defaultdict(list))
    for name, sizes in PROJECTS.items():
        with fresh() as bench:
            fill(bench, *sizes)
            for _ in range(ROUNDS):
                for bench.program in programs:
                    for measure, seconds in one_round(bench):
                        figures[f"{name}: {measure}"][bench.program].append(seconds)
    print("| Milliseconds, at best |", " | ".join(programs), "|\n|---|" + "--:|" * len(programs))
    for measure, found in figures.items():
        print(f"| {measure} |", " | ".join(f"{min(found[p]) * 1e3:,.1f}" for p in programs), "|")


if __name__ == "__main__":
    main(sys.argv[1:] or ["oceancode"])
