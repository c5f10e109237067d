"""One agent in a scratch home and repository, and one round of measures on it."""

import os
import re
import subprocess
import sys
from itertools import pairwise
from statistics import median

from side_by_side.model import Model, prompt_size
from side_by_side.processes import run_measured


class Trial:
    def __init__(self, agent, folder):
        self.agent, self.log = agent, folder / "output.txt"
        self.home, self.repo, self.tmp = folder / "home", folder / "repo", folder / "tmp"
        for each in (self.home, self.repo, self.tmp):
            each.mkdir(mode=0o700, parents=True)
        self.env = {"PATH": os.environ["PATH"], "SHELL": "/bin/bash", "LANG": "C.UTF-8"}
        self.env |= {"HOME": self.home, "TMPDIR": self.tmp, "XDG_RUNTIME_DIR": self.tmp}
        (self.repo / "main.py").write_text("print('hello')\n")
        self.output("git", "init", "--initial-branch=main")
        self.output("git", "add", ".")
        self.output("git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m.")

    def output(self, *command):
        return subprocess.check_output(command, cwd=self.repo, env=self.env, text=True)

    def require(self, condition, problem):
        if not condition:
            said = self.log.read_text(errors="replace")[-1000:]
            sys.exit(f"{self.agent.name}: {problem}. Its output ended:\n{said}")

    def version(self):
        return re.search(r"\d+\.\d+\S*", self.output(self.agent.command[0], "--version"))[0]

    def run(self, lines):
        """Have the agent run these shell commands. Return its cost, and the requests it made."""
        agent = self.agent
        with Model(agent.call("").tool, map(agent.call, lines)) as model:

            def filled(text):
                return text.replace("$URL", model.url).replace("$TMP", str(self.tmp))

            for name, text in agent.files.items():
                (self.home / name).parent.mkdir(parents=True, exist_ok=True)
                (self.home / name).write_text(filled(text))
            env = self.env | {name: filled(value) for name, value in agent.variables.items()}
            with self.log.open("wb") as log:
                options = {"cwd": self.repo, "env": env, "stdout": log, "stderr": log}
                cost = run_measured(agent.command, 0.05 if lines else 0.015, **options)
        requests = len(model.exchanges)
        self.require(cost.code == 0, f"it exited with {cost.code}")
        self.require(requests == len(lines) + 1, f"{requests} requests for {len(lines)} commands")
        return cost, model.exchanges

    def warm_up(self):
        """Fill the agent's caches, and make sure that a sandbox is on if the table says so."""
        outside = self.home / "outside.txt"
        self.run([f"touch {outside}"] if self.agent.is_sandboxed else ["true"])
        self.require(not outside.exists(), "the sandbox is not on")

    def echo(self, steps):
        # Only a shell turns the two spaces into one, so a copy of the command is no proof.
        cost, exchanges = self.run([f"echo step  {n} ran" for n in range(steps)])
        for n, exchange in enumerate(exchanges[1:]):
            self.require(f"step {n} ran".encode() in exchange.body, f"command {n} did not run")
        return cost, exchanges

    def write(self, steps):
        cost, exchanges = self.run([f"echo {n} > file{n}.txt" for n in range(steps)])
        for n in range(steps):
            file = self.repo / f"file{n}.txt"
            self.require(file.exists() and file.read_text() == f"{n}\n", f"{file} was not written")
            file.unlink()
        return cost, exchanges

    def round(self, starts, steps):
        """Return each figure by its label in the table."""
        short = [self.run([]) for _ in range(starts)]
        waits = [exchanges[0].arrived - cost.started for cost, exchanges in short]
        cpu_of_a_start = median(cost.cpu for cost, _ in short)
        figures = {
            "Start to first request (ms)": median(waits) * 1e3,
            "Peak memory, no step (MB)": median(cost.peak_bytes for cost, _ in short) / 1e6,
            "System prompt and tools (kB)": prompt_size(short[-1][1][0].body) / 1e3,
        }
        for label, workload in (("`echo`", self.echo), ("A write", self.write)):
            cost, exchanges = workload(steps)
            gaps = [after.arrived - before.answered for before, after in pairwise(exchanges)]
            figures |= {
                f"{label}: a step, of the last 20 (ms)": median(gaps[-20:]) * 1e3,
                f"{label}: CPU a step (ms)": (cost.cpu - cpu_of_a_start) / steps * 1e3,
                f"{label}: peak memory (MB)": cost.peak_bytes / 1e6,
            }
        return figures
