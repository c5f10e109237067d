"""Python knows a source by its size and its time in whole seconds, so it can miss a quick edit."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def drop_stale(root: Path, names: Iterable[str]) -> None:
    """Delete the cached bytecode that was made before the last change of one of these files."""
    modules = defaultdict[str, set[str]](set)
    for name in names:
        if name.endswith(".py"):
            folder, _, file = name.rpartition("/")
            modules[folder].add(file.removesuffix(".py"))
    for folder, known in modules.items():
        cache = root / folder / "__pycache__"
        with suppress(OSError):
            for entry in [] if cache.is_symlink() else list(os.scandir(cache)):
                if (module := entry.name.partition(".")[0]) in known:
                    _drop_if_older(entry, root / folder / f"{module}.py")


def _drop_if_older(compiled: os.DirEntry[str], source: Path) -> None:
    with suppress(OSError):
        if compiled.name.endswith(".pyc") and compiled.stat().st_mtime <= source.stat().st_ctime:
            Path(compiled).unlink()
