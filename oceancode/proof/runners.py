"""Tells whether a command line is a run of the project's whole suite, and ends as that does."""

import re
import shlex
from pathlib import Path

_LAUNCHER = r"(?:(?:uv|poetry|pdm|hatch|pipenv) run )?(?:\S*/)?"
_PYTHON = rf"{_LAUNCHER}python[\d.]* -m "
_RUNNERS = {
    rf"(?:{_PYTHON}|{_LAUNCHER})pytest": r"-[qvxsl]+|-r\w+|--(?:quiet|verbose|no-header|tb=\w+)",
    rf"{_PYTHON}unittest(?: discover)?": r"-[qvb]|--verbose",
    r"(?:npm|pnpm|yarn)(?: run)? test": r"-s|--silent",
    r"node --test": r"--test-reporter=\w+",
    r"go test": r"-v|-race|-count=1",
    r"cargo test": r"-q|--quiet|--offline|--locked|--no-fail-fast",
    r"make test": r"-s",
}
"""Each well-known runner, with the flags that change how it reports but not what it runs."""
_EVERYTHING = {"go test": [["./..."]], "cargo test": [[], ["--workspace"], ["--all"]]}
"""The arguments with which a runner runs all of a project. The other runners take none."""
_CHANGE_OF_FOLDER = re.compile(r"""cd\s+('[^']*'|"[^"$`\\]*"|[\w./@+-]+)\s*&&\s*""")
_LONGEST = 4000
_FILTERS = "tail|head|cat|less|more|tee|cut|tr|ts"
_FILTERS_THAT_MAY_JUDGE = "sed|sort|uniq|grep -v"
"""These can decide the outcome for a program's output, though hardly for a test runner's."""
_LAST_FILTERS = r"""(?: *(?<!\|)\|&? *(?:{})(?: +(?:[\w./+=,-]+|'[^']*'|"[^"]*"))*)+$"""
_TOOLCHAIN = re.compile(r"pytest|unittest|npm|yarn|node(?= --test)|\bgo(?= test)|cargo|make")
_CANNOT_START = (126, 127)
_NO_RUNNER = re.compile(r"^\S*python[\d.]*: No module named|Missing script:|No rule to make", re.M)
_COUNT = re.compile(
    r"^(?:[#ℹ] tests |Ran |running )(\d+)(?: tests?\b.*)?$|^(no) tests ran|\[(no) test files\]$"
    r"|^(ok)\s+\S+\s+(?:[\d.]+s|\(cached\))|\b([1-9]\d*) (?:passed|failed|errors?)\b",
    re.M,
)


def runs_the_tests(line: str, test_command: str | None, root: Path, cwd: Path) -> bool:
    """With no `test_command`, any well-known runner counts, if it is told to run everything."""
    line, wanted = _bare(line), _bare(test_command or "")
    if line != wanted and (moved := _CHANGE_OF_FOLDER.match(line)):
        line, cwd = line[moved.end() :], cwd / shlex.split(moved[1])[0]
    if not line or len(line) > _LONGEST or "\0" in str(cwd):
        return False
    if known := _runner_and_arguments(line):
        whole = known[1] in _EVERYTHING.get(known[0], [[]])
        same = known == _runner_and_arguments(wanted) if wanted else whole
    else:
        same = line == wanted
    return same and cwd.resolve() == root.resolve()


def without_last_filters(command: str | None) -> str | None:
    """Drop a last `| tail` and the like, whose exit code would stand in for that of the tests."""
    command = (command or "").strip()
    if "|" not in command or len(command) > _LONGEST:
        return command or None
    filters = f"{_FILTERS}|{_FILTERS_THAT_MAY_JUDGE}" if _TOOLCHAIN.search(command) else _FILTERS
    return re.sub(_LAST_FILTERS.format(filters), "", command) or None


def could_not_start(code: int, output: str) -> bool:
    return code in _CANNOT_START or bool(code and _NO_RUNNER.search(output))


def found_no_test(output: str) -> bool:
    """Whether each well-known runner that reported says that it had nothing to run."""
    counts = ["".join(each) for each in _COUNT.findall(output[-100_000:])]
    return bool(counts) and all(each in ("0", "no") for each in counts)


def toolchain_of(line: str) -> str:
    """Name the toolchain of a well-known runner. Runners of one toolchain share their tests."""
    words = _TOOLCHAIN.findall(line) or [line]
    return {"unittest": "pytest", "npm": "node", "yarn": "node"}.get(words[-1], words[-1])


def without_change_of_folder(line: str) -> str:
    """Drop the `cd` from a line that `runs_the_tests`, so that it stays in a copy."""
    moved = _CHANGE_OF_FOLDER.match(line := line.strip())
    return line[moved.end() :] if moved else line


def _bare(line: str) -> str:
    return line.strip().removesuffix("2>&1").rstrip()


def _runner_and_arguments(line: str) -> tuple[str, list[str]] | None:
    if re.fullmatch(r"[\w./=@:+ -]+", line):  # After a pipe or a `;`, the exit code is another's.
        for runner, harmless in _RUNNERS.items():
            if found := re.fullmatch(rf"{runner}( .*)?", " ".join(line.split())):
                words = (found[1] or "").split()
                return runner, [word for word in words if not re.fullmatch(harmless, word)]
    return None
