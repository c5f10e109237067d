"""Notices a change to inline tests in the languages for which there is no splice."""

import re
from collections import Counter

from oceancode.proof.suite.conventions import ending_of

_VITEST = re.compile(r"import\.meta\.vitest")
_OPENINGS = {
    "zig": re.compile(r"""^[ \t]*test\s*["\w{]""", re.M),
    "d": re.compile(r"\bunittest\s*\{"),
    "erl": re.compile(r"^-ifdef\(TEST\)|^\w+_test_?\(\)", re.M),
    "nim": re.compile(r"^[ \t]*runnableExamples", re.M),
    **dict.fromkeys(("js", "jsx", "mjs", "ts", "tsx", "mts"), _VITEST),
}
_ELIXIR_EXAMPLE = re.compile(r"^[ \t]*iex(?:\(\d+\))?>.*(?:\n[ \t]*[^\s\"].*)*", re.M)
_COMMENT = re.compile(r"^[ \t]*(?:/\*.*?(?:\*/|\Z)|/\+.*?(?:\+/|\Z))", re.M | re.S)


def tests_in(path: str, text: str) -> Counter[str]:
    """The text of each test, without its spacing."""
    ending = ending_of(path)
    if ending == "ex":
        blocks = _ELIXIR_EXAMPLE.findall(text)
    elif opening := _OPENINGS.get(ending):
        blocks = _blocks(_COMMENT.sub("", text), opening) if opening.search(text) else []
    else:
        blocks = []
    return Counter(" ".join(each.split()) for each in blocks)


def may_hold_tests(path: str) -> bool:
    return ending_of(path) in (*_OPENINGS, "ex")


def _blocks(text: str, opening: re.Pattern[str]) -> list[str]:
    """Find the tests. Each ends before the next line that is indented no more than its first."""
    blocks: list[list[str]] = []
    depth: int | None = None
    for line in filter(str.strip, text.split("\n")):
        indent = len(line) - len(line.lstrip())
        if depth is not None and (indent > depth or line.strip() == "{"):
            blocks[-1].append(line)
        elif opening.search(line) or opening.search(f"{line}{{"):
            blocks.append([line])
            depth = indent
        else:
            depth = None
    return ["\n".join(each) for each in blocks]
