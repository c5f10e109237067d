"""Writes and removes files in ways that a kill cannot leave half done."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def save(path: Path, chunks: Iterable[bytes]) -> None:
    """Replace the file, all or nothing. It is on the disk when this returns."""
    draft = path.with_name(f".{path.name}.tmp")
    with draft.open("wb") as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def append(path: Path, line: bytes, *, durably: bool = True) -> int:
    """Add a line, and return its offset. A line that a kill tore does not swallow it."""
    with path.open("a+b") as file:
        if (end := file.tell()) and os.pread(file.fileno(), 1, end - 1) != b"\n":
            end += file.write(b"\n")
        file.write(line + b"\n")
        file.flush()
        if durably:
            os.fsync(file.fileno())
    return end


def remove_tree(folder: Path) -> None:
    """Remove a folder, even if a command has made parts of it read-only."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        for parent, names, _ in os.walk(folder):
            for inner in (Path(parent, name) for name in names):
                with suppress(OSError):
                    if not inner.is_symlink():
                        inner.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)
