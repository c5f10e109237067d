"""Remembers every file of the project as last seen, stores its content, and finds changes."""

import asyncio
import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from oceancode.paths import cache_dir, data_dir, replace_file
from oceancode.workspace.local.generated import is_marked
from oceancode.workspace.local.git import GitError, GitFailed, Repository, is_git_project, split
from oceancode.workspace.local.snapshots.applying import STAGE, Change, Version
from oceancode.workspace.local.snapshots.borrowing import committed_blobs
from oceancode.workspace.local.snapshots.listing import REMEDY
from oceancode.workspace.local.snapshots.store import folders_above
from oceancode.workspace.local.undo.feed import Feed
from oceancode.workspace.local.undo.identity import birth
from oceancode.workspace.local.undo.ignoring import ignored
from oceancode.workspace.local.undo.look import Ground, Look, is_readable
from oceancode.workspace.local.undo.sightings import Sightings, settled_stamp
from oceancode.workspace.local.undo.vault import FEW, LARGEST_TEXT, Vault, is_little

MOST_COPIED = 1 << 30
"""The most bytes that one run copies, beyond what git already holds."""
ALWAYS_COPIED = 32 << 20
"""Each walk may copy this many bytes even after the run has reached `MOST_COPIED`.

The smallest files go first, so source code is always stored.
"""
_WORTH_BORROWING = 200


def last_sightings(vault: Vault) -> Sightings:
    """Return the files as the last run first saw them.

    They only save work, so a damaged file is treated as an empty one.
    """
    with suppress(OSError, ValueError, TypeError):
        return Sightings.load(vault.folder / "inventory")
    return Sightings()


def forget_sightings(vault: Vault) -> None:
    (vault.folder / "inventory").unlink(missing_ok=True)


