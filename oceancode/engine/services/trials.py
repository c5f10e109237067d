"""Runs a command in a throwaway copy of a working tree, under the usual rules."""

from __future__ import annotations

import re

from oceancode.engine.services.access import CallAccess
from oceancode.engine.services.control import RunControl
from oceancode.engine.services.gate import EngineActor, Gate
from oceancode.errors import ToolError
from oceancode.excerpts import excerpt
from oceancode.settings.project import Project
from oceancode.workspace.backend import Backend, StoredFiles


class Trials:
    def __init__(self, project: Project, gate: Gate) -> None:
        self._project, self._gate = project, gate

    async def in_a_copy(
        self,
        run: RunControl,
        backend: Backend,
        command: str,
        timeout: float | None,
        but: StoredFiles,
        *,
        as_for_an_agent: bool = False,
    ) -> tuple[int, str]:
        """Return the exit code and output. Raises `ToolError` if the copy cannot be readied.

        Unless it stands in for an agent's copy, it has all that the tests had, a `.env` too.
        """
        settings = self._project.settings.copies
        include = list(settings.include)
        if not as_for_an_agent:
            include += await backend.ignored_stamps()
            # A path to the project in full would lead out of the copy.
            command = re.sub(rf"{re.escape(str(backend.place.root))}(?![\w.-])", ".", command)
        async with backend.throwaway_copy(include, but) as copy:
            actor = EngineActor("the tests", copy, run)
            workspace = CallAccess(self._gate, actor, witnessed=False).workspace()
            if not settings.setup:
                code, output = await workspace.run(command, timeout=timeout)
            else:
                setup = await workspace.spawn(settings.setup)
                try:  # What the set-up leaves running, such as a database, must serve the tests.
                    if failure := await setup.wait():
                        shown = excerpt(setup.output().strip(), 2000)
                        raise ToolError(f"copies.setup exited {failure}:\n{shown}")
                    code, output = await workspace.run(command, timeout=timeout)
                finally:
                    setup.kill()
            # The copy's path is new each time, and would make the same failure look like another.
            return code, output.replace(str(copy.place.root), str(backend.place.root))
