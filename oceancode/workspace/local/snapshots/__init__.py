"""Takes snapshots: the project's files at one moment, as a git tree in a store of our own."""

import asyncio
import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from oceancode.paths import project_data_dir
from oceancode.workspace.generated import is_test_output
from oceancode.workspace.local.git import GitError, GitFailed, disk_errors, join, split
from oceancode.workspace.local.small_ignored import small_ignored
from oceancode.workspace.local.snapshots.index_reader import IndexReader
from oceancode.workspace.local.snapshots.listing import REMEDY, FileLister
from oceancode.workspace.local.snapshots.store import FileEntry, SnapshotStore
from oceancode.workspace.local.snapshots.user_index import copy_user_index, forget_lost_blobs

LARGEST_FILE = 20 << 20
MOST_NEW_BYTES = 1 << 30


class Difference(NamedTuple):
    path: str
    status: Literal["added", "changed", "deleted"]


@dataclass(frozen=True)
class Baseline:
    """A snapshot against which later work is measured."""

    tree: str
    unseen: frozenset[str]
    """The paths that exist but are not in the tree, being ignored, huge or unreadable.

    A folder's path ends in a slash.
    """

    def hides(self, path: str) -> bool:
        folders = (path[: end + 1] for end, character in enumerate(path) if character == "/")
        return path in self.unseen or not self.unseen.isdisjoint(folders)


