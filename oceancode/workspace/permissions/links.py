"""Finds a link by which a command that walks a folder would leave the project."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

_MOST_ENTRIES = 100_000
_PROGRAM_STARTS = (b"\x7fELF", b"#!", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def leaving_link(
    folder: Path, root: Path, is_open: Callable[[Path], bool] = lambda _: False
) -> Path | None:
    """Return a link beneath `folder` that leads out of `root`, to a place that is not `is_open`.

    If there is too much to look through, return `folder` itself, since anything could be there.
    """
    root = Path(os.path.realpath(root))
    waiting, seen = deque([os.path.realpath(folder)]), set()
    budget = _MOST_ENTRIES
    while waiting:
        if (current := waiting.popleft()) in seen:
            continue
        seen.add(current)
        for entry in _entries(current):
            if (budget := budget - 1) < 0:
                return folder
            if entry.is_dir(follow_symlinks=False):
                waiting.append(entry.path)
            elif entry.is_symlink():
                real = os.path.realpath(entry)
                if not (Path(real).is_relative_to(root) or _is_public(real) or is_open(Path(real))):
                    return Path(entry)
                waiting.append(real)
    return None


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError, ValueError), os.scandir(folder) as entries:
        yield from entries


def _is_public(target: str) -> bool:
    """Return whether a link leads nowhere, or to a program, as `.venv/bin/python` does."""
    if target == os.devnull or not os.path.exists(target):  # noqa: PTH110 (never raises)
        return True
    with suppress(OSError):
        if Path(target).is_file() and os.access(target, os.X_OK):
            with Path(target).open("rb") as file:
                return file.read(4).startswith(_PROGRAM_STARTS)
    return False
