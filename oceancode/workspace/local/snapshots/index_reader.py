"""Reads an index's paths and its tree, with no git process if it is the same as the last time."""

import os
from pathlib import Path

from oceancode.workspace.local.git import split
from oceancode.workspace.local.snapshots.store import SnapshotStore

_CHECKSUM_BYTES = 20


class IndexReader:
    def __init__(self, store: SnapshotStore) -> None:
        self._store = store
        self._listed_from, self._listed = b"", b""
        self._tree_from, self._tree = b"", ""

    async def paths(self, index: Path) -> set[str]:
        if not (checksum := _checksum(index)) or checksum != self._listed_from:
            self._listed = await self._store.git_in_project(index, "ls-files", "-z")
            self._listed_from = checksum
        return set(split(self._listed))

    async def tree(self, index: Path) -> str:
        is_same = self._tree_from and self._tree_from == _checksum(index)
        if not (is_same and self._store.freshen(self._tree)):
            self._tree = await self._store.write_tree(index)
            self._tree_from = _checksum(index)  # git has noted the tree in the index.
        return self._tree


def _checksum(index: Path) -> bytes:
    """Return the checksum with which git ends an index, or nothing if it has none."""
    try:
        with index.open("rb") as file:
            file.seek(-_CHECKSUM_BYTES, os.SEEK_END)
            checksum = file.read()
    except OSError:
        return b""
    # With `index.skipHash`, the user's git writes zeros.
    return checksum if any(checksum) else b""
