"""What a task is, whichever set it comes from."""

import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


class Refusal(Exception):
    """The script cannot go on. The message has the cause and the remedy."""


class LeftOut(Exception):
    """One task could not be judged fairly, and the others can."""


@dataclass
class Task:
    id: str
    name: str
    language: str
    prompt: str
    files: dict[str, bytes]
    """The whole repository, by path. No answer is among them."""
    solution: list[str]
    """The files that the agent is to change."""
    tests: list[str]
    flaw: str = ""
    """Why the task would measure nothing."""


@dataclass
class Tests:
    commands: list[list[str]]
    """They run in order, and all must pass."""
    env: dict[str, str] = field(default_factory=dict)
    new_files: str = ""
    """A regular expression for the paths of new files that count as part of the solution."""


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def run(folder: Path, *command: str, env: Mapping[str, str] | None = None) -> str:
    done = subprocess.run(
        command,
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if done.returncode:
        raise Refusal(f"`{' '.join(command[:2])}` failed: {' '.join(done.stderr.split())[:400]}")
    return done.stdout
