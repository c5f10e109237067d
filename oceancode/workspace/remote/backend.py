"""The back end for a copy whose commands run on the far side."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from oceancode.errors import ToolError
from oceancode.workspace.backend import (
    Backend,
    FileInfo,
    Found,
    GitChange,
    Listing,
    Network,
    Process,
    Rights,
    StoredFiles,
)
from oceancode.workspace.local.backend import LocalBackend, git_failures
from oceancode.workspace.local.copies import Copy
from oceancode.workspace.local.copies.throwaway import throwaway_copy
from oceancode.workspace.local.git import GitError
from oceancode.workspace.local.snapshots import Snapshots
from oceancode.workspace.place import Place
from oceancode.workspace.remote.commands import RemoteProcess
from oceancode.workspace.remote.connection import Connection
from oceancode.workspace.remote.line import LineDropped
from oceancode.workspace.remote.mirror import Mirror
from oceancode.workspace.remote.translation import Translation

T = TypeVar("T")


class RemoteBackend(LocalBackend):
    """The mirrored files are used here. Any other file is the far side's, as a command's are."""

    def __init__(
        self,
        place: Place,
        snapshots: Snapshots,
        connection: Connection,
        mirror: Mirror,
        paths: Translation,
    ) -> None:
        place = replace(place, elsewhere=connection.elsewhere)
        super().__init__(place, connection.processes, lambda: snapshots)
        self._connection, self._line = connection, connection.line
        self._mirror, self._paths = mirror, paths

    def at_root(self) -> Backend:
        top = replace(self.place, cwd=self.place.root)
        return RemoteBackend(top, self._snapshots(), self._connection, self._mirror, self._paths)

    # Files

    def resolve(self, path: Path) -> Path:
        real = super().resolve(path)
        return real if self._is_here(real) else Path(os.path.normpath(path))

    async def stat(self, path: Path) -> FileInfo:
        await self._catch_up()
        if self._is_here(super().resolve(path)):
            return await super().stat(path)
        real, kind, size = await self._line.call("stat", path=self._paths.there(path))
        return FileInfo(self._paths.here(real), kind, size)

    async def read(self, path: Path, start: int, limit: int) -> bytes:
        if self._is_here(path):
            return await super().read(path, start, limit)
        there = self._paths.there(path)
        return bytes(await self._line.call("read", path=there, start=start, limit=limit))

    async def replace(self, file: FileInfo, via: Path, before: bytes | None, after: bytes) -> bool:
        if not self._is_here(file.path):
            where = {"path": self._paths.there(file.path), "via": self._paths.there(via)}
            size, data = None if before is None else len(before), (before or b"") + after
            return bool(await self._line.call("replace", data, size_before=size, **where))
        async with self._mirror.steady:
            is_saved = await super().replace(file, via, before, after)
        if self._connection.commands.are_running:  # A server may be watching the file.
            await self._mirror.push()
        return is_saved

    async def entries(self, folder: Path, limit: int) -> list[str]:
        if self._is_here(folder) and not self._mirror.has(folder):
            return await super().entries(folder, limit)
        await self._mirror.push()
        return list(await self._line.call("entries", path=self._paths.there(folder), limit=limit))

    async def list_files(self, folder: Path, seconds: float) -> Listing:
        self._require_here(folder)
        return await super().list_files(folder, seconds)

    async def search(self, path: Path, pattern: str, seconds: float) -> Found:
        self._require_here(path)
        return await super().search(path, pattern, seconds)

    # Commands

    async def ripgrep(self) -> str | None:
        return None

    async def spawn(self, command: str, rights: Rights, network: Network) -> Process:
        await self._mirror.push()
        command = self._paths.command(await self._connection.with_given_files(command))
        return await self._connection.commands.spawn(
            self._mirror,
            network,
            self._paths.output(),
            cwd=self._paths.there(self.place.cwd),
            command=command,
            rights=self._paths.rights(rights),
        )

    def serves(self, port: int) -> bool:
        return False

    def is_over(self, process: Process) -> bool:
        assert isinstance(process, RemoteProcess)
        return process.is_over

    async def drop_stale_bytecode(self) -> None:
        await self._mirror.push()
        await self._line.call("drop_bytecode", tree=self._mirror.number)

    # Snapshots

    async def git_change(self, base: str | None) -> GitChange:
        await self._catch_up()
        return await super().git_change(base)

    async def snapshot(self, *, ignored: bool = False) -> str:
        await self._catch_up()
        return await super().snapshot(ignored=ignored)

    async def fingerprint(self) -> str:
        await self._catch_up()
        return await super().fingerprint()

    @asynccontextmanager
    async def throwaway_copy(
        self, include: Sequence[str], but: StoredFiles
    ) -> AsyncIterator[Backend]:
        with git_failures():
            async with throwaway_copy(self.place, include, but) as copy:
                mirror, paths = await self._connection.open(copy, self._mirror)
                try:
                    yield RemoteBackend(copy.place, copy.snapshots, self._connection, mirror, paths)
                finally:
                    self._connection.commands.kill_those_of(mirror)
                    await mirror.close()

    async def _catch_up(self) -> None:
        """Take what a command that still runs has written."""
        if self._connection.commands.are_running:
            with suppress(ToolError):  # The line has dropped, which ends the work anyway.
                await self._mirror.pull()

    def _is_here(self, real: Path) -> bool:
        return self._mirror.has(real) or any(map(real.is_relative_to, self._connection.given))

    def _require_here(self, path: Path) -> None:
        if not self._is_here(path):
            raise ToolError(f"only a command can search {path}; use `grep -r` or `find`")


async def work_elsewhere(
    connection: Connection,
    copy: Copy,
    set_up: Callable[[Backend], Awaitable[None]] | None,
    work: Callable[[Backend], Awaitable[T]],
    *,
    was_set_up: bool,
) -> T:
    """Send a copy to the far side, and do work in it. Raises `LineDropped` if the line drops."""

    async def both(backend: Backend, mirror: Mirror) -> T:
        if set_up:
            # What it installed went with the last line, but it must not undo the work since.
            with mirror.keeping_ours() if was_set_up else nullcontext():
                await set_up(backend)
        async with mirror.after_the_setup():
            return await work(backend)

    mirror = None
    try:
        try:
            await connection.begin()
            mirror, paths = await connection.open(copy)
        except (OSError, GitError, ToolError) as error:
            raise LineDropped(str(error)) from None
        backend = RemoteBackend(copy.place, copy.snapshots, connection, mirror, paths)
        return await connection.unless_dropped(both(backend, mirror))
    finally:
        await connection.finish(mirror)
        if mirror:
            copy.note_left_elsewhere(connection.name, mirror.left_there())
