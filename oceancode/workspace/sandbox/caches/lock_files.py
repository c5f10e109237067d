"""Reads the lock files of a project, which tell what it needs of the user's downloads."""

import os
from contextlib import suppress
from pathlib import Path

from oceancode.workspace.sandbox.caches.seeds import Seeds
from oceancode.workspace.sandbox.tool_files import read

_DEPTH = 3
_MAX_FOLDERS = 400
_MAX_WATCHED = 4
_SKIPPED = frozenset(("node_modules", "target", "vendor", "venv", "testdata"))


def read_all(seeds: Seeds, root: Path, name: str) -> str:
    """Return the text of every file of this name near the project's top."""
    folders = level = [str(root)]
    for _ in range(_DEPTH):
        level = [inner for folder in level for inner in _folders_in(folder)]
        level = level[: _MAX_FOLDERS - len(folders)]
        folders = folders + level
    found = [Path(folder, name) for folder in folders if os.access(f"{folder}/{name}", os.F_OK)]
    seeds.watch(root / name, *found[:_MAX_WATCHED])
    return "\n".join(map(read, found))


def _folders_in(folder: str) -> list[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        return [
            entry.path
            for entry in entries
            if entry.is_dir(follow_symlinks=False)
            and not entry.name.startswith(".")
            and entry.name not in _SKIPPED
        ]
    return []
