"""Runs a command in a throwaway copy of a working tree, under the usual rules."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING

from oceancode.engine.services.access import CallAccess
from oceancode.engine.services.control import RunControl
from oceancode.engine.services.gate import EngineActor, Gate
from oceancode.errors import ToolError
from oceancode.excerpts import excerpt
from oceancode.settings.project import Project
from oceancode.workspace.backend import Backend, StoredFiles

if TYPE_CHECKING:
    from oceancode.workspace.places import Places


class Trials:
    """Each trial returns the exit code and output, or raises `ToolError` if its copy fails."""

    def __init__(self, project: Project, gate: Gate) -> None:
        self._project, self._gate = project, gate

    async def in_a_copy(
        self,
        run: RunControl,
        backend: Backend,
        command: str,
        timeout: float | None,
        but: StoredFiles,
    ) -> tuple[int, str]:
        """The copy has all that the tests had, a `.env` too."""
        include = [*self._project.settings.copies.include, *await backend.ignored_stamps()]
        # A path to the project in full would lead out of the copy.
        command = re.sub(rf"{re.escape(str(backend.place.root))}(?![\w.-])", ".", command)
        async with backend.throwaway_copy(include, but) as copy:
            return await self._run_in(run, backend, command, timeout, copy)

    async def as_an_attempt(
        self, run: RunControl, backend: Backend, command: str, timeout: float, places: Places
    ) -> tuple[int, str]:
        """The copy is made as, and where, the first of a fan-out would be."""
        work = partial(self._run_in, run, backend, command, timeout)
        return await places.try_out(backend.place, work)

    async def _run_in(
        self, run: RunControl, origin: Backend, command: str, timeout: float | None, copy: Backend
    ) -> tuple[int, str]:
        actor = EngineActor("the tests", copy, run)
        workspace = CallAccess(self._gate, actor, witnessed=False).workspace()
        if not (line := self._project.settings.copies.setup):
            code, output = await workspace.run(command, timeout=timeout)
        else:
            setup = await workspace.spawn(line)
            try:  # What the set-up leaves running, such as a database, must serve the tests.
                if failure := await setup.wait():
                    shown = excerpt(setup.output().strip(), 2000)
                    raise ToolError(f"copies.setup exited {failure}:\n{shown}")
                code, output = await workspace.run(command, timeout=timeout)
            finally:
                setup.kill()
        # The copy's path is new each time, and would make the same failure look like another.
        return code, output.replace(str(copy.place.root), str(origin.place.root))
