"""Names as a folder spells them, where it would also answer to another case or accent form."""

import os
import sys
import unicodedata
from pathlib import Path

_ignoring_case: dict[Path, bool] = {}


def ignores_case(root: Path) -> bool:
    """Any name in the folder can tell, and the answer is kept once one has."""
    if sys.platform == "darwin":  # Even its case-sensitive disks fold accents.
        return True
    if root not in _ignoring_case:
        names = _names(root)
        if other := next((name.swapcase() for name in names if name.swapcase() not in names), None):
            _ignoring_case[root] = os.path.lexists(root / other)
    return _ignoring_case.get(root, False)


class Speller:
    """It remembers the folders that it has listed, so make a new one for each look at the files."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listings: dict[str, tuple[set[str], dict[str, str]]] = {}

    def spell(self, path: str) -> str:
        """`path`, relative to the root, with each part that exists as it is really written."""
        if not ignores_case(self._root):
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
            names = _names(self._root / folder)
            self._listings[folder] = names, {_folded(name): name for name in names}
        return self._listings[folder]


def _names(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))  # noqa: PTH208
    except OSError:
        return set()


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
