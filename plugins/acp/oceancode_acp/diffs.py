"""Turns a unified diff into the texts before and after, which is what an editor draws.

No file is read for this, so the texts hide the same secrets as the diff, and replay alike.
"""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

_HEAD = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")


@dataclass
class Hunk:
    path: Path
    old: str
    """This is empty for a new file. The SDK leaves a null out, and Toad then shows no diff."""
    new: str
    line: int
    """The first line that differs, in the new file."""


@dataclass
class Changes:
    hunks: list[Hunk] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What has no lines to show, such as a renamed or binary file, or a part that was left out."""


def read_diff(diff: str, root: Path, cwd: Path) -> Changes:
    """Git's form names files from the `root`, and a single edit's from `cwd`."""
    changes, base, name = Changes(), cwd, ""
    waiting = diff.removesuffix("\n").split("\n")[::-1]
    without_lines = ""
    while waiting:
        line = waiting.pop()
        if head := _HEAD.match(line):
            rows = list(_rows(waiting, int(head[1] or 1), int(head[3] or 1)))
            old, new = ("".join(text for mark, text in rows if mark != no) for no in "+-")
            same = next((n for n, (mark, _) in enumerate(rows) if mark != " "), 0)
            first = max(1, int(head[2]) + same)
            changes.hunks.append(Hunk(base / name, old, new, first))
            without_lines = ""
        elif line.startswith("diff --git "):
            changes.notes += filter(None, [without_lines])
            base, without_lines = root, line.rpartition(" b/")[2]
        elif line.startswith("--- "):
            name = _name_in(line).removeprefix("a/")
        elif line.startswith("+++ "):
            name = name if line == "+++ /dev/null" else _name_in(line).removeprefix("b/")
        elif line.startswith(("new file", "deleted file")):
            without_lines += f": {line.partition(' mode')[0]}"
        elif line.strip() and not line.startswith(("index ", "old mode", "rename to")):
            changes.notes.append(f"{without_lines}: {line}" if without_lines else line)
            without_lines = ""
    changes.notes += filter(None, [without_lines])
    return changes


def _name_in(header: str) -> str:
    """Git puts a tab after a name with a space, and writes an odd name as a string of C."""
    name = header[4:].removesuffix("\t")
    if name.startswith('"'):
        with suppress(ValueError, SyntaxError):
            return str(ast.literal_eval(name))
    return name


def _rows(waiting: list[str], old: int, new: int) -> Iterator[tuple[str, str]]:
    """Take a hunk's lines by their count, since a removed `-- a` reads like a file's header."""
    while waiting and (old > 0 or new > 0) and waiting[-1][:1] in (" ", "+", "-"):
        line = waiting.pop()
        old, new = old - (line[0] != "+"), new - (line[0] != "-")
        if is_last := bool(waiting) and waiting[-1].startswith("\\"):
            waiting.pop()
        yield line[0], line[1:] + ("" if is_last else "\n")
