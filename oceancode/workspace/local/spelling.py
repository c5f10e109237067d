"""Finds how a name is really spelled on a disk that ignores letter case or accent forms."""

import os
import sys
import unicodedata
from pathlib import Path

_ignoring_case: dict[Path, bool] = {}


def ignores_case(root: Path) -> bool:
    """Return whether the disk at `root` ignores case.

    Any name with a letter in it serves as the test, and the answer is cached once one is found.
    """
    if sys.platform == "darwin":  # Even case-sensitive disks on macOS ignore accent forms.
        return True
    if root not in _ignoring_case:
        names = _names(root)
        if other := next((name.swapcase() for name in names if name.swapcase() not in names), None):
            _ignoring_case[root] = os.path.lexists(root / other)
    return _ignoring_case.get(root, False)


class Speller:
    """Corrects paths to their spelling on disk.

    A speller caches the folders that it lists, so make a new one whenever the files may have
    changed.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listings: dict[str, tuple[set[str], dict[str, str]]] = {}

    def spell(self, path: str) -> str:
        """Return `path`, relative to the root, with each existing part spelled as on disk."""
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
