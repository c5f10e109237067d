"""Recognises the lines of a command's output that tell of a failure."""

import re
from collections.abc import Iterator
from functools import cache

VERDICT, ERROR, MENTION = RANKS = range(3)
"""A line is a test runner's verdict, or an error message, or merely has a word such as `failed`."""

_PATTERNS = (
    r"(?<![A-Z_])FAIL(?:ED|URES?)?\b|^[ \t]*(?:not ok\b|[✗✕✘×●❌] )|^E   |Assertion(?:Error| fail)"
    r"|\bpanic(?::|ked at)|Segmentation fault|^[ \t]*(?:\d+\) )?Failure\b"
    # An earlier cut may have left a remark that says where the rest is.
    r"|left out …\] \[",
    r"(?<![A-Z_])(?:ERROR|FATAL|CRITICAL)\b|ERR!|(?:[Ee]rror|[Ff]atal|Exception)(?:\[\w+\])?:(?!:)"
    r"|\berror [A-Z]+\d|\d:\d+ +error |Traceback \(most|Exception in |undefined reference"
    r"|\*\*\* .*Error \d|command not found|Permission denied|No such file",
    r"(?i)\b(?:fail(?:s|ed|ing|ures?)?|errors?|exception|fatal|timed out)\b",
)
_STEMS = (
    ("FAIL", "Failure", "not ok", "E   ", "Assertion", "panic", "Segment", "left out", *"✗✕✘×●❌"),
    (
        *("ERR", "rror", "FATAL", "atal", "CRITICAL", "Exception", "Traceback", "undefined ref"),
        *("not found", "denied", "No such"),
    ),
    ("fail", "Fail", "FAIL", "rror", "ERROR", "xception", "atal", "imed out"),
)
"""A line of each rank holds one of these, and looking for them is far quicker than matching."""
_PASSED = r"^\W*(?:PASS(?:ED)?|ok)\b|^\s*[✓✔√]|\bPASSED\b|\.\.\. ok$"
_NONE_FAILED = r"(?i)\b(?:0|no) (?:fail|error)\w*|\b(?:fail|error)\w*[:= ] *0\b"
_NEAR = 200
"""Of a long line, only this many characters on each side of the telling word count."""


def candidates(text: str, rank: int, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Yield the span of each line that has a word of this rank, or of the part around the word."""
    for at in sorted(at for stem in _STEMS[rank] for at in _places(text, stem, start, stop)):
        if at < start:
            continue
        first, last = max(0, at - _NEAR), at + _NEAR
        # A cut within a line falls on a space if it can, so that no half of a key is shown.
        if not (begin := text.rfind("\n", first, at) + 1) and first:
            begin = text.find(" ", first, at) + 1 or first
        if not (end := text.find("\n", at, last) + 1):
            end = len(text) if last >= len(text) else text.rfind(" ", at, last) + 1 or last
        if _pattern(rank).search(text, begin, end):
            yield begin, end
        start = end


def rank_of(line: str) -> int | None:
    """Rank a line. A test that passed is no failure, whatever its name, and nor is `0 failed`."""
    line = re.sub(_NONE_FAILED, "", line)
    rank = next((rank for rank in RANKS if _pattern(rank).search(line)), None)
    if rank is not None and re.search(_PASSED, line) and not re.search(r"\bFAILED\b|^not ok", line):
        return None
    return rank


def is_failure(line: str) -> bool:
    """Whether a line is the verdict on a test that failed, or an error message."""
    has_stem = any(stem in line for rank in (VERDICT, ERROR) for stem in _STEMS[rank])
    return has_stem and rank_of(line) in (VERDICT, ERROR)


def shape(line: str) -> str:
    """Return what the repeats of a message have in common."""
    return re.sub(r"[\da-f]*\d[\da-f]*|\W+", "", line[: 2 * _NEAR])


@cache
def _pattern(rank: int) -> re.Pattern[str]:
    return re.compile(_PATTERNS[rank], re.MULTILINE)


def _places(text: str, stem: str, start: int, stop: int) -> Iterator[int]:
    while (at := text.find(stem, start, stop)) >= 0:
        yield at
        start = at + len(stem)
