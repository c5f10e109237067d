"""The prompt suggests commands after `/`, and files after `@`."""

import heapq
import re
from collections.abc import Mapping, Sequence

from oceancode_pager.widgets.menu import Item

_MAX_FILES = 50


def commands(typed: str, known: Mapping[str, tuple[str, str]]) -> list[Item]:
    """Return the commands that match. `known` maps each name to its usage and summary."""
    typed = typed.lower()
    names = [name for name in known if typed in name]
    names.sort(key=lambda name: (name != typed, not name.startswith(typed)))
    return [
        Item([f"/{name}", (f" {known[name][0]}", "quiet")], f"/{name} ", known[name][1])
        for name in names
    ]


def files(typed: str, paths: Sequence[str]) -> list[Item]:
    """Return the paths that hold the typed text or, failing that, its letters in order.

    A match in the file's name ranks above a match in its folder.
    """
    typed = typed.lower()
    found = [path for path in paths if typed in path.lower()]
    if not found:
        gaps = (f"[^{letter}]*+{letter}" for letter in map(re.escape, typed))
        found = list(filter(re.compile("".join(gaps), re.I).match, paths))

    def rank(path: str) -> tuple[bool, bool, int]:
        name = path.rpartition("/")[2].lower()
        return not name.startswith(typed), typed not in name, len(path)

    return [_file(path) for path in heapq.nsmallest(_MAX_FILES, found, key=rank)]


def _file(path: str) -> Item:
    folder, slash, name = path.rpartition("/")
    mention = f'@"{path}" ' if re.search(r"\s", path) else f"@{path} "
    return Item([(folder + slash, "quiet"), name], mention)
