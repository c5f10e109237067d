"""Keeps a session's sandboxes: one for each working tree and set of rights that is in use."""

import asyncio
from pathlib import Path

from oceancode.workspace.backend import Rights
from oceancode.workspace.place import Place
from oceancode.workspace.sandbox.base import Neighbours, Sandbox
from oceancode.workspace.sandbox.fence import Fence
from oceancode.workspace.sandbox.fencing import OwnFolders, fence_for
from oceancode.workspace.sandbox.support import support

_MOST_IDLE = 8


class Sandboxes:
    def __init__(self, neighbours: Neighbours) -> None:
        self._neighbours = neighbours
        self._current: dict[tuple[Path, Rights, OwnFolders], Sandbox] = {}
        """The one that was used last is last."""
        self._all: list[Sandbox] = []
        self._opening = asyncio.Lock()

    async def get(self, place: Place, rights: Rights, own: OwnFolders) -> Sandbox:
        """Return a sandbox that is ready for a command. Start that before the next `await`."""
        key = place.root, rights, own
        async with self._opening:
            sandbox = self._current.pop(key, None)
            if sandbox is None or sandbox.is_outdated():
                await self._close_unused()
                sandbox = await self._open(fence_for(place, rights, own))
            self._current[key] = sandbox
            return sandbox

    def published(self) -> dict[int, Path]:
        """Map each port that leads into a sandbox to that sandbox's working tree."""
        return {port: each.fence.root for each in self._all for port in each.published().values()}

    def sessions(self) -> set[int]:
        return {session for each in self._all for session in each.sessions()}

    async def close(self) -> None:
        closing, self._all, self._current = self._all, [], {}
        await asyncio.gather(*(each.close() for each in closing))

    async def _open(self, fence: Fence) -> Sandbox:
        sandbox: Sandbox
        if support().mechanism == "seatbelt":
            from oceancode.workspace.sandbox.macos import SeatbeltSandbox

            sandbox = SeatbeltSandbox(fence, self._neighbours)
        else:
            from oceancode.workspace.sandbox.linux import LinuxSandbox

            sandbox = LinuxSandbox(fence, self._neighbours, support())
        self._all.append(sandbox)  # If it fails to open, it is closed with the unused ones.
        await sandbox.open()
        return sandbox

    async def _close_unused(self) -> None:
        kept = list(self._current.values())[-_MOST_IDLE:]
        for sandbox in [each for each in self._all if each not in kept]:
            if not (sandbox.alive and sandbox.is_busy()):
                self._all.remove(sandbox)
                await sandbox.close()
        self._current = {key: each for key, each in self._current.items() if each.alive}
