"""Follows the uncommitted changes with which a worktree began, as either side goes on."""

import json

from oceancode.paths import replace_file
from oceancode.workspace.local.snapshots import Snapshots
from oceancode.workspace.local.snapshots.merging import Merge
from oceancode.workspace.local.snapshots.store import FileEntry
from oceancode.workspace.local.worktrees.branches import users_git
from oceancode.workspace.local.worktrees.worktree import Worktree

SHA1_LENGTH = 40
"""A snapshot store cannot read the commits of a repository that has another format."""


async def note_carried(tree: Worktree) -> None:
    """Ask git, since a file under a filter or in a submodule differs from its commit anyway."""
    listed = await users_git(tree.root, "ls-files", "-zmo", "--exclude-standard")
    replace_file(tree.facts / "carried.json", json.dumps(listed.split("\0")[:-1]).encode())


class Carried:
    """In each method, `now` is a snapshot of the worktree."""

    def __init__(self, tree: Worktree, project: Snapshots, base: str) -> None:
        self._project, self._store, self._base = project, project.store, base
        self._commit, note = tree.start.commit, tree.facts / "carried.json"
        is_readable = note.exists() and len(self._commit) == SHA1_LENGTH
        self._names: set[str] = set(json.loads(note.read_bytes())) if is_readable else set()

    async def reverted(self, now: str) -> dict[str, FileEntry | None]:
        """Return the files that the worktree has put back as they were committed."""
        committed = await self._as_committed()
        differing = await self._store.edits(self._commit, now) if committed else {}
        return {path: entry for path, entry in committed.items() if path not in differing}

    async def orphaned(self, now: str) -> list[str]:
        """Return the files that only the project has put back, as if the changes had moved."""
        committed, reverted = await self._as_committed(), await self.reverted(now)
        theirs = await self._project.capture(committed.keys() - reverted.keys())
        put_back = {path for path, entry in theirs.items() if entry == committed[path]}
        return sorted(put_back & await self._store.files(now)) if put_back else []

    async def overwritten(self, now: str) -> set[str]:
        """Return the files in which the worktree no longer has those changes whole."""
        if not self._names:
            return set()
        merge = Merge(self._store, self._commit, now, self._base)
        lacking = await self._store.edits(now, await merge.run())
        return self._names & {*lacking, *merge.conflicts}

    async def _as_committed(self) -> dict[str, FileEntry | None]:
        edits = await self._store.edits(self._commit, self._base) if self._names else {}
        return {path: edit.old for path, edit in edits.items() if path in self._names}
