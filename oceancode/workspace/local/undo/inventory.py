"""Remembers every file of the project as last seen, stores its content, and finds changes."""

import asyncio
import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from oceancode.paths import cache_dir, data_dir, replace_file
from oceancode.workspace.generated import has_generated_marker
from oceancode.workspace.local.git import GitError, GitFailed, Repository, is_git_project, split
from oceancode.workspace.local.snapshots.applying import STAGE, Change, Version
from oceancode.workspace.local.snapshots.listing import REMEDY
from oceancode.workspace.local.snapshots.store import folders_above
from oceancode.workspace.local.snapshots.user_index import committed_blobs
from oceancode.workspace.local.undo.content_store import (
    FEW,
    LARGEST_TEXT,
    ContentStore,
    is_quick_to_read,
)
from oceancode.workspace.local.undo.feed import ChangeFeed
from oceancode.workspace.local.undo.identity import birth_time
from oceancode.workspace.local.undo.ignoring import ignored
from oceancode.workspace.local.undo.seen_files import SeenFiles, settled_stamp
from oceancode.workspace.local.undo.walk import FileWalk, WalkContext, is_readable

MOST_COPIED = 1 << 30
"""The most bytes that one run copies, beyond what git already holds."""
ALWAYS_COPIED = 32 << 20
"""Each walk may copy this many bytes even after the run has reached `MOST_COPIED`.

The smallest files go first, so source code is always stored.
"""
_WORTH_USING_GIT = 200


def load_seen_files(contents: ContentStore) -> SeenFiles:
    """Return the files as the last run first saw them.

    They only save work, so a damaged file is treated as an empty one.
    """
    with suppress(OSError, ValueError, TypeError):
        return SeenFiles.load(contents.folder / "inventory")
    return SeenFiles()


def forget_seen_files(contents: ContentStore) -> None:
    (contents.folder / "inventory").unlink(missing_ok=True)


