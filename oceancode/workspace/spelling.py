"""Names as a folder spells them, where it would also answer to another case or accent form."""

import os
import sys
import unicodedata
from functools import cached_property
from pathlib import Path


class Speller:
    """It remembers the folders that it has listed, so make a new one for each look at the files."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listings: dict[str, tuple[set[str], dict[str, str]]] = {}

    @cached_property
    def ignores_case(self) -> bool:
        if sys.platform == "darwin":  # Even its case-sensitive disks fold accents.
            return True
        names = self._listing("")[0]
        other = next((name.swapcase() for name in names if name.swapcase() not in names), None)
        return other is not None and os.path.lexists(self._root / other)

    def spell(self, path: str) -> str:
        """`path`, relative to the root, with each part that exists as it is really written."""
        if not self.ignores_case:
            return path
        spelled = ""
        for part in path.split("/"):
            names, by_folded = self._listing(spelled)
            if part not in names and os.path.lexists(self._root / spelled / part):
                part = by_folded.get(_folded(part), part)
            spelled += f"{part}/"
        return spelled[:-1]

    def _listing(self, folder: str) -> tuple[set[str], dict[str, str]]:
        if folder not in self._listings:
            try:
                names = set(os.listdir(self._root / folder))  # noqa: PTH208
            except OSError:
                names = set()
            self._listings[folder] = names, {_folded(name): name for name in names}
        return self._listings[folder]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
