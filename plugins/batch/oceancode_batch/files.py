"""Writes files in ways that a kill cannot leave half done."""

import os
from collections.abc import Iterable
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
