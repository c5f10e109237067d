"""What a tool source or a watcher is given, for as long as the session is open."""

from __future__ import annotations

import asyncio
import copy
import hashlib
import os
import re
from collections.abc import Callable, Collection, Coroutine, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from oceancode.errors import CannotRun, describe_fault
from oceancode.paths import replace_file
from oceancode.protocol.events import LEAD
from oceancode.redaction.judging import secrets_in
from oceancode.workspace.local.processes import environment

if TYPE_CHECKING:
    from asyncio.subprocess import Process
    from contextlib import AbstractAsyncContextManager

    from oceancode.clock import Clock
    from oceancode.engine.services.mail import Mail
    from oceancode.engine.services.plugin_sandbox import PluginSandbox
    from oceancode.protocol.events import Card, Paused, PlanRow
    from oceancode.session.session import Session
    from oceancode.settings.project import Project
    from oceancode.workspace import backend
    from oceancode.workspace.place import Place

_VARIABLE = r"\$\{(\w+)(?::-([^}]*))?\}"
_SHORTEST_SECRET = 16
"""A password such as `postgres` is also a word, and hiding it would mangle files that are read."""


class _Placed(Protocol):
    """A `HookedAgent`."""

    _place: Place | None


class SessionContext:
    """The open session, as tool sources, hooks and watchers see it."""

    def __init__(
        self,
        session: Session,
        project: Project,
        clock: Clock,
        mail: Mail,
        key_variables: Collection[str],
        variables: dict[str, str],
        interactive: bool,
        assume_yes: bool,
        sandbox: Callable[[], PluginSandbox],
    ) -> None:
        """`variables` is what the session adds to the environment of its commands."""
        self._session, self._mail, self._sandbox = session, mail, sandbox
        self._key_variables, self._variables = key_variables, variables
        self._refresh_listeners: list[Callable[[str], None]] = []
        self.project, self.clock = project, clock
        self.session_id = session.id
        self.interactive = interactive
        """Someone is there to answer cards. This is false in a headless run."""
        self.assume_yes = assume_yes
        """The session was opened with `--yes`."""
        self.log_path: Path = session.log.path
        self._from_files: dict[str, str] = {}
        self._take_variables()

    @property
    def running(self) -> bool:
        """Whether a run is under way now. A watcher's event may be older than that."""
        return self._session.state.run.reason is None

    @property
    def plan(self) -> list[PlanRow]:
        return [row.copy() for row in self._session.state.plan.values()]

    @property
    def cards(self) -> list[Card]:
        """The cards that wait for an answer, oldest first."""
        return copy.deepcopy(list(self._session.state.cards.values()))

    @property
    def pause(self) -> Paused | None:
        """The `paused` event, while the run waits for a quota to be reset."""
        return copy.copy(self._session.state.pause)

    def start_task(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """From a watcher's `notice`, start work that goes on while later events are heard.

        It is cancelled when the watcher hears no more: at the close, or when changed settings
        replace the watcher. If it fails, that is a warning.
        """
        feed, task = asyncio.current_task(), asyncio.create_task(work)
        assert feed

        def cancel(_: object) -> None:
            task.cancel()

        def ended(_: object) -> None:
            feed.remove_done_callback(cancel)
            if not task.cancelled() and (error := task.exception()):
                self.warn(f"a watcher's task failed: {describe_fault(error)}")

        feed.add_done_callback(cancel)
        task.add_done_callback(ended)
        return task

    def warn(self, text: str) -> None:
        """Show a line to the user, and list it in the run's result."""
        self._session.warn(text)

    def say(self, text: str) -> None:
        """Show a line to the user, which is not stored."""
        self._session.notify(text)

    def refresh_tools(self, source: str) -> None:
        """Have a tool source asked for its `tools()` again. Agents get them at their next step."""
        for listener in self._refresh_listeners:
            listener(source)

    def set_variables(self, variables: Mapping[str, str]) -> None:
        """Add variables to the environment of the session's later commands and programs."""
        for name, value in variables.items():
            self._session.secrets.learn(secrets_in(name, value))
            if name not in self._key_variables:
                self._variables[name] = value

    def _take_variables(self) -> None:
        """Call this whenever the settings have been read."""
        files = self.project._all_setup_files
        wanted = {name: value for file in files for name, value in file.variables.items()}
        if wanted != self._from_files:
            for name in self._from_files:
                self._variables.pop(name, None)
            self.set_variables(wanted)
            self._from_files = wanted

    def environment(self) -> dict[str, str]:
        """Return the variables that a command has, among which is no provider's key."""
        return environment.unattended(self._key_variables, self._variables)

    def tell(self, text: str, wakes: bool) -> None:
        """Leave words for the lead's next step. If it `wakes`, they also start a turn."""
        self._mail.send(LEAD, "engine", text, quiet=not wakes)

    def save_text(self, text: str) -> Path:
        """Save a long text where agents may read it unasked. Raises `OSError` if that fails."""
        content = self._session.redacted(text).encode(errors="replace")
        file = self._session.output_folder / f"text-{hashlib.sha256(content).hexdigest()[:10]}.txt"
        replace_file(file, content)
        return file

    def without_secrets(self, text: str) -> str:
        return self._session.secrets.redact(text)

    def hide(self, secret: str) -> None:
        """From now on, keep this text out of the log, the events and the requests."""
        if len(secret) >= _SHORTEST_SECRET:
            self._session.secrets.add(secret)

    def expand(self, setting: str, name: str = "") -> str:
        """Fill in `${NAME}` and `${NAME:-default}`. An unset variable raises `CannotRun`.

        The secrets in the result are hidden. The variable's name, or the setting's `name`, helps
        to tell which those are.
        """

        def fill(match: re.Match[str]) -> str:
            value = os.environ.get(match[1]) or match[2]
            if value is None:
                raise CannotRun(f"the variable {match[1]} is not set")
            self._session.secrets.learn(secrets_in(match[1], value))
            return value

        filled = re.sub(_VARIABLE, fill, setting)
        self._session.secrets.learn(secrets_in(name, filled, private=True))
        return filled

    @property
    def has_sandbox(self) -> bool:
        """Whether the sandbox can serve this project on this machine."""
        return self._sandbox().works()

    async def spawn_in_sandbox(self, command: str, agent: _Placed | None = None) -> backend.Process:
        """Start a shell command that may run code which an agent wrote. No card is shown.

        It can write the tree of the hooked `agent`, or else the project, and reach the package
        registries and what the `fetch` rules allow. Raises `ToolError` if there is no sandbox.
        """
        return await self._sandbox().spawn(command, agent._place if agent else None)

    def program(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        *,
        inherits: Collection[str] | None = None,
        lingers: bool = False,
    ) -> AbstractAsyncContextManager[Process]:
        """Run a program, with three pipes, for the length of an `async with`. No rule is asked.

        It has a command's environment, so no provider's key, with `env` added. It ends with all
        that it started, also if Ocean Code is killed. Raises `OSError` if it cannot start.
        With `inherits`, it has only those variables of a command's. If it `lingers`, its children
        may outlive it until the block is left.
        """
        from oceancode.workspace.local.processes.programs import program

        inherited = self.environment()
        if inherits is not None:
            inherited = {name: value for name, value in inherited.items() if name in inherits}
        return program(
            argv, {**inherited, **(env or {})}, cwd or self.project.root, lingers=lingers
        )
