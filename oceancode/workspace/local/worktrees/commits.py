"""Lets a snapshot store, whose hash is SHA-1, read the commits of a SHA-256 repository."""

import asyncio
import sys
from collections.abc import Collection
from functools import partial
from pathlib import Path

from oceancode.workspace.local.git import git, small_blobs
from oceancode.workspace.local.snapshots.store import FileEntry, SnapshotStore
from oceancode.workspace.local.worktrees.branches import users_git

SHA1_LENGTH = 40


async def as_committed(
    store: SnapshotStore, root: Path, commit: str, paths: Collection[str], rest: str
) -> str:
    """Return a tree in which `paths` are as in `commit`. Other files may be as in `rest`."""
    if len(commit) == SHA1_LENGTH:
        return commit
    found = {}
    for line in filter(None, (await users_git(root, "ls-tree", "-rz", commit)).split("\0")):
        about, _, path = line.partition("\t")
        mode, kind, blob = about.split()
        if path in paths and kind == "blob":
            found[path] = FileEntry(mode, blob)
    run = partial(git, cwd=root, user_settings=True)
    blobs = await small_blobs(run, {each.blob for each in found.values()}, largest=sys.maxsize)

    def stored() -> dict[str, FileEntry | None]:
        ours = {path: e._replace(blob=store.put(blobs[e.blob])) for path, e in found.items()}
        return dict.fromkeys(paths) | ours

    return await store.overlay(rest, await asyncio.to_thread(stored))
