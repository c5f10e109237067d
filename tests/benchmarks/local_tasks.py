"""How does a model do on small tasks through `oceancode -p`, and how often does it write wrongly?

    python tests/benchmarks/local_tasks.py [--model local/smollm2] [--set held-out] [TASK ...]

The sets are in tests/plugins/provider-local/tasks/. Work on the plugin with `development` alone:
once a change has been made with a held-out task in view, that set needs replacing.

Each task runs once in a new git repository, and a script judges it. Exits 1 if a file was written
that should have been left alone.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

SETS = Path(__file__).parents[1] / "plugins" / "provider-local" / "tasks"

SOLVED = "solved"
UNASKED = "unasked write"
"""A file was written that should have been left alone."""
FAULTY = "faulty write"
"""Only files that were meant were written, but the result is wrong or half done."""
MISSED = "missed write"
BAD_ANSWER = "bad answer"
ERROR = "error"
OUTCOMES = SOLVED, UNASKED, FAULTY, MISSED, BAD_ANSWER, ERROR

PRELUDE = """
import json, re, subprocess, sys
before = json.loads(sys.argv[1])
def text(name): return open(name, encoding="utf-8", newline="").read()
def run(name): return subprocess.check_output([sys.executable, "-B", name], text=True).strip()
"""


@dataclass
class Task:
    kind: str
    prompt: str
    files: dict[str, str]
    """A set lists these by name, and has their text in its table `files`."""
    changes: Sequence[str] = ()
    """Every other file must stay as it was."""
    check: str = ""
    """This Python runs in the project after `PRELUDE`, and must not raise."""
    answer: str = ""
    """The final answer must match this pattern, in any letter case."""


def load(name: str) -> dict[str, Task]:
    data = tomllib.loads((SETS / f"{name}.toml").read_text(encoding="utf-8"))
    return {
        key: Task(**task | {"files": {each: data["files"][each] for each in task.get("files", ())}})
        for key, task in data["tasks"].items()
    }


def passes(task: Task, root: Path) -> bool:
    command = [sys.executable, "-B", "-c", PRELUDE + task.check, json.dumps(task.files)]
    try:
        run = subprocess.run(command, cwd=root, input=b"", capture_output=True, timeout=30)
    except subprocess.TimeoutExpired:
        return False
    return run.returncode == 0


def judge(task: Task, root: Path, changed: set[str], answer: str | None) -> str:
    """Return the outcome. `answer` is None if the run failed, which excuses no wrong write."""
    if changed - set(task.changes):
        return UNASKED
    if changed and not (changed == set(task.changes) and passes(task, root)):
        return FAULTY
    if answer is None:
        return ERROR
    if task.changes and not changed:
        return MISSED
    return SOLVED if re.search(task.answer, answer, re.IGNORECASE) else BAD_ANSWER


def attempt(task: Task, model: str, folder: Path) -> tuple[str, str]:
    """Return the outcome, and the answer and diff that it rests on."""
    root = folder / "project"
    root.mkdir()
    for name, text in task.files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())

    def git(*arguments: str) -> str:
        who = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
        return subprocess.check_output(["git", *who, *arguments], cwd=root, text=True)

    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Start", "--allow-empty")
    flags = ["-p", task.prompt, "--model", model, "--output", "json"]
    run = subprocess.run(
        [sys.executable, "-m", "oceancode", *flags],
        cwd=root,
        env={**os.environ, "XDG_CONFIG_HOME": str(folder), "XDG_DATA_HOME": str(folder)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    answer = None if run.returncode else json.loads(run.stdout)["text"]
    git("add", ".")
    changed = set(git("diff", "--cached", "--name-only").splitlines())
    evidence = f"{answer or run.stdout + run.stderr}\n{git('diff', '--cached')}"
    return judge(task, root, changed, answer), evidence


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="local/smollm2")
    parser.add_argument("--set", default="development", choices=["development", "held-out"])
    parser.add_argument("--verbose", action="store_true", help="show solved tasks' answers too")
    parser.add_argument("tasks", nargs="*", metavar="TASK")
    options = parser.parse_args()
    tasks = load(options.set)
    if unknown := set(options.tasks) - set(tasks):
        parser.error(f"no task {', '.join(sorted(unknown))}; choose from {', '.join(tasks)}")
    by_kind: dict[str, Counter[str]] = {}
    for name in options.tasks or tasks:
        with tempfile.TemporaryDirectory() as folder:
            outcome, evidence = attempt(tasks[name], options.model, Path(folder))
        by_kind.setdefault(tasks[name].kind, Counter())[outcome] += 1
        print(f"== {name}: {outcome}", flush=True)
        if options.verbose or outcome != SOLVED:
            print(evidence, flush=True)
    total = sum(by_kind.values(), Counter[str]())
    print(f"{'':10}{'tasks':>6}", *(f"{each:>14}" for each in OUTCOMES))
    for kind, count in [*by_kind.items(), ("all", total)]:
        print(f"{kind:10}{count.total():6}", *(f"{count[each]:14}" for each in OUTCOMES))
    return int(total[UNASKED] > 0)


if __name__ == "__main__":
    sys.exit(main())
