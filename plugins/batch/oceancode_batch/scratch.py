"""The folders in which workers make their clones. Those of a killed worker go at the next sweep."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from oceancode import Project, remove_tree, throwaway_project

Area = Literal["clones", "private"]
"""No agent may read `private`, which has the packs, and the trees in which `verify` runs."""


def area(name: Area) -> Path:
    return Path(os.path.realpath(Project(Path(), Path()).user_data_dir / "batch" / name))


@contextmanager
def scratch_folder(name: Area) -> Iterator[Path]:
    parent = area(name)
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = parent / os.urandom(6).hex()
    with _locked(parent, fcntl.LOCK_SH):  # A sweep must not find the folder before its lock.
        folder.mkdir(mode=0o700)
        handle = os.open(folder, os.O_RDONLY)
        fcntl.flock(handle, fcntl.LOCK_EX)
    try:
        yield folder
    finally:
        remove_tree(folder)
        os.close(handle)


def sweep() -> None:
    for parent in filter(Path.is_dir, (area("clones"), area("private"))):
        with _locked(parent, fcntl.LOCK_EX):
            folders = list(parent.iterdir())
        for folder in folders:
            with suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                for root in folder.iterdir():
                    with throwaway_project(root):
                        pass
                remove_tree(folder)


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, how)
        yield
    finally:
        os.close(handle)
