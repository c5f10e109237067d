"""Makes a task's git repository, and its line of the batch file."""

import json
import os
import re
import shlex
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from task_sets.task import Refusal, Task, Tests, run, write_files

_RUNNER = Path(__file__).with_name("run_tests.py")
_IGNORED = b"__pycache__/\n/build/\n/node_modules\n/target/\n/Cargo.lock\n"
# With no settings of the user's and a fixed date, the same task always gets the same commit.
_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{
        f"GIT_{who}_{key}": value
        for who in ("AUTHOR", "COMMITTER")
        for key, value in (("NAME", "Task"), ("EMAIL", "task@localhost"), ("DATE", "@0 +0000"))
    },
}


def rules(checkout: Path, out: Path) -> bytes:
    """Return settings that keep agents from the answers, and from what `verify` relies on.

    A `deny` needs no trust, and the system enforces it even under `--yes`.
    """
    answers = [checkout]
    with suppress(Refusal):  # The history of a worktree or a submodule lies elsewhere.
        history = (checkout / _git(checkout, "rev-parse", "--git-common-dir").strip()).resolve()
        if not history.is_relative_to(checkout):
            answers.append(history)
    permissions = {
        "read": {_pattern(each): "deny" for each in answers},
        "edit": {_pattern(out / name): "deny" for name in ("repos", "tools", "tasks.jsonl")},
    }
    return _json({"permissions": permissions})


def make(task: Task, tests: Tests, seconds: int, settings: bytes, out: Path) -> dict[str, str]:
    folder = out / "repos" / task.id
    ours = {
        ".gitignore": _IGNORED,
        "oceancode.json": settings,
        _RUNNER.name: _RUNNER.read_bytes(),
        "run_tests.json": _json({**asdict(tests), "solution": task.solution, "seconds": seconds}),
    }
    write_files(folder, task.files | ours)
    _git(folder, "init", "--quiet", "--template=", "--initial-branch=main")
    _git(folder, "add", "--all", "--force")
    _git(folder, "commit", "--quiet", "--message=Set the task")
    test_command = shlex.join([sys.executable, _RUNNER.name])
    judged = ", ".join(task.solution) + (" and new source files there" if tests.new_files else "")
    return {
        "id": task.id,
        "prompt": f"{task.prompt}\n\nOnly your work in {judged} is judged. "
        f"Run the tests with: {test_command}",
        "repo": str(folder),
        "test_command": test_command,
        "verify": shlex.join([sys.executable, "-I", str(folder / _RUNNER.name), "--verify"]),
    }


def _pattern(path: Path) -> str:
    """A rule would read more into these characters, and `?` matches each of them."""
    return re.sub(r"[*\[\]{}\\$]|\s$", "?", str(path))


def _json(value: object) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"


def _git(folder: Path, *arguments: str) -> str:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return run(folder, "git", *arguments, env=env | _GIT)
