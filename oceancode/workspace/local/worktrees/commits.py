"""Lets a snapshot store, whose hash is SHA-1, read the commits of a SHA-256 repository."""

import asyncio
import io
from collections.abc import Collection
from pathlib import Path

from oceancode.workspace.local.git import git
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
    names = "".join(f"{each.blob}\n" for each in found.values()).encode()
    batch = io.BytesIO(await git("cat-file", "--batch", cwd=root, stdin=names, user_settings=True))

    def stored() -> dict[str, FileEntry | None]:
        entries: dict[str, FileEntry | None] = dict.fromkeys(paths)
        for path, entry in found.items():
            size = int(batch.readline().split()[-1])
            entries[path] = entry._replace(blob=store.put(batch.read(size + 1)[:-1]))
        return entries

    return await store.overlay(rest, await asyncio.to_thread(stored))
