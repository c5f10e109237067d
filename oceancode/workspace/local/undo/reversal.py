"""Works out what the files would be without some changes, keeping all that was done since."""

import asyncio
import stat
from collections.abc import Sequence
from contextlib import suppress

from oceancode.workspace.local.git import GitError
from oceancode.workspace.local.snapshots.applying import Version, same_content
from oceancode.workspace.local.snapshots.listing import FileLister
from oceancode.workspace.local.snapshots.merging import Merge
from oceancode.workspace.local.snapshots.store import EMPTY_TREE, FileEntry, SnapshotStore, git_mode
from oceancode.workspace.local.snapshots.write_back import with_permissions
from oceancode.workspace.local.undo.content_store import LARGEST_TEXT, ContentStore
from oceancode.workspace.local.undo.journal import Changes, git_folder_of

Files = dict[str, Version | None]


class Reversal:
    """Computes `wanted`, the files with some changes reversed, from `now`, the files as they are.

    `now` must have every path that the changes touch. With `since`, files that were renamed after
    that time are followed.
    """

    def __init__(self, contents: ContentStore, now: Files, since: float | None = None) -> None:
        self.now, self.wanted = dict(now), dict(now)
        self.conflicts: set[str] = set()
        self._contents, self._store, self._since = contents, contents.store, since
        self._new_paths: list[str] | None = None

    async def take_back(self, layers: Sequence[Changes]) -> None:
        for layer in reversed(layers):
            await self._take_back({p: each for p, each in layer.items() if p not in self.conflicts})
        self.wanted |= {path: self.now[path] for path in self.conflicts}

    async def _take_back(self, layer: Changes) -> None:
        before, disputed = {path: self.wanted[path] for path in layer}, set()
        for path, (old, new) in layer.items():
            now = before[path]
            if same_content(now, new):
                self.wanted[path] = _with_mode_taken_back(old, new, now)
            elif same_content(old, new):  # The run changed only the file's mode.
                self.wanted[path] = now and _with_mode_taken_back(old, new, now, now.content)
            elif not same_content(now, old):
                disputed.add(path)
        mergeable = {p for p, each in layer.items() if _is_mergeable(p, *each, before[p])}
        self.conflicts |= disputed - mergeable
        if disputed & mergeable:
            # A file that the run removed may be one that it renamed.
            paths = {p for p in mergeable if p in disputed or not layer[p].new}
            await self._merge({p: layer[p] for p in paths}, {p: before[p] for p in paths})

    async def _merge(self, layer: Changes, now: Files) -> None:
        store = self._store
        if any(all(layer[path]) and not now[path] for path in layer):
            now = {path: self.wanted[path] for path in await self._possible_new_names()} | now
        base = await tree_of(store, {path: change.new for path, change in layer.items()})
        theirs = await tree_of(store, {path: change.old for path, change in layer.items()})
        merge = Merge(store, base, ours := await tree_of(store, now), theirs)
        edits = await store.edits(ours, await merge.run())
        self.conflicts |= merge.conflicts
        self.wanted |= now
        for path, (_, entry) in edits.items():
            like = now[path] or (layer[path].old if path in layer else None)
            self.wanted[path] = entry and with_permissions(entry, like and like.mode)
        for path, (old, new) in layer.items():
            if merged := self.wanted[path]:
                self.wanted[path] = _with_mode_taken_back(old, new, merged, merged.content)

    async def _possible_new_names(self) -> list[str]:
        if self._new_paths is None:
            self._new_paths = []
            with suppress(GitError):
                files = (await FileLister(self._store).files())[0] if self._since else set()
                found = await self._contents.capture(
                    await asyncio.to_thread(self._touched_since, files - self.now.keys())
                )
                self.now, self.wanted = self.now | found, self.wanted | found
                self._new_paths = [p for p, version in found.items() if _is_mergeable(p, version)]
        return self._new_paths

    def _touched_since(self, files: set[str]) -> list[str]:
        since = (self._since or 0) - 1  # The disk's clock may lag.
        statuses = self._store.statuses(files).items()
        return [p for p, s in statuses if s and s.st_ctime >= since and s.st_size <= LARGEST_TEXT]


async def tree_of(store: SnapshotStore, files: Files) -> str:
    entries = {
        p: FileEntry(git_mode(v.mode), v.content) for p, v in files.items() if v and v.is_blob
    }
    return await store.overlay(EMPTY_TREE, entries)


def _is_mergeable(path: str, *versions: Version | None) -> bool:
    return all(not each or each.is_blob for each in versions) and not git_folder_of(path)


def _with_mode_taken_back(
    old: Version | None, new: Version | None, now: Version | None, content: str | None = None
) -> Version | None:
    """Return `old` with the mode that the file has `now`, less the run's changes to that mode.

    If `content` is given, it replaces the content of `old`.
    """
    if not (old and new and now) or len({stat.S_IFMT(v.mode) for v in (old, new, now)}) > 1:
        return old if content is None else now
    flipped = old.mode ^ new.mode
    return Version(
        now.mode & ~flipped | old.mode & flipped, old.content if content is None else content
    )