class Snapshots:
    def __init__(
        self,
        root: Path,
        folder: Path | None = None,
        *,
        alternates: Sequence[Path] = (),
        largest_file: int = LARGEST_FILE,
    ) -> None:
        self.root = root
        self.store = SnapshotStore(root, folder or project_data_dir(root) / "snapshots", alternates)
        self.largest_file = largest_file
        self._listing = FileLister(self.store)
        self._reader = IndexReader(self.store)
        self._fingerprinted, self._fingerprint = "", ""
        self._checked_alternates = False

    async def take(self) -> str:
        """Take a snapshot of the files as they are now, and return its tree id."""
        return (await self._take(baseline=False)).tree

    async def take_with_ignored(self) -> str:
        """Take a snapshot that has the small ignored files too. It is not for a model's eyes."""
        whole = await self._take(baseline=True)
        small = await asyncio.to_thread(small_ignored, self.root, whole.unseen)
        return await self.store.overlay(whole.tree, await self.capture(small))

    async def ignored_stamps(self) -> dict[str, int]:
        unseen = (await self._take(baseline=True)).unseen
        found = await asyncio.to_thread(
            lambda: self.store.statuses(set(small_ignored(self.root, unseen)))
        )
        return {path: status.st_mtime_ns for path, status in found.items() if status}

    async def fingerprint(self) -> str:
        """Digest the files as they are now, without those that running code leaves behind."""
        if (tree := await self.take()) != self._fingerprinted:
            rows = split(await self.store.git("ls-tree", "-r", "-z", tree))
            kept = (row for row in rows if not is_test_output(row.partition("\t")[2]))
            self._fingerprint = hashlib.sha256(join(kept)).hexdigest()[:20]
            self._fingerprinted = tree
        return self._fingerprint

    async def baseline(self) -> Baseline:
        self._checked_alternates = False
        return await self._take(baseline=True)

    async def since(self, baseline: Baseline) -> str:
        """Take a snapshot in which ignore rules changed since `baseline` add or delete no file."""
        tree = await self.take()
        edits = await self.store.edits(baseline.tree, tree)
        missing = {path: edit.old for path, edit in edits.items() if not edit.new}
        surfaced = {path: None for path, e in edits.items() if not e.old and baseline.hides(path)}
        still_there = missing | await self.capture(missing)
        with disk_errors():
            return await self.store.overlay(
                tree, surfaced | {path: entry for path, entry in still_there.items() if entry}
            )

    async def capture(self, paths: Iterable[str]) -> dict[str, FileEntry | None]:
        with disk_errors():
            return await asyncio.to_thread(self.store.capture, paths, self.largest_file)

    async def diff(self, before: str, after: str) -> str:
        if before == after:
            return ""
        return (await self.store.git("diff-tree", "-p", "-M", before, after)).decode(
            errors="replace"
        )

    async def changes(self, before: str, after: str) -> list[Difference]:
        return [
            Difference(path, "added" if not old else "changed" if new else "deleted")
            for path, (old, new) in (await self.store.edits(before, after)).items()
        ]

    async def read(self, tree: str, path: str) -> bytes | None:
        if "\0" in path or {"", ".", ".."} & {*path.split("/")}:
            return None
        found = await self.store.git("--literal-pathspecs", "ls-tree", "-z", tree, "--", path)
        if found.split(b" ")[1:2] != [b"blob"]:
            return None
        return await self.store.git("cat-file", "blob", found[12:52].decode())

    async def _take(self, *, baseline: bool) -> Baseline:
        with disk_errors():
            async with self.store.scratch() as scratch:
                index, started = scratch / "index", scratch.stat().st_mtime_ns
                files, nested = await self._listing.files()
                await self._start_index(index)
                unseen = await self._update_with_retries(index, files)
                tree = await self._reader.tree(index)
                if index.exists():
                    # Backdating the index makes git recheck whatever changed while we worked.
                    os.utime(index, ns=(started, started))
                    index.replace(self.store.index)
                self._checked_alternates = True
                if baseline:
                    unseen |= await self._listing.ignored(nested)
                return Baseline(tree, frozenset(unseen))

    async def _start_index(self, index: Path) -> None:
        try:
            await asyncio.to_thread(_copy_index, self.store.index, index)
            if not self._checked_alternates:
                await forget_lost_blobs(self.store, index)
        except (FileNotFoundError, GitFailed):
            index.unlink(missing_ok=True)
            await copy_user_index(self.store, index)

    async def _update_with_retries(self, index: Path, files: set[str]) -> set[str]:
        """Call `_update` again if it fails, and last of all with a fresh index.

        git fails on a file that changes while it is being read, and on a damaged index.
        """
        for _ in range(3):
            try:
                return await self._update(index, files)
            except GitFailed:
                await asyncio.sleep(0.05)
        index.unlink(missing_ok=True)
        await copy_user_index(self.store, index)
        return await self._update(index, files)

    async def _update(self, index: Path, files: set[str]) -> set[str]:
        """Make `index` match the disk, and return the files that had to be left out."""
        run = partial(self.store.git_in_project, index)
        known = await self._reader.paths(index)
        touched = set(split(await run("diff-files", "--name-only", "-z")))
        doubtful = (files - known) | (files & touched)
        wanted, left_out = await asyncio.to_thread(self._wanted_and_left_out, doubtful)
        if unwanted := (known - files) | ((known & doubtful) - wanted):
            await self.store.set_entries(index, dict.fromkeys(unwanted))
        if wanted:
            update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
            await run(*update, stdin=join(sorted(wanted)))
        return left_out

    def _wanted_and_left_out(self, paths: set[str]) -> tuple[set[str], set[str]]:
        statuses = self.store.statuses(paths)
        wanted, left_out, size = set(), paths - statuses.keys(), 0
        for path, status in statuses.items():
            if status is None:
                continue
            readable = stat.S_ISLNK(status.st_mode) or os.access(self.root / path, os.R_OK)
            if readable and status.st_size <= self.largest_file:
                wanted.add(path)
                size += status.st_size
            else:
                left_out.add(path)
            if size > MOST_NEW_BYTES:
                limit = f"{MOST_NEW_BYTES >> 20:,} MB"
                raise GitError(f"{self.root} has over {limit} of uncommitted files; {REMEDY}")
        return wanted, left_out


def _copy_index(source: Path, target: Path) -> None:
    """Copy an index together with its modification time.

    git compares each file's stat data with that time, so the content and the time must come from
    the same version of the index.
    """
    with source.open("rb") as original:
        with target.open("wb") as copy:
            shutil.copyfileobj(original, copy)
        written = os.fstat(original.fileno()).st_mtime_ns
    os.utime(target, ns=(written, written))
