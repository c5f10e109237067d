"""Lets a program run sessions in a clone of its own, with its origin's trust, and leave nothing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from oceancode.paths import (
    find_root,
    project_data_dir,
    remove_tree,
    replace_file,
    resolved,
    sandbox_cache_dir,
)
from oceancode.settings.trust import record_file

_RECORDS = "trusted*"


def trust_in(cwd: Path) -> dict[str, str]:
    """Return what the user has trusted in the project that holds `cwd`. It is only digests."""
    folder = record_file(find_root(resolved(cwd))).parent
    return {file.name: file.read_text(errors="replace") for file in folder.glob(_RECORDS)}


@contextmanager
def throwaway_project(root: Path, trust: Mapping[str, str] | None = None) -> Iterator[None]:
    """Afterwards, remove the sessions, snapshots and caches that were kept for the folder `root`.

    Meanwhile, whatever in it is the same as `trust_in` found trusted elsewhere, is trusted.
    """
    root = resolved(root)
    data = project_data_dir(root)
    for name, digests in (trust or {}).items():
        if (data / name).parent == data and Path(name).match(_RECORDS):
            replace_file(data / name, digests.encode())
    try:
        yield
    finally:
        cache = sandbox_cache_dir(root)
        for folder in (data, cache) if cache.name == data.name else (data,):
            remove_tree(folder)
