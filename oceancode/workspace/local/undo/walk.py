"""Walks the project, or only the paths that were touched, without reading any file's content."""

import os
import stat
import threading
import time
from collections import deque
from collections.abc import Container, Mapping
from dataclasses import field
from pathlib import Path

from oceancode.records import record
from oceancode.workspace.generated import has_generated_marker, has_generated_name
from oceancode.workspace.local.snapshots.applying import Version
from oceancode.workspace.local.undo.feed import ChangeFeed
from oceancode.workspace.local.undo.identity import birth_time
from oceancode.workspace.local.undo.seen_files import UNSETTLED, SeenFiles, stamp

MOST_UNTRACKED = 200_000
"""One walk follows at most this many files in folders of which git tracks nothing."""


@record
class WalkContext:
    """The state that all the walks of one run share."""

    root: Path
    feed: ChangeFeed
    never: Container[str]
    only_tracked: bool
    """If true, a folder of which git tracks nothing is not followed."""
    tracked_folders: Container[str] = ()
    seen: SeenFiles = field(default_factory=SeenFiles)
    abandoned: threading.Event = field(default_factory=threading.Event)


class FileWalk:
    """One pass over the files.

    Only a run's first walk is given `earlier`, the files that the last run saw. That walk reports
    no changes.
    """

    def __init__(
        self, context: WalkContext, earlier: SeenFiles | None = None, intact: Container[str] = ()
    ) -> None:
        self.began = time.time_ns()
        self.before: dict[str, Version | None] = {}
        """The version that each updated path had before this walk."""
        self.doubtful: dict[str, os.stat_result] = {}
        """The files that must be read to know what they hold."""
        self.maybe_generated: dict[str, os.stat_result] = {}
        """The new folders that the caller has yet to `admit` or `set_aside`."""
        self.earlier, self._intact = earlier, intact
        self._context, self._seen = context, context.seen
        self._to_scan: deque[str] = deque()
        self._scanned: set[str] = set()
        self._new_folders: set[str] = set()
        self._untracked_count = 0

    @property
    def has_folders_to_scan(self) -> bool:
        return bool(self._to_scan)

    def visit(self, touched: Mapping[str, bool] | None) -> None:
        """Check the paths from `ChangeFeed.take`, and queue doubtful folders for `scan`."""
        if touched is None:
            self._scanned.clear()
            self._to_scan.append("")
        for path, deep in sorted((touched or {}).items()):
            if path.rpartition("/")[0] in self._seen.folders:
                self._visit(path, deep=deep)

    def scan(self) -> None:
        while self._to_scan and not self._context.abandoned.is_set():
            self._scan(self._to_scan.popleft())

    def admit(self, folder: str, status: os.stat_result) -> None:
        if not self.earlier and self._was_aside(folder, status):
            # The folder was moved here from an unfollowed path. Undo could only remove it, not move
            # it back.
            self.set_aside(folder, status, is_named=True)
            return
        self.update(folder, Version(status.st_mode))
        self._new_folders.add(folder)
        self._to_scan.append(folder)

    def set_aside(self, folder: str, status: os.stat_result, *, is_named: bool) -> None:
        self.update(folder, None)
        self._seen.aside[folder] = [status.st_ino, birth_time(self._context.root / folder)]
        if is_named:
            self._seen.unfollowed.append(folder)

    def forget(self, path: str) -> None:
        for each in reversed(list(self._seen.at_and_below(path))):
            self.update(each, None)

    def update(self, path: str, version: Version | None, at: int = UNSETTLED) -> None:
        if not self.earlier and path not in self.before:
            self.before[path] = self._seen.get(path)
        self._seen.set(path, version, at)

    def _scan(self, folder: str) -> None:
        context = self._context
        if folder in self._scanned or folder not in self._seen.folders:
            return
        self._scanned.add(folder)
        context.feed.follow(folder)
        try:
            status, names = os.lstat(context.root / folder), os.listdir(context.root / folder)  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            self.forget(folder)
            return
        except PermissionError:  # The folder's files are hidden from us, not gone.
            self._mark_unfollowed(folder)
            return
        if folder in self._new_folders and folder not in context.tracked_folders:
            if context.only_tracked or self._untracked_count + len(names) > MOST_UNTRACKED:
                self.set_aside(folder, status, is_named=True)
                return
            self._untracked_count += len(names)
        prefix = f"{folder}/" if folder else ""
        for name in self._seen.folders[folder].keys() - names:
            self.forget(prefix + name)
        for name in names:
            self._visit(prefix + name, deep=True)

    def _visit(self, path: str, *, deep: bool) -> None:
        try:
            status = os.lstat(f"{self._context.root}/{path}")
        except (FileNotFoundError, NotADirectoryError):
            self.forget(path)
            return
        except PermissionError:
            self._mark_unfollowed(path.rpartition("/")[0])
            return
        mode, at = status.st_mode, stamp(status)
        if path in self._context.never or self._seen.has(path, at):
            return
        if path.endswith("/.git") and path[:-5] not in self._seen.repositories:
            self._seen.repositories.append(path[:-5])
        if stat.S_ISDIR(mode):
            self._visit_folder(path, status, deep=deep)
        elif not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)) or _is_half_saved(path):
            self.forget(path)
        elif not (self.earlier and self._seen.adopt(path, at, self.earlier, self._intact)):
            if path in self._seen.folders:
                self.forget(path)
            self.doubtful[path] = status

    def _visit_folder(self, path: str, status: os.stat_result, *, deep: bool) -> None:
        if path in self._seen.folders:
            if self._seen.get(path) != Version(status.st_mode):
                self.update(path, Version(status.st_mode))
                deep = True  # The folder may have been unreadable under its old mode.
            if deep:
                self._to_scan.append(path)
        elif path in self._seen.aside:
            self.forget(path)
        elif self.earlier and not is_readable(self._context.root / path):
            self.set_aside(path, status, is_named=False)
            self._seen.unreadable.append(path)
        elif has_generated_name(path) or has_generated_marker(self._context.root / path):
            self.maybe_generated[path] = status
        else:
            self.admit(path, status)

    def _mark_unfollowed(self, folder: str) -> None:
        if folder not in self._seen.unfollowed:
            self._seen.unfollowed.append(folder)

    def _was_aside(self, folder: str, status: os.stat_result) -> bool:
        births = [born for inode, born in self._seen.aside.values() if inode == status.st_ino]
        return bool(births) and birth_time(self._context.root / folder) in births


def is_readable(folder: Path) -> bool:
    return os.access(folder, os.R_OK | os.X_OK)


def _is_half_saved(path: str) -> bool:
    """Return whether `path` was left by a kill in the middle of a save, and so is nobody's work."""
    return path.endswith(".tmp") and path.rpartition("/")[2].startswith(".oceancode-")
