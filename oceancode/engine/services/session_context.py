"""What a tool source or a watcher is given, for as long as the session is open."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from oceancode.errors import CannotRun
from oceancode.workspace.local.processes import environment

if TYPE_CHECKING:
    from asyncio.subprocess import Process
    from contextlib import AbstractAsyncContextManager

    from oceancode.session.session import Session
    from oceancode.settings.project import Project

_VARIABLE = r"\$\{(\w+)(?::-([^}]*))?\}"
_SECRET_NAME = r"(?i)(key|token|secret|password|authorization|webhook)$"
_SHORTEST_SECRET = 16
"""A password such as `postgres` is also a word, and hiding it would mangle files that are read."""


class SessionContext:
    def __init__(
        self, session: Session, project: Project, key_variables: Collection[str], interactive: bool
    ) -> None:
        self._session, self._key_variables = session, key_variables
        self.project = project
        self.interactive = interactive
        """Someone is there to answer cards. This is false in a headless run."""

    def warn(self, text: str) -> None:
        """Show a line to the user, and list it in the run's result."""
        self._session.warn(text)

    def hide(self, secret: str) -> None:
        """From now on, keep this text out of the log, the events and the requests."""
        if len(secret) >= _SHORTEST_SECRET:
            self._session.secrets.add(secret)

    def expand(self, setting: str, name: str = "") -> str:
        """Fill in `${NAME}` and `${NAME:-default}`. An unset variable raises `CannotRun`.

        A value is hidden if its variable, or the setting's `name`, is called a key or the like.
        """

        def fill(match: re.Match[str]) -> str:
            value = os.environ.get(match[1]) or match[2]
            if value is None:
                raise CannotRun(f"the variable {match[1]} is not set")
            if re.search(_SECRET_NAME, match[1]):
                self.hide(value)
            return value

        filled = re.sub(_VARIABLE, fill, setting)
        if re.search(_SECRET_NAME, name):
            self.hide(filled.strip().rpartition(" ")[2])  # This leaves out `Bearer`.
        return filled

    def program(
        self, argv: Sequence[str], env: Mapping[str, str] | None = None, cwd: Path | None = None
    ) -> AbstractAsyncContextManager[Process]:
        """Run a program, with three pipes, for the length of an `async with`. No rule is asked.

        It has a command's environment, so no provider's key, with `env` added. It ends with all
        that it started, also if Ocean Code is killed. Raises `OSError` if it cannot start.
        """
        from oceancode.workspace.local.processes.programs import program

        inherited = environment.unattended(self._key_variables)
        return program(argv, {**inherited, **(env or {})}, cwd or self.project.root)
