"""Merges work with the files as they are now, and writes all of the result or none of it."""

import asyncio
import json
import stat
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from oceancode.paths import holding
from oceancode.text import clip, name_files
from oceancode.workspace.local.git import GitError
from oceancode.workspace.local.snapshots import Snapshots, applying
from oceancode.workspace.local.snapshots.applying import Change, Version
from oceancode.workspace.local.snapshots.merging import Merge
from oceancode.workspace.local.snapshots.store import Edit, FileEntry, SnapshotStore, folders_above


class Conflict(Exception):
    """Two changes touch the same lines or the same file, so nothing was changed."""

    def __init__(self, files: Sequence[str], patches: Sequence[Path] = ()) -> None:
        self.files = list(files)
        self.patches = list(patches)
        kept = f" The work is kept in {', '.join(map(str, patches))}" if patches else ""
        super().__init__(f"Changes conflict in {name_files(files)}, so nothing was changed.{kept}")


async def merge_and_write(
    snapshots: Snapshots,
    base: str,
    trees: Sequence[str],
    modes: Mapping[str, int],
    receipt: Path,
    lock: BinaryIO,
) -> list[str]:
    """Apply to the working tree the changes that lead from `base` to each of `trees`.

    `modes` gives the file modes of new files. Returns the changed files, which are also written to
    `receipt` once all is done. `lock` stays held until then, even if this process dies.
    """
    store = snapshots.store
    works = [await store.edits(base, tree) for tree in trees]
    on_disk = await snapshots.capture({path for work in works for path in work})
    surroundings = base
    # The other files matter only if an edited file is gone, as it may have been renamed.
    if any(edit.old and not on_disk.get(path) for work in works for path, edit in work.items()):
        with suppress(GitError):
            surroundings = await snapshots.take()
    merged = now = await store.overlay(surroundings, on_disk)
    conflicts: set[str] = set()
    for tree in trees:
        merge = Merge(store, base, merged, tree)
        merged = await merge.run()
        conflicts |= merge.conflicts
    if conflicts:
        raise Conflict(sorted(conflicts))
    edits = await store.edits(now, merged)
    changes = await asyncio.to_thread(_as_changes, store, edits, modes)
    async with store.scratch() as scratch:
        sources = await store.write_out((new.blob for _, new in edits.values() if new), scratch)
        (scratch / "receipt").write_text(json.dumps(list(edits)))
        await write_atomically(
            store.root, changes, sources, scratch, [(scratch / "receipt", receipt)], lock
        )
    return list(edits)


def _as_changes(
    store: SnapshotStore, edits: Mapping[str, Edit], modes: Mapping[str, int]
) -> dict[str, Change]:
    """Add to `edits` what git does not track: full permissions, and the folders left empty."""
    going = {path for path, edit in edits.items() if not edit.new}
    emptied = folders_above(going) - folders_above(edits.keys() - going)
    statuses = store.statuses([*edits, *emptied], folders=True)
    now = {path: status.st_mode for path, status in statuses.items() if status}
    moved = {old.blob: now.get(path) for path, (old, new) in edits.items() if old and not new}
    changes = {path: Change(Version(now[path]), None) for path in emptied & now.keys()}
    for path, (old, new) in edits.items():
        before = Version(int(old.mode, 8), old.blob) if old else changes.get(path, (None,))[0]
        mode = now.get(path) if old else new and moved.get(new.blob)
        changes[path] = Change(
            before, with_permissions(new, mode or modes.get(path)) if new else None
        )
    return changes


def with_permissions(entry: FileEntry, like: int | None) -> Version:
    """Return `entry` with the permissions of the mode `like`, but with its own executable bit."""
    mode = int(entry.mode, 8)
    if stat.S_ISLNK(mode):
        return Version(mode | 0o777, entry.blob)
    if like is None or not stat.S_ISREG(like):
        return Version(mode, entry.blob)
    if (mode ^ like) & stat.S_IXUSR:
        like = like & ~0o111 if like & stat.S_IXUSR else like | (like & 0o444) >> 2
    return Version(like, entry.blob)


async def write_atomically(
    root: Path,
    changes: Mapping[str, Change],
    sources: Mapping[str, Path],
    scratch: Path,
    then_rename: Sequence[tuple[Path, Path]],
    lock: BinaryIO,
) -> None:
    """Make all of `changes` or none.

    On success each pair of `then_rename` is renamed from its first path to its second, which shows
    that the changes were made even if this process has died.
    """
    plan = {"root": root, "sources": sources, "changes": changes, "then_rename": then_rename}
    (scratch / "plan.json").write_text(json.dumps(plan, default=str))
    applier = asyncio.create_task(_run_applier(scratch / "plan.json", lock))
    try:
        await asyncio.shield(applier)
    finally:
        # Even a repeated cancellation must wait, because the applier reads from `scratch`.
        while not applier.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([applier])


async def _run_applier(plan: Path, lock: BinaryIO) -> None:
    with holding(plan.parent) as scratch:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-IS", applying.__file__, plan),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            pass_fds=[lock.fileno(), *scratch],
            start_new_session=True,
        )
    output, errors = await process.communicate()
    code = await process.wait()
    if code == applying.CONFLICT:
        raise Conflict(json.loads(output))
    if code < 0:
        raise GitError("writing the files was cut short; none is torn, so try again to complete it")
    if code:
        cause = clip(errors.decode(errors="replace").strip(), 400)
        raise GitError(f"could not write {cause}. Nothing was changed; fix that and try again")
