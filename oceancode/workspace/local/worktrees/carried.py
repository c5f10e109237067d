"""Follows the uncommitted changes with which a worktree began, as either side goes on."""

import json

from oceancode.paths import replace_file
from oceancode.workspace.local.snapshots import Snapshots
from oceancode.workspace.local.snapshots.merging import Merge
from oceancode.workspace.local.snapshots.store import FileEntry
from oceancode.workspace.local.worktrees.branches import users_git
from oceancode.workspace.local.worktrees.commits import as_committed
from oceancode.workspace.local.worktrees.worktree import Worktree


async def note_carried(tree: Worktree) -> None:
    """Ask git, since a file under a filter or in a submodule differs from its commit anyway."""
    listed = await users_git(tree.root, "ls-files", "-zmo", "--exclude-standard")
    replace_file(tree.facts / "carried.json", json.dumps(listed.split("\0")[:-1]).encode())


class Carried:
    """In each method, `now` is a snapshot of the worktree."""

    def __init__(self, tree: Worktree, project: Snapshots, base: str) -> None:
        self._project, self._store, self._base = project, project.store, base
        self._commit, note = tree.start.commit, tree.facts / "carried.json"
        self._root = tree.root
        self._carried: set[str] = set(json.loads(note.read_bytes())) if note.exists() else set()

    async def reverted(self, now: str) -> dict[str, FileEntry | None]:
        """Return the files that the worktree has put back as they were committed."""
        edits = await self._store.edits(self._base, now) if self._carried else {}
        if not (changed := self._carried & edits.keys()):
            return {}
        diff = ("diff", "--name-only", "-z", "--no-renames", "--ignore-submodules", self._commit)
        differing = (await users_git(self._root, *diff, "--")).split("\0")
        listed = await users_git(self._root, "ls-tree", "-rz", "--name-only", self._commit)
        committed, same = set(listed.split("\0")), changed.difference(differing)
        # git's diff says nothing of a file that it does not track, so that one must be gone.
        return {path: edits[path].new for path in same if path in committed or not edits[path].new}

    async def orphaned(self, now: str) -> list[str]:
        """Return the files that only the project has put back, as if the changes had moved."""
        committed, reverted = await self._as_committed(), await self.reverted(now)
        theirs = await self._project.capture(committed.keys() - reverted.keys())
        put_back = {path for path, entry in theirs.items() if entry == committed[path]}
        return sorted(put_back & await self._store.files(now)) if put_back else []

    async def overwritten(self, now: str) -> set[str]:
        """Return the files in which the worktree no longer has those changes whole."""
        if not self._carried:
            return set()
        merge = Merge(self._store, await self._start(), now, self._base)
        lacking = await self._store.edits(now, await merge.run())
        return self._carried & {*lacking, *merge.conflicts}

    async def _as_committed(self) -> dict[str, FileEntry | None]:
        edits = await self._store.edits(await self._start(), self._base) if self._carried else {}
        return {path: edit.old for path, edit in edits.items() if path in self._carried}

    async def _start(self) -> str:
        return await as_committed(self._store, self._root, self._commit, self._carried, self._base)
