"""Turns a failed run of the tests into gaps."""

import re

from oceancode import is_failure, printable

DEFAULT_TIMEOUT = 3600
_MOST_LINES = 15
_TELLING = re.compile(r"(?i)fail|error|assert|\bexpected|panic|^not ok|^E\s|^\s*[✗✕×●]")
_NO_GAP = re.compile(r"\[… |\s*(PASS|ok|[✓✔√])\s|Traceback \(most|\s+\S+\($")
"""A pass is no gap, nor is a traceback's frame, or the mark of a cut, whose file is ever new."""
_FAILED_TEST = re.compile(r"(FAILED|ERROR) \S+\.\w+|E   ")
_MEANINGS = {
    124: "it did not end in time",
    125: "it flooded its output",
    126: "it cannot be run",
    127: "a program that it needs was not found",
}


def gaps_of(command: str, code: int, output: str) -> list[str]:
    """The first line says how the command ended."""
    meaning = f" ({_MEANINGS[code]})" if code in _MEANINGS else ""
    return [f"`{command}` exited {code}{meaning}", *_telling_lines(printable(output))]


def _telling_lines(output: str) -> list[str]:
    """Those that tell one failure from another. Runners sum up at the end, so the last count."""
    lines = [line for line in output.splitlines() if line.strip() and not _NO_GAP.match(line)]
    if named := list(filter(_FAILED_TEST.match, lines)):
        lines = [*named, lines[-1]]
    elif len(lines) > _MOST_LINES:
        telling = [line for line in lines if is_failure(line) or _TELLING.search(line)]
        lines = telling or lines
    tidied = dict.fromkeys(" ".join(line.strip("=_ ").split())[:300] for line in lines)
    # Passing tests with a word such as "error" in their names must not crowd out a failure.
    kept = sorted(filter(None, tidied), key=is_failure)[-_MOST_LINES:]
    return [line for line in tidied if line in kept]
