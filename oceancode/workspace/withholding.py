"""Takes the files that a model may not read out of a diff."""

import codecs
import os
import re
from collections.abc import Callable

_START = "diff --git "


def without_unreadable(diff: str, may_read: Callable[[str], bool]) -> str:
    """Put a note in place of each such file's part of git's diff. Paths start at the tree's top."""
    parts = re.split(f"(?m)^(?={_START})", diff)
    for index, part in enumerate(parts):
        if part.startswith(_START) and not all(map(may_read, _paths(part))):
            header = part.partition("\n")[0]
            parts[index] = f"{header}\n[This file changed, but the read rules withhold its diff.]\n"
    return "".join(parts)


def _paths(part: str) -> list[str]:
    head = re.split(r"(?m)^(?:@@|--- )", part, maxsplit=1)[0]
    if moved := re.findall(r"(?m)^(?:rename|copy) (?:from|to) (.*)$", head):
        return list(map(_unquoted, moved))
    # The header names the one path twice, and a path may have spaces.
    both = head.partition("\n")[0].removeprefix(_START)
    return [_unquoted(both[: len(both) // 2]).removeprefix("a/")]


def _unquoted(path: str) -> str:
    if not path.startswith('"'):
        return path
    return os.fsdecode(codecs.decode(path[1:-1].encode(), "unicode_escape").encode("latin-1"))
