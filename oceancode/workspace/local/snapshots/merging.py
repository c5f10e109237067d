"""Merges two trees inside the store, without touching the project's files."""

import asyncio
from contextlib import suppress

from oceancode.workspace.local.git import GitFailed, split
from oceancode.workspace.local.snapshots.store import LINK, Edit, FileEntry, SnapshotStore


class Merge:
    """A three-way merge of trees that follows renames. `git merge-tree` would need git 2.38."""

    def __init__(self, store: SnapshotStore, base: str, ours: str, theirs: str) -> None:
        self._store = store
        self._base, self._ours, self._theirs = base, ours, theirs
        self.conflicts: set[str] = set()

    async def run(self) -> str:
        store = self._store
        ours = await store.edits(self._base, self._ours)
        theirs = await store.edits(self._base, self._theirs)
        result: dict[str, FileEntry | None] = {}
        if any(not (ours[p].new and theirs[p].new) for p in ours.keys() & theirs.keys()):
            result = await self._follow_renames(ours, theirs)
        for path, (old, new) in theirs.items():
            if path not in result:
                mine = ours[path].new if path in ours else old
                result[path] = await self._merge_file(path, old, mine, new)
        merged = await store.overlay(self._ours, result)
        # A file that replaced a folder, or the reverse, has pushed something else out.
        self.conflicts |= (await store.edits(self._ours, merged)).keys() - result.keys()
        return merged

    async def _follow_renames(
        self, ours: dict[str, Edit], theirs: dict[str, Edit]
    ) -> dict[str, FileEntry | None]:
        our_moves, their_moves = await self._renames(self._ours), await self._renames(self._theirs)
        result: dict[str, FileEntry | None] = {}
        for path in ours.keys() & theirs.keys() & (our_moves.keys() | their_moves.keys()):
            our_path, their_path = our_moves.get(path, path), their_moves.get(path, path)
            mine, new = ours[our_path].new, theirs[their_path].new
            target = their_moves.get(path, our_path)
            moved_apart = path != our_path != their_path != path
            onto_another = our_path != their_path and target in ours and target in theirs
            if moved_apart or onto_another or not (mine and new):
                self.conflicts.add(path)
            result[path] = None
            result[target] = await self._merge_file(target, ours[path].old, mine, new)
        return result

    async def _renames(self, tree: str) -> dict[str, str]:
        command = ("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R")
        fields = split(await self._store.git(*command, self._base, tree))
        return dict(zip(fields[1::3], fields[2::3], strict=True))

    async def _merge_file(
        self, path: str, old: FileEntry | None, mine: FileEntry | None, new: FileEntry | None
    ) -> FileEntry | None:
        if mine in (old, new):
            return new
        if new == old:
            return mine
        if old and mine and new and LINK not in (old.mode, mine.mode, new.mode):
            mode = new.mode if mine.mode == old.mode else mine.mode
            with suppress(GitFailed):
                return FileEntry(mode, await self._merge_lines(old.blob, mine.blob, new.blob))
        self.conflicts.add(path)
        return mine

    async def _merge_lines(self, old: str, mine: str, new: str) -> str:
        """Merge three blobs into one. Raises `GitFailed` if hunks overlap or a file is binary."""
        if mine in (old, new) or new == old:
            return mine if new == old else new
        store = self._store
        async with store.scratch() as scratch:
            for blob in (old, mine, new):
                content = await store.git("cat-file", "blob", blob)
                await asyncio.to_thread((scratch / blob).write_bytes, content)
            files = (scratch / mine, scratch / old, scratch / new)
            return await asyncio.to_thread(store.put, await store.git("merge-file", "-p", *files))
