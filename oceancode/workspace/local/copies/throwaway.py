"""A copy that lasts for one command, and from which nothing comes back."""

import asyncio
import os
import shutil
import stat
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from oceancode.workspace.backend import StoredFile, StoredFiles
from oceancode.workspace.local.copies import Copies, Copy
from oceancode.workspace.local.git import disk_errors
from oceancode.workspace.place import Place


@asynccontextmanager
async def throwaway_copy(
    origin: Place, include: Sequence[str], but: StoredFiles
) -> AsyncIterator[Copy]:
    copies = Copies(origin, f"throwaway {os.urandom(8).hex()}", include)
    try:
        copy = await copies.open("tests")
        with disk_errors():
            await asyncio.to_thread(_put_back, copy.place.root, but)
        yield copy
    finally:
        await copies.remove()


def _put_back(root: Path, files: StoredFiles) -> None:
    for path in files:
        _remove(root, path)
    for path, stored in files.items():
        if stored:
            _write(root, path, stored)


def _remove(root: Path, path: str) -> None:
    file = root / path
    if file.parent.resolve() != file.parent:  # A link may lead out of the copy.
        return
    if file.is_dir() and not file.is_symlink():
        shutil.rmtree(file)
    elif os.path.lexists(file):
        file.unlink()
    # An empty folder would still be a Python package.
    for folder in Path(path).parents[:-1]:
        if not (root / folder).is_dir() or any((root / folder).iterdir()):
            break
        (root / folder).rmdir()


def _write(root: Path, path: str, stored: StoredFile) -> None:
    for folder in (root / each for each in reversed(Path(path).parents[:-1])):
        if folder.is_symlink() or folder.is_file():
            folder.unlink()
        folder.mkdir(exist_ok=True)
    file = root / path
    if stat.S_ISLNK(stored.mode):
        file.symlink_to(os.fsdecode(stored.content))
    else:
        with file.open("xb") as new:
            new.write(stored.content)
        file.chmod(stat.S_IMODE(stored.mode))
