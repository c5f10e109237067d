"""What does a waiting host cost, and does `ps` slow down as sessions pile up?

    python tests/benchmarks/hosts.py

It runs the `oceancode` on PATH, in a home of its own.
"""

import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
from growth import report

from oceancode.testing import call
from oceancode.testing.server import ScriptedServer

SECONDS = 60
ROUNDS = 21
WORK = [call("bash", command="echo one > a.txt"), call("read", path="a.txt")]
SCRIPT = [*WORK, call("question", question="Go on?"), "Waiting."]


def oceancode(home, env, *arguments):
    env = {"PATH": os.environ["PATH"], "HOME": str(home), **env}
    command = ["oceancode", *arguments]
    return subprocess.check_output(command, cwd=home / "project", env=env, stdin=subprocess.DEVNULL)


def start_waiting(home, server):
    """Leave a host with a parked card, and return what `ps` says of it."""
    subprocess.run(["git", "init", "-q", home / "project"], check=True)
    (home / "project/oceancode.json").write_text('{"away": {"park_after": "1s"}}')
    flags = "--model", server.model("anthropic"), "--max-cost", "5"
    oceancode(home, server.env("anthropic"), "-p", "--detach", *flags, "Work")
    while len(server.requests) < len(SCRIPT):
        time.sleep(0.1)
    return json.loads(oceancode(home, {}, "ps", "--json"))[0]


def measure_waiting(host):
    family = [host, *host.children(recursive=True)]

    def cpu():
        return sum(sum(each.cpu_times()[:2]) for each in family)

    time.sleep(3)
    before = cpu()
    time.sleep(SECONDS)
    report("A waiting host's CPU", f"{(cpu() - before) / SECONDS:.2%}", "0.5 %")
    own, *others = (each.memory_full_info() for each in family)
    report("Its memory", f"{own.rss / 1e6:.0f} MB", "60 MB")
    together = sum(each.pss for each in (own, *others)) / 1e6
    report("With its sandbox and watchers, shared pages once", f"{together:.0f} MB", "60 MB")


def store_copies(home, number):
    [live] = home.glob(".local/share/oceancode/projects/*/sessions/*")
    for n in range(number - 1):
        shutil.copytree(live, live.with_name(f"20260101-000000-{n:04x}"))


def seconds_of_ps(home):
    began = time.perf_counter()
    assert len(json.loads(oceancode(home, {}, "ps", "--json"))) == 1
    return time.perf_counter() - began


def main():
    with tempfile.TemporaryDirectory() as folder:
        homes, hosts = [Path(folder, "few"), Path(folder, "many")], []
        try:
            for home, number in zip(homes, (10, 1000), strict=True):
                with ScriptedServer(SCRIPT) as server:
                    hosts.append(psutil.Process(start_waiting(home, server)["pid"]))
                    time.sleep(0.5)
                store_copies(home, number)
            measure_waiting(hosts[0])
            rounds = [[seconds_of_ps(home) for home in homes] for _ in range(ROUNDS)]
            few, many = (median(each) * 1e3 for each in zip(*rounds, strict=True))
            report(
                "ps over 1,000 sessions", f"{many:.0f} ms, against {few:.0f} ms over 10", "equal"
            )
        finally:
            for home in homes[: len(hosts)]:
                session = json.loads(oceancode(home, {}, "ps", "--json"))[0]["id"]
                oceancode(home, {}, "sessions", "stop", session)


if __name__ == "__main__":
    main()
