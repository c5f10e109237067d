"""Reuses the user's git index, so that the first snapshot need not hash and store every file.

The user's index says which files still match a committed blob. It is copied as the store's own
index, without the entries whose blobs may differ from the bytes on disk.
"""

import asyncio
import os
import shutil
from pathlib import Path

from oceancode.workspace.local.git import GitFailed, Repository, join, split
from oceancode.workspace.local.snapshots.store import SnapshotStore

_CONVERTED = ":(exclude,attr:!filter !working-tree-encoding)"


async def copy_user_index(store: SnapshotStore, index: Path) -> None:
    """Create `index` from the user's index. If theirs is missing or unreadable, create nothing."""
    repository = Repository.at(store.root)
    if not repository or len(head := await repository.head()) != 40:
        return
    try:
        await asyncio.to_thread(shutil.copy2, repository.folder / "index", index)
        # A blob that is only staged can become garbage with the next `git add`.
        staged = await store.git("diff-index", "--cached", "--name-only", "-z", head, index=index)
        converted = await repository.git("ls-files", "-z", "--", _CONVERTED)
        doubtful = await _untrusted_paths(store, index)
        if unwanted := doubtful.union(split(staged), split(converted)):
            await store.set_entries(index, dict.fromkeys(unwanted))
    except (GitFailed, FileNotFoundError):
        index.unlink(missing_ok=True)


async def committed_blobs(store: SnapshotStore) -> dict[str, str]:
    """Return the blob of each file that is, byte for byte, as it was committed."""
    async with store.scratch() as scratch:
        await copy_user_index(store, index := scratch / "index")
        if not index.exists():
            return {}
        try:
            changed = set(
                split(await store.git_in_project(index, "diff-files", "--name-only", "-z"))
            )
            lines = split(await store.git_in_project(index, "ls-files", "-z", "--stage"))
        except GitFailed:
            return {}
    return {path: line[7:47] for line in lines if (path := line.partition("\t")[2]) not in changed}


async def forget_lost_blobs(store: SnapshotStore, index: Path) -> None:
    """Drop the entries whose blobs the user's git has deleted, so that those are hashed again."""
    lines, sizes = await _entries_and_sizes(store, index)
    if "missing" in " ".join(sizes):
        lost = (line for line, size in zip(lines, sizes, strict=True) if not size.isdigit())
        await store.set_entries(index, dict.fromkeys(line.partition("\t")[2] for line in lost))


async def _untrusted_paths(store: SnapshotStore, index: Path) -> set[str]:
    lines, sizes = await _entries_and_sizes(store, index)

    def trusted(line: str, size: str) -> bool:
        # Any tag but H is a file that git was told not to look at, or one in conflict.
        # Converted line ends and `$Id$` show in the size.
        path = line.partition("\t")[2]
        try:
            on_disk = os.lstat(f"{store.root}/{path}").st_size  # A Path would triple the time.
        except OSError:
            return False
        return line.startswith("H 1") and not line.startswith("H 16") and size == str(on_disk)

    pairs = zip(lines, sizes, strict=True)
    return await asyncio.to_thread(
        lambda: {line.partition("\t")[2] for line, size in pairs if not trusted(line, size)}
    )


async def _entries_and_sizes(store: SnapshotStore, index: Path) -> tuple[list[str], list[str]]:
    r"""Return the index's lines, as `H 100644 <blob> 0\\t<path>`, and the size of each blob."""
    listed = await store.git("ls-files", "-z", "-v", "--stage", index=index, files=store.root)
    lines = split(listed)
    blobs = join(line[9:49] for line in lines).replace(b"\0", b"\n")
    sizes = await store.git("cat-file", "--buffer", "--batch-check=%(objectsize)", stdin=blobs)
    return lines, sizes.decode().splitlines()
