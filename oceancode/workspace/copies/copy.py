"""One copy, and the work that has been done in it."""

import asyncio
import hashlib
import json
import os
import shutil
import stat
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO, Protocol

from oceancode.paths import replace_file
from oceancode.records import record
from oceancode.workspace.copies import furnishing, ignored_work
from oceancode.workspace.git import GitError, disk_errors
from oceancode.workspace.place import Place
from oceancode.workspace.snapshots import Baseline, Snapshots
from oceancode.workspace.snapshots.store import Entry


@dataclass(frozen=True)
class Patch:
    files: list[str]
    diff: str
    """For reading: binary files are only named."""
    path: Path
    """For `git apply` at the project's root. It outlives the copy."""
    ignored: ignored_work.IgnoredWork


class Copy(Protocol):
    place: Place
    snapshots: Snapshots
    fresh: bool
    """Just made, as opposed to reopened with the work that a killed run left in it."""

    async def patch(self) -> Patch:
        """The work done in the copy, committed or not."""

    async def changed_dependencies(self) -> list[str]:
        """The folders of dependencies that the work has changed. They never come back."""

    async def remove(self) -> None: ...


@record
class LocalCopy:
    place: Place
    snapshots: Snapshots
    fresh: bool
    folder: Path
    origin: Path
    baseline: Baseline = field(repr=False)
    patches: Path
    hold: BinaryIO | None

    async def patch(self) -> Patch:
        if not self.place.root.is_dir():
            raise GitError(f"the copy at {self.place.root} is gone; run its step again")
        base, (now, ignored) = self.baseline.tree, await self._work()
        binary = await self.snapshots.store.git("diff-tree", "-p", "--binary", "-M", base, now)
        path = self.patches / f"{self.folder.name}-{digest(binary)}.patch"
        with disk_errors():
            await asyncio.to_thread(replace_file, path, binary)
        files = list(await self.snapshots.store.edits(base, now))
        return Patch(files, await self.snapshots.diff(base, now), path, ignored)

    async def changed_dependencies(self) -> list[str]:
        root, made = self.place.root, (self.folder / "whole.json").stat().st_mtime_ns
        folders = furnishing.dependency_folders(root, (await self.snapshots.baseline()).unseen)
        changed = partial(ignored_work.changed_since, moment=made)
        return await asyncio.to_thread(
            lambda: [f"{each.relative_to(root)}/" for each in filter(changed, folders)]
        )

    async def _work(self) -> tuple[str, ignored_work.IgnoredWork]:
        """The tree that is to come back."""
        root, snapshots, store = self.place.root, self.snapshots, self.snapshots.store
        whole, tree = await snapshots.baseline(), await snapshots.since(self.baseline)
        edits = await store.edits(self.baseline.tree, tree)
        # A change of ignore rules does not make work of what was carried over.
        surfaced = (p for p, edit in (await store.edits(tree, whole.tree)).items() if not edit.old)
        with disk_errors():
            unseen = {*whole.unseen, *surfaced}
            ignored = await asyncio.to_thread(
                ignored_work.find, root, self.origin, unseen, self.baseline
            )
            taken = await store.files(tree) if ignored.new or ignored.left else set()
            ignored = ignored_work.IgnoredWork(
                *([p for p in paths if p not in taken] for paths in (ignored.new, ignored.left))
            )
            entries: dict[str, Entry | None] = await snapshots.capture(ignored.new)
            for path, leads_to in _relinked(self.folder).items():
                if (
                    path in edits
                    and (root / path).is_symlink()
                    and str((root / path).readlink()) == leads_to
                ):
                    entries[path] = edits[path].old
            return await store.overlay(tree, entries), ignored

    async def remove(self) -> None:
        await asyncio.to_thread(discard, self.folder)


def _relinked(folder: Path) -> dict[str, str]:
    file = folder / "relinked.json"
    return dict(json.loads(file.read_bytes())) if file.exists() else {}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def discard(folder: Path) -> None:
    """Renamed first, so that a kill cannot leave half a copy that passes for a whole one."""
    with suppress(OSError):
        folder = folder.rename(folder.with_name(f"{uuid.uuid4().hex}.discarded"))
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # Some tools, such as Go, leave folders that cannot be written.
        for top, folders, _ in os.walk(folder):
            for inner in (Path(top, name) for name in folders):
                with suppress(OSError):
                    if not inner.is_symlink():
                        inner.chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)
