"""Reads Claude Code's settings files, in one way for every plugin that takes a key from them."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import field
from pathlib import Path
from typing import Any

from oceancode.documents import read_json, read_text
from oceancode.errors import CannotRun
from oceancode.records import record


@record
class ClaudeSettings:
    """One such file that exists."""

    path: Path
    top: Path
    """The folder that it is about. For the user's own file, that is the one which holds it."""
    is_users: bool
    """The user's own file needs no trust. A repository can hold even a `local` one."""
    data: dict[str, Any] = field(default_factory=dict)
    fault: str = ""
    """Why it cannot be read, if it cannot. Its `data` is then empty."""

    def repeated_keys(self) -> list[str]:
        """Name the keys that one object has twice. Only the last counts, as in Claude Code."""
        found: list[str] = []

        def note(pairs: list[tuple[str, Any]]) -> None:
            counts = Counter(key for key, _ in pairs)
            found.extend(key for key in counts if counts[key] > 1)

        with suppress(CannotRun, ValueError, RecursionError):  # With comments, a repeat is a fault.
            json.loads(read_text(self.path), object_pairs_hook=note)
        return found


def read(path: Path, top: Path, *, is_users: bool) -> ClaudeSettings:
    try:
        return ClaudeSettings(path, top, is_users, read_json(path))
    except CannotRun as error:
        return ClaudeSettings(path, top, is_users, fault=error.detail)
