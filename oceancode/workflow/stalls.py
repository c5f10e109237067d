"""Tells whether two passes ended with the same gaps."""

import re
from collections.abc import Iterable

_VARIES = re.compile(
    r"""
      (?<![\w.]) (?: \d+(?:[.,]\d+)? \s? (?:[nµum]?s|secs?|seconds?|mins?|minutes?|[mh]) )+ \b
    | \b duration\w* \W+ [\d.]+
    | \b (?: \d{4}-\d\d-\d\d[t\ ] )? \d\d?:\d\d:\d\d (?:[.,]\d+)?
    | \b 0x[0-9a-f]{6,}             # an object's address
    | \b pytest-\d+ | /tmp[\w-]{6,}  # temporary folders
    """,
    re.VERBOSE,
)


def same_gaps(these: Iterable[str], those: Iterable[str]) -> bool:
    """Compare two lists of gaps. Case, spacing, timings and order do not count."""
    return _comparable(these) == _comparable(those)


def _comparable(gaps: Iterable[str]) -> set[str]:
    lines = (" ".join(line.split()) for gap in gaps for line in gap.casefold().splitlines())
    return {_VARIES.sub("", line).replace(" ", "").strip("=.") for line in lines} - {""}
