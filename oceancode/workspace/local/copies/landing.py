"""Turns the work of copies into trees that can be merged, and keeps what cannot come back."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from oceancode.paths import private_dir
from oceancode.text import name_files
from oceancode.workspace.local.copies.copy import Copy, Patch
from oceancode.workspace.local.copies.preparing import FileCopier
from oceancode.workspace.local.snapshots.store import SnapshotStore


async def gather(
    store: SnapshotStore, base: str, work: Iterable[tuple[Copy, Patch]], warn: Callable[[str], None]
) -> tuple[list[str], dict[str, int]]:
    """Return a tree for each copy that changed something, and the changed files' modes."""
    trees: list[str] = []
    modes: dict[str, int] = {}
    for copy, patch in work:
        # Two branches that each left the same ignored file, such as a log, do not conflict.
        duplicates = [path for path in patch.ignored.new if path in modes]
        if left := sorted([*patch.ignored.left, *duplicates]):
            kept = await _keep_ignored(copy, patch, left)
            warn(f"ignored files stayed behind in a copy: {name_files(left)}; they are in {kept}")
        if unsaved := await copy.unsaved():
            warn(f"this did not come back from a copy: {name_files(unsaved)}")
        modes = modes_of(copy, patch) | modes
        if patch.files:
            tree = await patched(store, base, patch.path)
            trees.append(await store.overlay(tree, dict.fromkeys(duplicates)))
    return trees, modes


def modes_of(copy: Copy, patch: Patch) -> dict[str, int]:
    statuses = copy.snapshots.store.statuses(patch.files)
    return {path: now.st_mode for path, now in statuses.items() if now}


async def _keep_ignored(copy: Copy, patch: Patch, paths: Sequence[str]) -> Path:
    """Copy these files to a folder beside the patch, and return that folder."""
    root, kept = copy.place.root, patch.path.with_suffix(".ignored")
    await FileCopier(root, private_dir(kept).resolve()).copy_all([root / path for path in paths])
    return kept


async def patched(store: SnapshotStore, base: str, patch: Path) -> str:
    async with store.scratch() as scratch:
        index = scratch / "index"
        await store.git("read-tree", base, index=index)
        await store.git("apply", "--cached", "--whitespace=nowarn", patch, index=index)
        return await store.write_tree(index)
