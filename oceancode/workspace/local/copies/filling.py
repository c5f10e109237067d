"""Fills a new working tree, and notes what it began with, so that its work can be told apart."""

import asyncio
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from oceancode.paths import replace_file
from oceancode.workspace.local.copies import preparing
from oceancode.workspace.local.copies.ignored_work import stamps
from oceancode.workspace.local.git import Repository, join, split
from oceancode.workspace.local.snapshots import Baseline, Snapshots


async def fill(
    origin: Path, snapshots: Snapshots, base: Baseline, folder: Path, include: Sequence[str]
) -> Baseline:
    """Give the tree of `snapshots` the files of `base`, and the ignored files that it needs."""
    root, store = snapshots.root, snapshots.store
    store.create()
    await store.git("read-tree", "-u", "--reset", base.tree, files=root)
    carried = await carry_ignored(origin, root, base, include)
    files = await store.files(base.tree)
    relinked = await asyncio.to_thread(preparing.FileCopier(origin, root).match_origin, files, base)
    await note_made(folder, root, relinked, carried)
    if relinked and (own := Repository.at(root)):
        tracked = relinked.keys() & split(await own.git("ls-files", "-z"))
        await own.git("update-index", "--assume-unchanged", "-z", "--stdin", stdin=join(tracked))
    # Ignored files that came from the origin are not work, even if the copy stops ignoring them.
    return Baseline(base.tree, await asyncio.to_thread(_present, root, base))


async def carry_ignored(
    origin: Path, root: Path, base: Baseline, include: Sequence[str]
) -> list[str]:
    """Copy the dependencies, and the ignored files that travel. Return the names of the latter."""
    included = await asyncio.to_thread(preparing.included, origin, include)
    included += await asyncio.to_thread(preparing.travelling, origin, base.unseen)
    dependencies = await asyncio.to_thread(preparing.dependency_folders, origin, base.unseen)
    await preparing.FileCopier(origin, root).copy_all([*dependencies, *included])
    return [str(path.relative_to(origin)) for path in included]


async def note_made(
    folder: Path, root: Path, relinked: Mapping[str, str], carried: Sequence[str]
) -> None:
    made = {"relinked": relinked, "carried": await asyncio.to_thread(stamps, root, carried)}
    replace_file(folder / "made.json", json.dumps(made).encode())


def save_baseline(file: Path, baseline: Baseline) -> None:
    replace_file(file, json.dumps([baseline.tree, list(baseline.unseen)]).encode())


def load_baseline(file: Path) -> Baseline | None:
    try:
        tree, unseen = json.loads(file.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return Baseline(tree, frozenset(unseen))


def _present(root: Path, base: Baseline) -> frozenset[str]:
    return frozenset(path for path in base.unseen if os.path.lexists(root / path))
