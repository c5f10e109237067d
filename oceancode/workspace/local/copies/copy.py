"""One copy, and the work that has been done in it."""

import asyncio
import hashlib
import json
import os
import re
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO, Protocol

from oceancode.paths import remove_tree, replace_file
from oceancode.records import record
from oceancode.workspace.generated import is_generated
from oceancode.workspace.local.copies import ignored_work
from oceancode.workspace.local.copies.dependencies import changed_dependencies
from oceancode.workspace.local.git import GitError, GitFailed, disk_errors
from oceancode.workspace.local.snapshots import Baseline, Snapshots
from oceancode.workspace.local.snapshots.store import LINK, Edit, FileEntry
from oceancode.workspace.place import Place


@dataclass(frozen=True)
class Patch:
    files: list[str]
    diff: str
    """The changes as text for a reader. Binary files are only named."""
    path: Path
    """The patch file, for `git apply` at the project's root. The file outlives the copy."""
    ignored: ignored_work.IgnoredWork


class Copy(Protocol):
    place: Place
    snapshots: Snapshots
    fresh: bool
    """True if the copy was just made, and False if it was reopened after a killed run."""

    async def patch(self) -> Patch:
        """Return the work done in the copy, whether committed or not."""

    async def restore(self, patch: Path) -> bool:
        """Put a lost copy's work into this fresh one. Return False if the patch no longer fits."""

    async def unsaved(self) -> list[str]:
        """Describe each change that no patch holds, such as a change to the dependencies."""

    async def travels_whole(self) -> bool:
        """Whether all that its tests may have rested on comes back with its patch."""

    def note_left_elsewhere(self, workspace: str, left: Mapping[str, bool]) -> None:
        """Note what only a workspace had, and whether the tests may have rested on each."""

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
    held_lock: BinaryIO | None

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

    async def restore(self, patch: Path) -> bool:
        with suppress(GitFailed):
            await self.snapshots.store.git(
                "apply", "--whitespace=nowarn", patch, files=self.place.root
            )
            return True
        return False

    async def unsaved(self) -> list[str]:
        made, carried = self._made_at(), self._read_made("carried")
        root = self.place.root
        found = await asyncio.to_thread(ignored_work.unsaved, root, self.origin, carried, made)
        return [*found, *self._left_elsewhere()]

    async def travels_whole(self) -> bool:
        left, made = (await self._work())[1].left, self._made_at()
        needed = [path for path in left if not (is_generated(path) or path.endswith(".log"))]
        needed += [path for path, matters in self._left_elsewhere().items() if matters]
        return not (needed or await changed_dependencies(self.snapshots, made))

    def note_left_elsewhere(self, workspace: str, left: Mapping[str, bool]) -> None:
        named = {f"{path} (in {workspace})": matters for path, matters in left.items()}
        with disk_errors():  # A resume may replay finished steps, so what was noted before stays.
            noted = json.dumps(self._left_elsewhere() | named)
            replace_file(self.folder / "elsewhere.json", noted.encode())

    def _left_elsewhere(self) -> dict[str, bool]:
        file = self.folder / "elsewhere.json"
        return dict(json.loads(file.read_bytes())) if file.exists() else {}

    def _made_at(self) -> int:
        return (self.folder / "whole.json").stat().st_mtime_ns

    async def _work(self) -> tuple[str, ignored_work.IgnoredWork]:
        """Return the tree to bring back, and the work that was done in ignored files."""
        root, snapshots, store = self.place.root, self.snapshots, self.snapshots.store
        whole, tree = await snapshots.baseline(), await snapshots.since(self.baseline)
        # A file that came from the origin is not work just because an ignore rule changed.
        surfaced = (p for p, edit in (await store.edits(tree, whole.tree)).items() if not edit.old)
        unseen, taken = {*whole.unseen, *surfaced}, await store.files(tree)
        with disk_errors():
            find = partial(ignored_work.find, root, self.origin, unseen, taken)
            ignored = await asyncio.to_thread(find, self._read_made("carried"))
            tree = await store.overlay(tree, await snapshots.capture(ignored.new))
            links = self._links_for_origin(await store.edits(self.baseline.tree, tree))
            return await store.overlay(tree, links), ignored

    def _links_for_origin(self, edits: dict[str, Edit]) -> dict[str, FileEntry | None]:
        """Return the changed symlinks as the origin should have them.

        A link that was only redirected when the copy was made gets its old target back. A link that
        leads into the copy is pointed at the same path in the origin.
        """
        root, relinked = self.place.root, self._read_made("relinked")
        links: dict[str, FileEntry | None] = {}
        for path, (old, new) in edits.items():
            if new and new.mode == LINK:
                if str(target := (root / path).readlink()) == relinked.get(path):
                    links[path] = old
                elif target.is_relative_to(root):
                    moved = os.fsencode(self.origin / target.relative_to(root))
                    links[path] = FileEntry(LINK, self.snapshots.store.put(moved))
        return links

    def _read_made(self, name: str) -> dict[str, str]:
        """Return one entry of `made.json`, which is written when the copy is made.

        Copies that version 0.1 made have no such file.
        """
        file = self.folder / "made.json"
        return dict(json.loads(file.read_bytes())[name]) if file.exists() else {}

    async def remove(self) -> None:
        await asyncio.to_thread(discard, self.folder)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def slug(name: str) -> str:
    """Return as much of a name as is safe in a folder's name, which may be nothing."""
    return re.sub(r"[^A-Za-z0-9]+", "-", name)[:30].strip("-")


def discard(folder: Path) -> None:
    """Delete a folder.

    It is renamed first, so that a kill cannot leave half a copy that looks complete.
    """
    with suppress(OSError):
        folder = folder.rename(folder.with_name(f"{uuid.uuid4().hex}.discarded"))
    remove_tree(folder)
