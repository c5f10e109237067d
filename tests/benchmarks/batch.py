"""Does a batch get faster with `--jobs`, and does its driver stay small as the tasks grow?

    python tests/benchmarks/batch.py [STEPS…] [tasks] [crowd]

A number compares one job with 16, on tasks of so many steps. `tasks` compares 100 tasks with 1,000.
`crowd` weighs 100 attempts that are under way at once.
It runs the `oceancode` on PATH, in a home of its own, under a cap, against a scripted server.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
from growth import report

from oceancode.testing import Reply, call
from oceancode.testing.server import ScriptedServer

JOBS = 16


def model(steps, seconds):
    """Each task writes a file, runs a command, reads for the rest of its steps, and answers."""

    def answer(seen):
        step = len(seen.results)
        work = [call("write", path="new.txt", content="one\ntwo\n"), call("bash", command="ls")]
        calls = work[step : step + 1] or [call("read", path="a.txt", offset=step)]
        return (
            Reply("Done.", delay=seconds) if step == steps - 1 else Reply("", calls, delay=seconds)
        )

    return answer


def run(script, tasks, jobs, watch=lambda driver: None):
    """Return the seconds, the driver's peak memory, and the CPU seconds of the whole machine."""
    with (
        tempfile.TemporaryDirectory() as name,
        ScriptedServer(script, keep_requests=False) as server,
    ):
        home, project = Path(name), Path(name, "project")
        subprocess.run(["git", "init", "-q", project], check=True)
        (project / "a.txt").write_text("a line\n" * 100)
        lines = (json.dumps({"id": f"t{n}", "prompt": "Work. " * 300}) for n in range(tasks))
        (home / "tasks.jsonl").write_text("\n".join(lines))
        flags = "--jobs", str(jobs), "--max-cost", "1000", "--model", server.model("anthropic")
        began, cpu, peak = time.monotonic(), busy_seconds(), 0
        driver = psutil.Popen(
            ["oceancode", "batch", home / "tasks.jsonl", "--out", home / "out", *flags],
            cwd=project,
            env={"PATH": os.environ["PATH"], "HOME": name, **server.env("anthropic")},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        while driver.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, driver.memory_info().rss)
                watch(driver)
            time.sleep(0.05)
        assert driver.returncode == 0, (home / "out/report.md").read_text()
        return time.monotonic() - began, peak, busy_seconds() - cpu


def busy_seconds():
    times = psutil.cpu_times()
    return times.user + times.system


def measure_jobs(steps):
    one, many = (run(model(steps, 1), JOBS, jobs)[0] for jobs in (1, JOBS))
    words = f"{JOBS} tasks of {steps} steps: {one:.0f} s on one job, {many:.1f} s on {JOBS}"
    report(words, f"{one / many:.1f} ×", "12 ×")


def measure_tasks():
    (few, small, _), (many, large, cpu) = (run(model(3, 0), n, JOBS) for n in (100, 1000))
    report(f"100 tasks {few:.0f} s, 1,000 tasks {many:.0f} s", f"{many / few:.1f} ×", "10 ×")
    sizes = f"The driver's memory, {small / 1e6:.1f} MB and {large / 1e6:.1f} MB"
    report(sizes, f"{large / small - 1:+.1%}", "+20 %")
    print(f"The machine's CPU for each task: {cpu / 1000:.2f} s")


def measure_crowd(size=100):
    """Every attempt has run a command in its sandbox, and now waits for the model."""
    arrived, measured, usual = [], threading.Event(), model(3, 0)

    def answer(seen):
        if len(seen.results) == 2:
            arrived.append(seen)
            measured.wait()
        return usual(seen)

    def watch(driver):
        if len(arrived) == size and not measured.is_set():
            family = driver.children(recursive=True)
            each = sum(process.memory_full_info().pss for process in family) / size / 1e6
            print(f"{size} at once: {each:.0f} MB and {len(family) / size:.0f} processes each")
            print(f"The driver: {driver.memory_info().rss / 1e6:.0f} MB, {driver.num_fds()} files")
            measured.set()

    run(answer, size, size, watch)


if __name__ == "__main__":
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    for part in sys.argv[1:] or ("5", "10", "tasks", "crowd"):
        if part.isdecimal():
            measure_jobs(int(part))
        else:
            {"tasks": measure_tasks, "crowd": measure_crowd}[part]()
