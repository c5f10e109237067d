"""File locks that the kernel releases when their holder dies, so that none is ever stale."""

import asyncio
import fcntl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import BinaryIO

from oceancode.paths import private_dir


def try_lock(path: Path, *, shared: bool = False) -> BinaryIO | None:
    """Lock `path` until the returned file is closed. Return None if the lock is already held."""
    private_dir(path.parent)
    file = path.open("ab", buffering=0)
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


async def lock(path: Path, *, shared: bool = False) -> BinaryIO:
    while not (file := try_lock(path, shared=shared)):
        await asyncio.sleep(0.02)
    return file


@asynccontextmanager
async def locked(path: Path) -> AsyncIterator[BinaryIO]:
    with await lock(path) as file:
        yield file


def landing_lock(project_data: Path) -> Path:
    """Name the lock that is held while the work of a copy or a worktree enters the project."""
    return project_data / "copies" / "landing.lock"
