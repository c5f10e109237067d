"""Reads Aider's polyglot set: exercises from Exercism, in six languages."""

import json
import os
from pathlib import Path

from task_sets.languages import LANGUAGES
from task_sets.task import Refusal, Task

_DOCUMENTS = ("introduction.md", "instructions.md", "instructions.append.md")
_BUILT = ("__pycache__", "build", "node_modules", "target")
# These ask for a refactoring or for tests, so an agent that did nothing would be counted right.
_PASS_UNTOUCHED = {
    "go-counter",
    "go-ledger",
    "go-markdown",
    "java-ledger",
    "java-tree-building",
    "javascript-ledger",
}


def read(checkout: Path) -> list[Task]:
    return [
        _task(language, config.parents[1])
        for language in LANGUAGES
        for config in sorted(checkout.glob(f"{language}/exercises/practice/*/.meta/config.json"))
    ]


def _task(language: str, folder: Path) -> Task:
    config, files = folder / ".meta/config.json", _files(folder)
    try:
        listed = json.loads(config.read_bytes())["files"]
        for answer in listed.get("example", ()):
            files.pop(answer, None)
        # A manifest could switch the tests off, and Aider offers it to no model either.
        solution = [each for each in listed["solution"] if each != "Cargo.toml"]
        tests = list(listed["test"])
        if not (solution and tests and files.keys() >= {*solution, *tests}):
            raise ValueError("it must list a solution and tests, and they must exist")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise Refusal(f"{config} is damaged ({error}); restore it with git") from None
    documents = [folder / ".docs" / name for name in _DOCUMENTS]
    if not documents[1].exists():
        raise Refusal(f"{documents[1]} is missing; restore it with git")
    parts = [each.read_text("utf-8-sig", "replace").strip() for each in documents if each.exists()]
    parts.append(
        "Implement this. Keep the names that the tests use, and add no library to the project."
    )
    id = f"{language}-{folder.name}"
    flaw = "its tests pass before any work is done" if id in _PASS_UNTOUCHED else ""
    return Task(id, folder.name, language, "\n\n".join(parts), files, solution, tests, flaw)


def _files(folder: Path) -> dict[str, bytes]:
    """Answers lie in `.meta`, `.approaches` and `.articles`, and a link could lead to one."""
    files = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [each for each in folders if not each.startswith(".") and each not in _BUILT]
        for path in (Path(parent, name) for name in names):
            if not path.is_symlink():
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files
