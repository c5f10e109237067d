"""The back end for a working tree on this machine: the project itself, or a copy of it."""

from __future__ import annotations

import asyncio
import heapq
import os
import stat
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from oceancode.errors import ToolError
from oceancode.workspace.backend import (
    Backend,
    Fate,
    FileInfo,
    FileKind,
    Found,
    GitChange,
    Listing,
    Network,
    Process,
    Rights,
    StoredFiles,
)
from oceancode.workspace.local.processes import Processes
from oceancode.workspace.local.processes.process import LocalProcess
from oceancode.workspace.local.spelling import Speller
from oceancode.workspace.local.worktrees.placing import in_worktree
from oceancode.workspace.place import Place

if TYPE_CHECKING:
    from oceancode.workspace.local.snapshots import Snapshots

_KINDS: dict[int, FileKind] = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "folder",
    stat.S_IFIFO: "pipe",
    stat.S_IFSOCK: "socket",
}

_LISTING_SECONDS = 10


class LocalBackend:
    """What the first request does not need is imported on first use, to keep the start short."""

    def __init__(
        self, place: Place, commands: Processes, snapshots: Callable[[], Snapshots]
    ) -> None:
        self.place, self._commands, self._snapshots = place, commands, snapshots

    @staticmethod
    def for_project(place: Place, commands: Processes) -> Backend:
        @cache
        def snapshots() -> Snapshots:
            from oceancode.workspace.local.snapshots import Snapshots

            return Snapshots(place.root)

        return LocalBackend(in_worktree(place), commands, snapshots)

    def at_root(self) -> Backend:
        top = replace(self.place, cwd=self.place.root)
        return LocalBackend(top, self._commands, self._snapshots)

    def resolve(self, path: Path) -> Path:
        root, real = self.place.root, Path(os.path.realpath(path))
        if root not in real.parents:
            return real
        # Where case is ignored, a save under another spelling would rename the file.
        return root / Speller(root).spell(str(real.relative_to(root)))

    async def stat(self, path: Path) -> FileInfo:
        return _stat(self.resolve(path))

    async def read(self, path: Path, start: int, limit: int) -> bytes:
        return await asyncio.to_thread(_read, path, start, limit)

    async def replace(self, file: FileInfo, via: Path, before: bytes | None, after: bytes) -> bool:
        from oceancode.workspace.local.saving import save

        # Nothing is awaited here, so that no other edit can come between this look and the save.
        now = _stat(self.resolve(via))
        if (now.path, now.kind) != (file.path, file.kind):
            return False
        if before is not None and _read(file.path, 0, len(before) + 1) != before:
            return False
        if after != before:
            save(file.path, before, after)
        return True

    async def entries(self, folder: Path, limit: int) -> list[str]:
        return await asyncio.to_thread(_entries, folder, limit)

    async def list_files(self, folder: Path, seconds: float) -> Listing:
        from oceancode.workspace.local import ripgrep

        return await ripgrep.list_files(folder, self.place.root, seconds)

    async def search(self, path: Path, pattern: str, seconds: float) -> Found:
        from oceancode.workspace.local import ripgrep

        return await ripgrep.search(path, self.place.root, pattern, seconds)

    async def ripgrep(self) -> str | None:
        from oceancode.workspace.local import ripgrep

        return ripgrep.program()

    async def spawn(self, command: str, rights: Rights, network: Network) -> Process:
        return await self._commands.spawn_with(command, self.place, rights, network)

    def serves(self, port: int) -> bool:
        return self._commands.servers().get(port) == self.place.root.resolve()

    def is_over(self, process: Process) -> bool:
        assert isinstance(process, LocalProcess)
        return self._commands.is_over(process)

    async def git_change(self, base: str | None) -> GitChange:
        from oceancode.workspace.local.git_change import git_change

        with git_failures():
            return await git_change(self.place.root, base)

    async def snapshot(self, *, ignored: bool = False) -> str:
        with git_failures():
            snapshots = self._snapshots()
            return await (snapshots.take_with_ignored() if ignored else snapshots.take())

    async def fingerprint(self) -> str:
        with git_failures():
            return await self._snapshots().fingerprint()

    async def diff(self, before: str, after: str) -> str:
        with git_failures():
            return await self._snapshots().diff(before, after)

    async def changes(self, before: str, after: str) -> dict[str, Fate]:
        with git_failures():
            return dict(await self._snapshots().changes(before, after))

    async def read_snapshot(self, snapshot: str, path: str) -> bytes | None:
        with git_failures():
            return await self._snapshots().read(snapshot, path)

    async def names(self, snapshot: str) -> set[str]:
        with git_failures():
            return await self._snapshots().store.files(snapshot)

    async def as_they_were(self, before: str, after: str) -> StoredFiles:
        with git_failures():
            store = self._snapshots().store
            edits = await store.edits(before, after)
            return await store.load({path: edit.old for path, edit in edits.items()})

    async def drop_stale_bytecode(self) -> None:
        from oceancode.workspace.local import bytecode

        listing = await self.list_files(self.place.root, _LISTING_SECONDS)
        await asyncio.to_thread(bytecode.drop_stale, self.place.root, listing.names)

    async def ignored_stamps(self) -> dict[str, int]:
        with git_failures():
            return await self._snapshots().ignored_stamps()

    async def changed_dependencies(self, moment: int) -> list[str]:
        from oceancode.workspace.local.copies.dependencies import changed_dependencies

        with git_failures():
            return await changed_dependencies(self._snapshots(), moment)

    @asynccontextmanager
    async def throwaway_copy(
        self, include: Sequence[str], but: StoredFiles
    ) -> AsyncIterator[Backend]:
        from oceancode.workspace.local.copies.throwaway import throwaway_copy

        with git_failures():
            async with throwaway_copy(self.place, include, but) as copy:
                yield LocalBackend(copy.place, self._commands, lambda: copy.snapshots)


def _stat(path: Path) -> FileInfo:
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return FileInfo(path, "missing")
    return FileInfo(path, _KINDS.get(stat.S_IFMT(status.st_mode), "device"), status.st_size)


def _read(path: Path, start: int, limit: int) -> bytes:
    # Some of the kernel's files look regular, and yet would block a reader.
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        if start:
            file.seek(start)
        return file.read(limit) or b""


def _entries(folder: Path, limit: int) -> list[str]:
    with os.scandir(folder) as entries:
        names = (each.name + "/" * each.is_dir(follow_symlinks=False) for each in entries)
        return heapq.nsmallest(limit, names)


@contextmanager
def git_failures() -> Iterator[None]:
    from oceancode.workspace.local.git import GitError

    try:
        yield
    except GitError as error:
        raise ToolError(str(error)) from None
