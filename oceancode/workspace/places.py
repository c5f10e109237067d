"""Says where each copy's commands run, and gives the work in a copy its back end."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from oceancode.errors import ToolError
from oceancode.redaction import Secrets
from oceancode.settings.project import Project
from oceancode.workspace.backend import Backend
from oceancode.workspace.local.backend import LocalBackend, git_failures
from oceancode.workspace.local.copies import Copy
from oceancode.workspace.local.copies.throwaway import throwaway_copy
from oceancode.workspace.local.processes import Processes
from oceancode.workspace.place import Place

T = TypeVar("T")


class WorkspaceLost(ToolError):
    """A workspace could not be reached, or its line dropped."""


class Places:
    def __init__(
        self,
        project: Project,
        processes: Processes,
        secrets: Secrets,
        given: Sequence[Path],
        command_for: Callable[[str, Sequence[str]], Sequence[str]],
    ) -> None:
        """`command_for` takes a workspace's name and Python's arguments, as a plugin's does."""
        self._project, self._processes, self._secrets = project, processes, secrets
        self._given, self._command_for = given, command_for

    def name_for(self, number: int, origin: Place) -> str:
        """Name the workspace of a fan-out's copy, counted from 1. No name means this machine."""
        if origin.original:  # A copy of a copy stays with it.
            return origin.elsewhere.name if origin.elsewhere else ""
        names = self._project.settings.copies.workspaces
        return names[(number - 1) % len(names)] if names else ""

    def here(self, copy: Copy) -> Backend:
        return LocalBackend(copy.place, self._processes, lambda: copy.snapshots)

    async def try_out(self, origin: Place, work: Callable[[Backend], Awaitable[T]]) -> T:
        """Do work in a throwaway copy, which is made as the first of a fan-out would be."""
        name, include = self.name_for(1, origin), self._project.settings.copies.include
        with git_failures():
            async with throwaway_copy(origin, include, {}) as copy:
                return await self.work_in(copy, name, work)

    async def work_in(
        self,
        copy: Copy,
        name: str,
        work: Callable[[Backend], Awaitable[T]],
        set_up: Callable[[Backend], Awaitable[None]] | None = None,
        *,
        was_set_up: bool = False,
    ) -> T:
        """Do work in a copy. If its workspace is lost, end the work and raise `WorkspaceLost`."""
        if not name:
            if set_up and not was_set_up:
                await set_up(self.here(copy))
            return await work(self.here(copy))
        from oceancode.workspace.remote.backend import work_elsewhere
        from oceancode.workspace.remote.connection import Connection
        from oceancode.workspace.remote.dialling import Unreachable, dial
        from oceancode.workspace.remote.line import LineDropped

        processes, settings = self._processes, self._project.settings
        try:
            async with dial(partial(self._command_for, name), processes.environment()) as line:
                connection = Connection(name, line, processes, self._secrets, self._given, settings)
                return await work_elsewhere(connection, copy, set_up, work, was_set_up=was_set_up)
        except Unreachable as error:
            raise WorkspaceLost(f"the workspace {name} could not be reached: {error}") from None
        except LineDropped as error:
            raise WorkspaceLost(f"the workspace {name} was lost: {error}") from None