class Inventory:
    """The project's files as one run sees them.

    `work` is the run's own folder, which lasts until the run's end is recorded.
    """

    def __init__(self, vault: Vault, work: Path, feed: Feed) -> None:
        root = vault.root.resolve()
        ours = (os.path.relpath(each.resolve(), root) for each in (data_dir(), cache_dir()))
        holds_home = Path.home().resolve().is_relative_to(root)
        self._ground = Ground(root, feed, {".git", STAGE, *ours}, only_tracked=holds_home)
        self._vault, self._file, self._links = vault, work / "inventory", work / "links"
        self._room = min(MOST_COPIED, shutil.disk_usage(work).free // 4)

    @property
    def unfollowed(self) -> list[str]:
        """The folders in which commands may have changed files that were never seen."""
        root, seen = self._ground.root, self._ground.seen
        opened = (p for p in seen.unreadable if is_readable(root / p) or not (root / p).exists())
        return [*seen.unfollowed, *opened]

    def follows(self, path: str) -> bool:
        return folders_above([path]).isdisjoint(self._ground.seen.aside)

    def repositories(self) -> list[str]:
        """Return the project's root, as "", and each folder that has a `.git`."""
        return ["", *self._ground.seen.repositories]

    def last_seen(self, path: str) -> Version | None:
        return self._ground.seen.get(path)

    async def take(self) -> None:
        """Walk the project for the first time in this run.

        Most files need not be read, because the last run saw them or git holds them.
        """
        ground, store = self._ground, self._vault.store
        with suppress(OSError):  # The inode and birth time identify `.git` if a command moves it.
            git = ground.root / ".git"
            ground.seen.aside[".git"] = [git.lstat().st_ino, birth(git)]
        if repository := Repository.at(ground.root):
            with suppress(GitFailed):
                listed = await repository.git("ls-files", "-z")
                ground.tracked_folders = await asyncio.to_thread(folders_above, split(listed))
        elif ground.only_tracked:
            raise GitError(f"{ground.root} holds your whole home folder; {REMEDY}")
        earlier = await asyncio.to_thread(last_sightings, self._vault)
        look = Look(ground, earlier, await store.present(earlier.contents()))
        await self._walk(look, None)
        # git is queried after the walk, so a file that changes in between differs from its stamp.
        committed = await committed_blobs(store) if len(look.doubtful) > _WORTH_BORROWING else {}
        await self._do(lambda: self._keep(look, committed, by_run=False))
        await self._do(self._save)

    def reopen(self, since: Mapping[str, Version | None]) -> None:
        """Load a dead run's inventory. `since` has the changes it saw after its first walk."""
        self._ground.seen = Sightings.load(self._file)
        for path, version in sorted(since.items()):
            self._ground.seen.set(path, version)

    async def sweep(self, *, by_run: bool) -> dict[str, Change]:
        """Return what has changed since the last walk."""
        if (touched := self._ground.feed.take()) == {}:
            return {}
        look = Look(self._ground)
        await self._walk(look, touched)
        # A write to a hard-linked file changes its other names too, with no event for them.
        if touched and any(status.st_nlink > 1 for status in look.doubtful.values()):
            await self._walk(look, None)
        is_quick = is_little(look.doubtful.values())
        await self._do(lambda: self._keep(look, {}, by_run=by_run), is_quick=is_quick)
        changes = {path: Change(old, self.last_seen(path)) for path, old in look.before.items()}
        changes = {path: change for path, change in changes.items() if change.old != change.new}
        for old, _ in changes.values():
            if by_run and old and old.is_bulky:
                self._vault.claim(old, self._links)
        return changes

    def close(self) -> None:
        self._ground.feed.close()

    async def _walk(self, look: Look, touched: Mapping[str, bool] | None) -> None:
        root = self._ground.root
        await self._do(lambda: look.visit(touched), is_quick=len(touched or ()) <= FEW)
        while look.has_folders_to_scan or look.maybe_generated:
            await self._do(look.scan)
            asked, look.maybe_generated = look.maybe_generated, {}
            matched = await ignored(self._vault.store, asked, folders=True)
            for folder, status in asked.items():
                if folder in matched or (is_marked(root / folder) and not is_git_project(root)):
                    look.set_aside(folder, status, is_named=False)
                else:
                    look.admit(folder, status)

    def _keep(self, look: Look, committed: Mapping[str, str], *, by_run: bool) -> None:
        room = max(self._room, ALWAYS_COPIED)
        smallest_first = sorted(look.doubtful.items(), key=lambda item: item[1].st_size)
        with self._vault.adding(len(look.doubtful.keys() - committed.keys())) as add:
            for path, status in smallest_first:
                if self._ground.abandoned.is_set():
                    return
                at, old = settled_stamp(status, look.began), self.last_seen(path)
                if path in committed and status.st_size <= LARGEST_TEXT:
                    look.note(path, Version(status.st_mode, committed[path]), at)
                    continue
                like = [look.earlier.get(path) if look.earlier else old]
                try:
                    now, content = self._vault.read(path, status, like, bulky=status.st_size > room)
                except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
                    look.forget(path)
                    continue
                look.note(path, now, at)
                if old and old.content == now.content:
                    continue
                if content is not None:
                    add(content)
                    spent = len(content)
                else:  # Undo does not need the content of a bulky file that the run itself made.
                    spent = 0 if by_run else self._hold(path, now)
                room, self._room = room - spent, self._room - spent

    def _hold(self, path: str, version: Version) -> int:
        spent = self._vault.copy(path, version, self._room)
        if spent is None:
            self._vault.link(path, version, self._links)
        return spent or 0

    def _save(self) -> None:
        encoded = self._ground.seen.encode()
        self._file.write_bytes(encoded)
        replace_file(self._vault.folder / "inventory", encoded)

    async def _do(self, work: Callable[[], None], *, is_quick: bool = False) -> None:
        """Run `work` in a thread, or inline if it is quick. Cancelling abandons the inventory."""
        if is_quick:
            work()
            return
        worker = asyncio.create_task(asyncio.to_thread(work))
        try:
            await asyncio.shield(worker)
        except asyncio.CancelledError:
            self._ground.abandoned.set()
            await asyncio.gather(worker, return_exceptions=True)
            raise