class Inventory:
    """The project's files as one run sees them.

    `work` is the run's own folder, which lasts until the run's end is recorded.
    """

    def __init__(self, contents: ContentStore, work: Path, feed: ChangeFeed) -> None:
        root = contents.root.resolve()
        ours = (os.path.relpath(each.resolve(), root) for each in (data_dir(), cache_dir()))
        holds_home = Path.home().resolve().is_relative_to(root)
        self._context = WalkContext(root, feed, {".git", STAGE, *ours}, only_tracked=holds_home)
        self._contents, self._file, self._links = contents, work / "inventory", work / "links"
        self._room = min(MOST_COPIED, shutil.disk_usage(work).free // 4)

    @property
    def unfollowed(self) -> list[str]:
        """The folders in which commands may have changed files that were never seen."""
        root, seen = self._context.root, self._context.seen
        opened = (p for p in seen.unreadable if is_readable(root / p) or not (root / p).exists())
        return [*seen.unfollowed, *opened]

    def follows(self, path: str) -> bool:
        return folders_above([path]).isdisjoint(self._context.seen.aside)

    def repositories(self) -> list[str]:
        """Return the project's root, as "", and each folder that has a `.git`."""
        return ["", *self._context.seen.repositories]

    def last_seen(self, path: str) -> Version | None:
        return self._context.seen.get(path)

    async def take(self) -> None:
        """Walk the project for the first time in this run.

        Most files need not be read, because the last run saw them or git holds them.
        """
        context, store = self._context, self._contents.store
        with suppress(OSError):  # The inode and birth time identify `.git` if a command moves it.
            git = context.root / ".git"
            context.seen.aside[".git"] = [git.lstat().st_ino, birth_time(git)]
        if repository := Repository.at(context.root):
            with suppress(GitFailed):
                listed = await repository.git("ls-files", "-z")
                context.tracked_folders = await asyncio.to_thread(folders_above, split(listed))
        elif context.only_tracked:
            raise GitError(f"{context.root} holds your whole home folder; {REMEDY}")
        earlier = await asyncio.to_thread(load_seen_files, self._contents)
        walk = FileWalk(context, earlier, await store.present(earlier.content_ids()))
        await self._run_walk(walk, None)
        # git is queried after the walk, so a file that changes in between differs from its stamp.
        committed = await committed_blobs(store) if len(walk.doubtful) > _WORTH_USING_GIT else {}
        await self._run_blocking(lambda: self._keep(walk, committed, by_run=False))
        await self._run_blocking(self._save)

    def reopen(self, since: Mapping[str, Version | None]) -> None:
        """Load a dead run's inventory. `since` has the changes it saw after its first walk."""
        self._context.seen = SeenFiles.load(self._file)
        for path, version in sorted(since.items()):
            self._context.seen.set(path, version)

    async def sweep(self, *, by_run: bool) -> dict[str, Change]:
        """Return what has changed since the last walk."""
        if (touched := self._context.feed.take()) == {}:
            return {}
        walk = FileWalk(self._context)
        await self._run_walk(walk, touched)
        # A write to a hard-linked file changes its other names too, with no event for them.
        if touched and any(status.st_nlink > 1 for status in walk.doubtful.values()):
            await self._run_walk(walk, None)
        is_quick = is_quick_to_read(walk.doubtful.values())
        await self._run_blocking(lambda: self._keep(walk, {}, by_run=by_run), is_quick=is_quick)
        changes = {path: Change(old, self.last_seen(path)) for path, old in walk.before.items()}
        changes = {path: change for path, change in changes.items() if change.old != change.new}
        for old, _ in changes.values():
            if by_run and old and old.is_bulky:
                self._contents.claim(old, self._links)
        return changes

    def close(self) -> None:
        self._context.feed.close()

    async def _run_walk(self, walk: FileWalk, touched: Mapping[str, bool] | None) -> None:
        root = self._context.root
        await self._run_blocking(lambda: walk.visit(touched), is_quick=len(touched or ()) <= FEW)
        while walk.has_folders_to_scan or walk.maybe_generated:
            await self._run_blocking(walk.scan)
            candidates, walk.maybe_generated = walk.maybe_generated, {}
            matched = await ignored(self._contents.store, candidates, folders=True)
            for folder, status in candidates.items():
                if folder in matched or (
                    has_generated_marker(root / folder) and not is_git_project(root)
                ):
                    walk.set_aside(folder, status, is_named=False)
                else:
                    walk.admit(folder, status)

    def _keep(self, walk: FileWalk, committed: Mapping[str, str], *, by_run: bool) -> None:
        room = max(self._room, ALWAYS_COPIED)
        smallest_first = sorted(walk.doubtful.items(), key=lambda item: item[1].st_size)
        with self._contents.adding(len(walk.doubtful.keys() - committed.keys())) as add:
            for path, status in smallest_first:
                if self._context.abandoned.is_set():
                    return
                at, old = settled_stamp(status, walk.began), self.last_seen(path)
                if path in committed and status.st_size <= LARGEST_TEXT:
                    walk.update(path, Version(status.st_mode, committed[path]), at)
                    continue
                like = [walk.earlier.get(path) if walk.earlier else old]
                try:
                    now, content = self._contents.read(
                        path, status, like, bulky=status.st_size > room
                    )
                    if now.is_bulky and like[0] and like[0].content == now.content:
                        now = self._told_apart(path, now, status)
                except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
                    walk.forget(path)
                    continue
                walk.update(path, now, at)
                if old and old.content == now.content:
                    continue
                if content is not None:
                    add(content)
                    spent = len(content)
                else:  # Undo does not need the content of a bulky file that the run itself made.
                    spent = 0 if by_run else self._keep_bulky(path, now)
                room, self._room = room - spent, self._room - spent

    def _told_apart(self, path: str, version: Version, status: os.stat_result) -> Version:
        """A bulky file is known by its time, so one that changed and kept it gets a microsecond."""
        file, differs = self._context.root / path, self._contents.differs(path, version)
        if not (differs and file.lstat().st_mtime_ns == status.st_mtime_ns):
            return version
        with suppress(PermissionError):
            os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns + 1000))
        return self._contents.read(path, file.lstat(), bulky=True)[0]

    def _keep_bulky(self, path: str, version: Version) -> int:
        spent = self._contents.copy(path, version, self._room)
        if spent is None:
            self._contents.link(path, version, self._links)
        return spent or 0

    def _save(self) -> None:
        encoded = self._context.seen.encode()
        self._file.write_bytes(encoded)
        replace_file(self._contents.folder / "inventory", encoded)

    async def _run_blocking(self, work: Callable[[], None], *, is_quick: bool = False) -> None:
        """Run `work` in a thread, or inline if it is quick. Cancelling abandons the inventory."""
        if is_quick:
            work()
            return
        worker = asyncio.create_task(asyncio.to_thread(work))
        try:
            await asyncio.shield(worker)
        except asyncio.CancelledError:
            self._context.abandoned.set()
            await asyncio.gather(worker, return_exceptions=True)
            raise
