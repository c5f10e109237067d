"""Searches a working tree for files that hold secrets, from the top down and a little at a time."""

import os
from collections import deque
from itertools import islice

from oceancode.workspace.generated import DEPENDENCY_FOLDERS
from oceancode.workspace.local.secret_files.files import Files
from oceancode.workspace.local.secret_files.names import kind_of
from oceancode.workspace.local.secret_files.rotation import Rotation
from oceancode.workspace.local.secret_files.stamps import Stamp, has_changed, stamp_of

_SKIPPED = DEPENDENCY_FOLDERS | {".git", ".hg", ".jj"}
_UNLISTED = (0, 0, 0)
_MOST_FOLDERS = 30_000
_MOST_ENTRIES = 20_000
_SHARE = 1500
"""One piece of work lists about this many entries."""
_FOLDER_COST = 15
"""Opening a folder takes about as long as listing this many entries."""
_BYTES_AN_ENTRY = 4


class Tree:
    def __init__(self, root: str, cwd: str, files: Files) -> None:
        self._files = files
        self._stamps: dict[str, Stamp | None] = dict.fromkeys([root, cwd])
        self._pending = deque(self._stamps)
        self._rotation = Rotation()
        for folder in self._stamps:
            self._rotation.add(folder)

    @property
    def is_searched(self) -> bool:
        return not self._pending

    def search_on(self) -> None:
        self._work(self._pending)

    def search_again(self) -> None:
        self._pending = deque(self._stamps)

    def give_up(self) -> None:
        """Leave the rest of the search to `check`, so that no step waits for it again."""
        self._pending.clear()

    def check(self) -> None:
        """Look into the folders that are due, if they have changed, and into their new folders."""
        # Those that a search is about to reach can wait for it.
        left_to_search = _UNLISTED if self._pending else ()
        due = deque(each for each in self._rotation.due() if self._stamps[each] != left_to_search)
        self._work(due, _SHARE + len(due))
        self._pending += (folder for folder in due if self._stamps[folder] == _UNLISTED)

    def _work(self, queue: deque[str], left: int = _SHARE) -> None:
        while queue and left > 0:
            folder = queue.popleft()
            try:
                info = os.stat(folder)  # noqa: PTH116 (A `Path` takes longer to make than this.)
                if has_changed(info, self._stamps[folder]):
                    self._stamps[folder] = stamp_of(info)
                    left -= self._list(folder, queue)
            except OSError:
                pass
            left -= 1

    def _list(self, folder: str, queue: deque[str]) -> int:
        """Read a folder's secret files and queue its new folders. Return what that cost."""
        found, cost = [], _FOLDER_COST
        with os.scandir(folder) as entries:
            for entry in islice(entries, _MOST_ENTRIES):
                cost += 1
                if not entry.is_dir(follow_symlinks=False):
                    if kind := kind_of(entry.name):
                        found.append((entry.path, kind))
                elif entry.name not in _SKIPPED and self._is_new(entry.path):
                    queue.append(entry.path)
        # A sample says which values beside it are placeholders, so it goes first.
        found.sort(key=lambda each: each[1] != "sample")
        return cost + sum(self._files.follow(*each) for each in found) // _BYTES_AN_ENTRY

    def _is_new(self, folder: str) -> bool:
        if folder in self._stamps or len(self._stamps) >= _MOST_FOLDERS:
            return False
        self._stamps[folder] = _UNLISTED
        self._rotation.add(folder)
        return True
