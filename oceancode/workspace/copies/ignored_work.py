"""Finds the work in a copy that git does not see, so that none of it is dropped in silence."""

import filecmp
import os
from collections.abc import Iterable, Iterator
from dataclasses import field
from pathlib import Path

from oceancode.records import record
from oceancode.workspace.generated import has_generated_name, is_litter, is_marked
from oceancode.workspace.snapshots import LARGEST_FILE, Baseline

MOST_NEW_FILES = 1000
"""In one ignored folder. More than this is some program's output."""
_CACHES = ("__pycache__", ".cache", ".vite", ".vitest")


@record
class IgnoredWork:
    new: list[str] = field(default_factory=list)
    """These come back with the rest."""
    left: list[str] = field(default_factory=list)
    """These do not: they would overwrite an ignored file, or there is too much of them."""


def find(root: Path, origin: Path, unseen: Iterable[str], carried: Baseline) -> IgnoredWork:
    """`unseen` is what a snapshot of the copy leaves out, and `carried` what it began with."""
    work = IgnoredWork()
    for entry in sorted(unseen):
        new: list[str] = []
        for path in _files(root, entry.removesuffix("/")):
            if not os.path.lexists(origin / path):
                is_small = (root / path).lstat().st_size <= LARGEST_FILE
                (new if is_small else work.left).append(path)
            elif not _same(root / path, origin / path):
                work.left.append(path)
            elif not carried.hides(path):  # It has come back already.
                new.append(path)
        (work.new if len(new) <= MOST_NEW_FILES else work.left).extend(new)
    return work


def changed_since(folder: Path, moment: int) -> bool:
    """Whether a file has been written in a folder of dependencies, but for their caches."""
    for top, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _CACHES]
        if any(Path(top, name).lstat().st_ctime_ns > moment for name in names):
            return True
    return False


def _files(root: Path, path: str) -> Iterator[str]:
    file = root / path
    if is_litter(path) or file.name == ".git" or file.name.startswith(".oceancode-"):
        return
    if file.is_symlink() or file.is_file():
        if not has_generated_name(path):
            yield path
    elif file.is_dir() and not (has_generated_name(path) or is_marked(file)):
        for child in file.iterdir():
            yield from _files(root, f"{path}/{child.name}")


def _same(one: Path, other: Path) -> bool:
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink()  # One that was carried leads to the copy.
    return other.is_file() and filecmp.cmp(one, other)
