"""Finds the work in a copy that git does not see, so that none of it is silently dropped."""

import filecmp
import os
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import field
from pathlib import Path

from oceancode.records import record
from oceancode.workspace.generated import (
    DEPENDENCY_FOLDERS,
    has_generated_marker,
    is_generated,
    is_test_output,
)
from oceancode.workspace.local.snapshots import LARGEST_FILE
from oceancode.workspace.local.snapshots.applying import size_and_time

MOST_NEW_FILES = 1000
"""An ignored folder with more new files than this is taken for a program's output."""
NESTED_HISTORY = "the history of the repository"
_CACHES = frozenset(("__pycache__", ".cache", ".vite", ".vitest"))
_BUT_EXECUTABLE = 0o7666


@record
class IgnoredWork:
    new: list[str] = field(default_factory=list)
    """The new ignored files, which come back with the rest of the work."""
    left: list[str] = field(default_factory=list)
    """The files that stay behind, since they would overwrite an ignored file or look generated."""


def stamps(root: Path, entries: Iterable[str]) -> dict[str, str]:
    """Return the size and time of each file at or below `entries`.

    Dependencies and the files that testing leaves are skipped.
    """
    paths = (path for entry in entries for path in _files(root, entry.removesuffix("/")))
    return {path: size_and_time((root / path).lstat()) for path in paths}


def find(
    root: Path,
    origin: Path,
    unseen: Iterable[str],
    taken: Collection[str],
    carried: Mapping[str, str],
) -> IgnoredWork:
    """Sort the ignored files that changed in a copy by whether they can come back.

    `unseen` lists what a snapshot of the copy leaves out, and `taken` lists what comes back anyway.
    `carried` has the `stamps` of the ignored files that the copy began with.
    """
    work = IgnoredWork()
    for entry in sorted(unseen):
        new: list[str] = []
        for path, stamp in stamps(root, [entry]).items():
            if path not in taken and stamp != carried.get(path):
                comes_back = path not in carried and _can_come_back(root, origin, path)
                (new if comes_back else work.left).append(path)
        (work.new if len(new) <= MOST_NEW_FILES else work.left).extend(new)
    return work


def unsaved(root: Path, origin: Path, carried: Iterable[str], made: int) -> list[str]:
    """Describe each change since the time `made` that a patch cannot bring back."""
    found = [f"the removal of {path}" for path in carried if not os.path.lexists(root / path)]
    for top, folders, names in os.walk(root):
        folder, inside = Path(top), Path(top).relative_to(root)
        if inside.parts and (folder.name == "node_modules" or (folder / "pyvenv.cfg").exists()):
            found += [f"changes to {inside}/"] * has_changed(folder, made)
            folders.clear()
            continue
        if inside.parts and ".git" in folders:
            found.append(f"{NESTED_HISTORY} in {inside}/")
        if not (folders or names or os.path.lexists(origin / inside) or is_generated(f"{inside}/")):
            found.append(f"the empty folder {inside}/")
        folders[:] = [name for name in folders if name != ".git" and name not in _CACHES]
        for name in names:
            with suppress(OSError):
                ours = (folder / name).lstat()
                if ours.st_ctime_ns > made and stat.S_ISREG(ours.st_mode):
                    differs = (
                        ours.st_mode ^ (origin / inside / name).stat().st_mode
                    ) & _BUT_EXECUTABLE
                    found += [f"the permissions of {inside / name}"] * bool(differs)
    return found


def has_changed(dependencies: Path, moment: int) -> bool:
    """Whether anything in a folder of dependencies, but for caches, was changed after `moment`."""
    for top, folders, names in os.walk(dependencies):
        # A folder's own time counts only if it holds no cache, since making one changes it.
        names += ["."] * _CACHES.isdisjoint(folders)
        folders[:] = [name for name in folders if name not in _CACHES]
        if any(Path(top, name).lstat().st_ctime_ns > moment for name in names):
            return True
    return False


def _files(root: Path, path: str) -> Iterator[str]:
    file = root / path
    is_ours = file.name == ".git" or file.name.startswith(".oceancode-")
    if is_ours or is_test_output(path) or not DEPENDENCY_FOLDERS.isdisjoint(path.split("/")):
        return
    with suppress(PermissionError):
        if file.is_symlink() or file.is_file():
            yield path
        elif file.is_dir() and not has_generated_marker(file):
            for child in file.iterdir():
                yield from _files(root, f"{path}/{child.name}")


def _can_come_back(root: Path, origin: Path, path: str) -> bool:
    ours, theirs = root / path, origin / path
    is_readable = ours.is_symlink() or os.access(ours, os.R_OK)
    if is_generated(path) or ours.lstat().st_size > LARGEST_FILE or not is_readable:
        return False
    # A file in the way is fine only if it is this one, brought back just before a kill.
    if os.path.lexists(theirs):
        return ours.is_file() and theirs.is_file() and filecmp.cmp(ours, theirs)
    folders = (origin / each for each in Path(path).parents[:-1])
    return not any(each.is_symlink() or each.is_file() for each in folders)
