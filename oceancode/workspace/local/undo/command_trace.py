"""Tells which of the changes that were seen during a command are that command's own.

The system says what was written, but not by whom. So where another may well have written, a file
counts as the command's only if its line names that file, and more exactly than any other line.
"""

import os
import re
from collections.abc import Callable
from dataclasses import field
from fnmatch import fnmatchcase
from pathlib import Path

from oceancode.records import record
from oceancode.workspace.local.snapshots.store import folders_above
from oceancode.workspace.local.undo.journal import Step

_WORD = r"""[^\s"'`;|&<>()=,:]+"""
_MOST_WORDS = 200


@record(eq=False)
class CommandTrace:
    """What the recorder saw while one command ran."""

    line: str = ""
    steps: list[Step] = field(default_factory=list)
    rivals: list["CommandTrace"] = field(default_factory=list)
    """The commands that were running at the same time."""
    surely_changed: set[str] = field(default_factory=set)
    """The files that changed while no other command was running."""
    is_closed: bool = False

    def meet(self, other: "CommandTrace") -> None:
        for one, rival in ((self, other), (other, self)):
            if not one.is_closed:
                one.rivals.append(rival)

    def add(self, steps: list[Step]) -> None:
        if not self.is_closed:
            self.steps += steps

    def close(self) -> None:
        """Nobody will ask what the command changed. As a job, it may yet run for days."""
        self.is_closed, self.steps, self.rivals = True, [], []

    def names(self, root: Path, cwd: Path) -> Callable[[str], int]:
        """Return a measure of how the line names a file.

        That is 2 for its own name, 1 for a pattern or a folder above it, and 0 for not at all.
        """
        words = list(dict.fromkeys(re.findall(_WORD, self.line)))[:_MOST_WORDS]
        places = {os.path.relpath(cwd / word, root) for word in words if word.strip("/")}
        patterns = [each for each in (*places, *words) if "*" in each or "?" in each]

        def measure(path: str) -> int:
            if path in places or path.rpartition("/")[2] in words:
                return 2
            is_below = "." in places or not places.isdisjoint(folders_above([path]))
            return int(is_below or any(fnmatchcase(path, each) for each in patterns))

        return measure
