"""Finds the small ignored files that a project needs to run, such as a generated `_version.py`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from oceancode.workspace.generated import has_generated_marker, has_generated_name, is_test_output

LARGEST = 5 << 20
MOST_IN_A_FOLDER = 200
"""An ignored folder with more files than this is taken for a program's output, or a data set."""
MOST_FILES = 2000
MOST_BYTES = 50 << 20


def small_ignored(root: Path, ignored: Iterable[str]) -> list[str]:
    """Choose among the `ignored` paths, in which a folder ends in a slash. The smallest win."""
    sizes: dict[str, int] = {}
    for entry in ignored:
        found = dict(islice(_files(root, entry.removesuffix("/")), MOST_IN_A_FOLDER + 1))
        if len(found) <= MOST_IN_A_FOLDER:
            sizes |= {path: size for path, size in found.items() if size <= LARGEST}
    chosen, room = [], MOST_BYTES
    for path in sorted(sizes, key=lambda path: (sizes[path], path))[:MOST_FILES]:
        if (room := room - sizes[path]) >= 0:
            chosen.append(path)
    return chosen


def _files(root: Path, path: str) -> Iterator[tuple[str, int]]:
    file = root / path
    if file.name == ".git" or file.name.startswith(".oceancode-") or is_test_output(path):
        return
    with suppress(OSError):
        if file.is_file() or (file.is_symlink() and not has_generated_name(path)):
            yield path, file.lstat().st_size
        elif file.is_dir() and not _is_foreign(file):
            with os.scandir(file) as children:
                for child in children:
                    yield from _files(root, f"{path}/{child.name}")


def _is_foreign(folder: Path) -> bool:
    """Whether a folder holds a build, dependencies or another repository."""
    is_generated = has_generated_name(folder.name) or has_generated_marker(folder)
    return is_generated or os.path.lexists(folder / ".git")
