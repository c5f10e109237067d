"""One line to a workspace, from its start to its end."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Sequence
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from oceancode.errors import ToolError
from oceancode.redaction import Secrets
from oceancode.redaction.judging import Secret
from oceancode.settings.schema import Settings
from oceancode.workspace.local.copies import Copy, preparing
from oceancode.workspace.local.processes import Processes
from oceancode.workspace.place import Elsewhere, Support
from oceancode.workspace.remote.commands import RemoteCommands
from oceancode.workspace.remote.expected import is_expected
from oceancode.workspace.remote.line import BEAT_SECONDS, CLOSED, Line, LineDropped
from oceancode.workspace.remote.mirror import Mirror
from oceancode.workspace.remote.translation import Translation, in_command

T = TypeVar("T")
_LAST_PULL_SECONDS = 10


class Connection:
    def __init__(
        self,
        name: str,
        line: Line,
        processes: Processes,
        secrets: Secrets,
        given: Sequence[Path],
        settings: Settings,
    ) -> None:
        """`given` are the session's own folders, whose files a command may name."""
        self.name, self.line, self.processes, self.given = name, line, processes, given
        self.commands = RemoteCommands(line, processes.new_capture)
        self._secrets, self._settings, self._numbers = secrets, settings, count(1)
        self._facts: dict[str, Any] = {}

    @property
    def elsewhere(self) -> Elsewhere:
        return Elsewhere(self.name, Support(*self._facts["support"]), Path(self._facts["scratch"]))

    async def begin(self) -> None:
        self.line.open(
            {**self.commands.handlers, "secrets": self._learn}, BEAT_SECONDS, is_expected
        )
        hidden, limit = list(self.processes.hidden_variables), self._settings.sandbox.max_memory
        self._facts = await self.line.call("begin", hidden_variables=hidden, max_memory=limit)

    async def open(self, copy: Copy, origin: Mirror | None = None) -> tuple[Mirror, Translation]:
        """Make the far side's twin of a copy. It gets the dependencies that `origin` has there."""
        number, place = next(self._numbers), copy.place
        mirror = Mirror(self.line, number, place.root, await self._dependencies_of(copy))
        far_root = await self.line.call(
            "open", tree=number, name=place.root.name, original=str(place.original)
        )
        await mirror.fill()
        await self.line.call("prepare", tree=number, origin=origin and origin.number)
        return mirror, Translation(place.root, Path(far_root), Path(self._facts["home"]))

    async def with_given_files(self, command: str) -> str:
        """Send the saved outputs and the like that a command names, and point it at them."""
        for folder in self.given:
            if (moved := in_command(command, str(folder), self._facts["output"])) != command:
                for file in folder.glob("*"):
                    if file.name in command and file.is_file():
                        await self.line.call("give", file.read_bytes(), name=file.name)
                command = moved
        return command

    async def unless_dropped(self, work: Awaitable[T]) -> T:
        """Do the work, but end it and raise `LineDropped` as soon as the line drops."""
        task = asyncio.ensure_future(work)
        try:
            either: list[asyncio.Future[Any]] = [task, self.line.dropped]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                raise LineDropped(self.line.dropped.result())
            return task.result()
        finally:
            if task.cancel():
                await asyncio.gather(task, return_exceptions=True)

    async def finish(self, mirror: Mirror | None) -> None:
        """End the commands, and take what they wrote up to then."""
        try:
            if mirror and self.commands.are_running:
                async with asyncio.timeout(_LAST_PULL_SECONDS):
                    await self.line.call("end_all")
                    await mirror.pull()
        except (ToolError, TimeoutError):
            self.line.drop("it gave no answer")
        finally:
            self.line.drop(CLOSED)
            self.commands.kill_those_of()
            if mirror:
                await mirror.close()

    async def _dependencies_of(self, copy: Copy) -> set[str]:
        """Name the folders of dependencies that are not to be sent.

        They were built for this machine, so they travel only if the user includes them.
        """
        root, ignored = copy.place.root, (await copy.snapshots.baseline()).unseen
        # A pattern may name the project in full.
        patterns = [
            each.removeprefix(f"{copy.place.original}/") for each in self._settings.copies.include
        ]
        included = preparing.included(root, patterns)
        return {
            str(folder.relative_to(root))
            for folder in preparing.dependency_folders(root, ignored)
            if not any(each.is_relative_to(folder) for each in included)
        }

    def _learn(self, found: list[list[Any]]) -> None:
        self._secrets.learn(Secret(*each) for each in found)
