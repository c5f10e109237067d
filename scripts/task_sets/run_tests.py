"""Runs this task's tests within a time limit, as `run_tests.json` says.

With `--verify`, it takes the solution from the working folder, and all else from its own folder.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

HERE = Path(__file__).resolve().parent


def run_tests(folder: Path, task: dict[str, Any]) -> int:
    deadline, env = time.monotonic() + task["seconds"], os.environ | task["env"]
    for command in task["commands"]:
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, process_group=0
        )
        try:
            if process.wait(deadline - time.monotonic()):
                return 1
        except subprocess.TimeoutExpired:
            print(f"The tests were stopped after {task['seconds']} s.", flush=True)
            return 1
        finally:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    return 0


def verify(work: Path, task: dict[str, Any]) -> int:
    """Nothing but the solution is copied, so no changed test or added hook can take effect."""
    names = (each.relative_to(work).as_posix() for each in work.rglob("*") if each.is_file())
    new = [n for n in names if re.fullmatch(task["new_files"], n) and not (HERE / n).exists()]
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = shutil.copytree(HERE, Path(temporary, "task"), ignore=lambda *_: [".git"])
        for name in *task["solution"], *new:
            source, target = work / name, folder / name
            if source.resolve() != source:
                print(f"{name} is a link, which could lead to the answer.")
                return 1
            target.unlink(missing_ok=True)
            if source.is_file():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
        return run_tests(folder, task)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    settings = json.loads((HERE / "run_tests.json").read_bytes())
    sys.exit(verify(Path.cwd(), settings) if "--verify" in sys.argv else run_tests(HERE, settings))
