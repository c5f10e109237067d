"""Runs shell commands that cannot wait for input, flood memory or outlive the session."""

from __future__ import annotations

import asyncio
import errno
import functools
import os
import resource
import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from oceancode.errors import ToolError
from oceancode.paths import sandbox_cache_dir
from oceancode.redaction import Secrets
from oceancode.settings.project import Project
from oceancode.text import format_size, parse_size
from oceancode.workspace.backend import Network, Rights
from oceancode.workspace.local.processes import environment, reaper
from oceancode.workspace.local.processes.memory import MemoryWatch, default_limit
from oceancode.workspace.local.processes.orphan_guard import OrphanGuard
from oceancode.workspace.local.processes.output import Capture, OutputFolder
from oceancode.workspace.local.processes.process import LocalProcess
from oceancode.workspace.place import Place
from oceancode.workspace.sandbox.support import first_choice
from oceancode.workspace.shell import Command, start_shell

if TYPE_CHECKING:
    from oceancode.workspace.local.processes.confining import Confiner

_SWEEP_SECONDS = 2.0
_OPEN_FILES = 10_240
"""This is the most open files that macOS grants a process."""


class Processes:
    """Starts, tracks and ends all the commands of one session."""

    def __init__(
        self,
        project: Project,
        hidden_variables: Collection[str],
        output: Path,
        secrets: Secrets,
        cache: Path | None = None,
    ) -> None:
        """`cache` replaces the folder in which the project's sandboxed commands keep caches."""
        first_choice()  # This refuses a misspelt sandbox name now, not in the middle of a run.
        _allow_more_open_files()
        self.hidden_variables = hidden_variables
        self._project, self._output, self._cache = project, output, cache
        self.variables: dict[str, str] = {}
        """What plugins have added to the environment of commands."""
        self._outputs = OutputFolder(output, secrets)
        self._orphan_guard = OrphanGuard()
        self._memory = MemoryWatch(self._memory_limit, self._maybe_alive, self._outgrew)
        self._sessions: dict[int, LocalProcess] = {}
        """The commands that may still have processes, by the id of the Unix session each leads."""
        self._detached: list[LocalProcess] = []
        """The commands of which only a daemon is left, still holding the output pipe."""
        self._sweeper: asyncio.TimerHandle | None = None
        self._confiner: Confiner | None = None
        self._news = ""
        """What the next command's output tells."""

    def spawn(self, command: str, place: Place) -> LocalProcess:
        """Start `command` with all of the user's rights. No rule is asked."""
        return self._start(command, place, lambda started, _: start_shell(started))

    async def spawn_with(
        self, command: str, place: Place, rights: Rights, network: Network | None = None
    ) -> LocalProcess:
        """Start `command`, held to `rights`. If the sandbox fails, the command is not run."""
        if rights == Rights() and not (place.original or self._confiner):
            return self.spawn(command, place)
        if not self._confiner:
            from oceancode.workspace.local.processes.confining import Confiner

            cache = self._cache or sandbox_cache_dir(self._project.root)
            self._confiner = Confiner(cache, self._output, self._orphan_guard, self)
        try:
            start = await self._confiner.prepare(place, rights, network)
        except OSError as error:
            raise ToolError(f"the sandbox could not start, so nothing was run: {error}") from None
        return self._start(command, place, start)

    def environment(self) -> dict[str, str]:
        return environment.unattended(self.hidden_variables, self.variables)

    def new_capture(self) -> Capture:
        return Capture(self._outputs)

    @property
    def lifeline(self) -> int:
        return self._orphan_guard.lifeline

    @property
    def temp_folder(self) -> Path | None:
        """The `$TMPDIR` of confined commands, once there has been one."""
        return self._confiner.temp if self._confiner else None

    def is_over(self, process: LocalProcess) -> bool:
        """Return whether the command's shell and all its background processes have exited."""
        if process.code is None:
            return False
        # This is the usual case, and it is cheap to test.
        if not process.session or not (process.has_pipe or reaper.has_group(process.session)):
            return True
        return not reaper.has_live_process(process.session)

    def servers(self) -> dict[int, Path]:
        """Map each port of this machine on which a command listens to its working tree."""
        from oceancode.workspace.local.processes.ports import listening

        direct = listening(self._sessions, only_here=True).items()
        found = {port: self._sessions[session].place.root.resolve() for port, session in direct}
        return found | (self._confiner.sandboxes.published() if self._confiner else {})

    def end(self, session: int) -> None:
        if process := self._sessions.get(session):
            process.kill()

    def end_daemons(self, sandbox: str) -> None:
        reaper.end(reaper.marked_sessions(f"{self._orphan_guard.mark}-{sandbox}"))

    async def end_all(self) -> None:
        """End every process, including those that finished commands left behind."""
        processes, killed = [*self._sessions.values(), *self._detached], reaper.end(self._sessions)
        self._sessions, self._detached = {}, []
        self._orphan_guard.watch_only(())
        for process in processes:
            process.session = 0
            process.kill()  # All that is left of it is a card.
        try:
            if self._confiner:
                await self._confiner.sandboxes.close()
            # A process that is stuck in the kernel, or was run by sudo, may never end.
            with suppress(TimeoutError):
                async with asyncio.timeout(reaper.DYING_SECONDS):
                    for process in processes:
                        await process.wait()
                    while any(map(reaper.is_alive, killed)):
                        await asyncio.sleep(0.005)
        finally:
            for process in processes:
                process.close_pipe()

    async def close(self) -> None:
        self._memory.close()
        if self._sweeper:
            self._sweeper.cancel()
            self._sweeper = None
        try:
            await self.end_all()
        finally:
            self._orphan_guard.close()
            if self._confiner:
                self._confiner.remove_temp()

    def _start(
        self, command: str, place: Place, start: Callable[[Command, LocalProcess], int]
    ) -> LocalProcess:
        if "\0" in command:
            raise ToolError("the command holds a NUL byte; write it as an escape: printf '\\0'")
        try:
            process = self._start_shell(command, place, start)
        except (OSError, ValueError) as error:
            raise ToolError(_why_not_started(error, place)) from None
        self._sessions[process.session] = process
        process.last_words, self._news = self._news, ""
        self._memory.wake()
        process.exited.add_done_callback(self._look_for_daemons)
        self._sweep_later()
        return process

    def _start_shell(
        self, command: str, place: Place, start: Callable[[Command, LocalProcess], int]
    ) -> LocalProcess:
        env = self.environment()
        if not self._orphan_guard.running:
            self._orphan_guard.start(env)
            self._orphan_guard.watch_only(self._sessions)
        env |= {**place.env, "PWD": str(place.cwd), reaper.MARK_VARIABLE: self._orphan_guard.mark}
        argv = [_bash(), "--norc", "-c", "--", command]
        # We make our own pipe, because with `stdout=PIPE` a wait would last as long as any child
        # holds the pipe open.
        ours, theirs = os.pipe()
        process = LocalProcess(place, ours, self.new_capture())
        try:
            self._orphan_guard.starting()
            whole = Command(argv, env, place.cwd, theirs, process.shell_exited)
            process.session = start(whole, process)
            return process
        finally:
            self._orphan_guard.started(process.session)
            os.close(theirs)
            if not process.session:
                process.close_pipe()

    def _look_for_daemons(self, _: object) -> None:
        if self._sessions:  # Otherwise all has been ended.
            self._memory.wake()

    def _maybe_alive(self) -> set[int]:
        return (self._confiner.sandboxes.sessions() if self._confiner else set()) | {
            session
            for session, process in self._sessions.items()
            if process.code is None or process.has_pipe or reaper.has_group(session)
        }

    def _memory_limit(self) -> int:
        stated = self._project.settings.sandbox.max_memory
        return parse_size(stated) if stated else default_limit()

    def _outgrew(self, session: int, limit: int) -> None:
        cause = f"for using over {format_size(limit)} of memory, the user's sandbox.max_memory."
        if process := self._sessions.get(session):
            process.last_words = f"It was ended {cause}"
            process.kill()
            return
        reaper.end({session})
        self._news = f"A process that a command left in the background was ended {cause}"
        for process in self._sessions.values():
            if process.code is None:
                process.last_words, self._news = self._news, ""
                break

    def _sweep_later(self) -> None:
        if self._sessions and not self._sweeper:
            self._sweeper = asyncio.get_running_loop().call_later(_SWEEP_SECONDS, self._sweep)

    def _sweep(self) -> None:
        """Forget the Unix sessions that are empty, before an unrelated process reuses an id."""
        self._sweeper = None
        in_use = set(reaper.members(self._sessions).values())
        for session, process in list(self._sessions.items()):
            if process.exited.done() and process.code is not None and session not in in_use:
                self._detached.append(self._sessions.pop(session))
                process.session = 0
                process.forget()
        self._detached = [process for process in self._detached if process.has_pipe]
        self._orphan_guard.watch_only(self._sessions)
        self._sweep_later()


def _allow_more_open_files() -> None:
    """Raise the limit on open files.

    Each agent holds a connection and its commands' pipes, and macOS starts a shell with only 256.
    """
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


@functools.cache
def _bash() -> str:
    if found := shutil.which("bash") or shutil.which("bash", path=os.defpath):
        return found
    raise ToolError("commands run in bash, which is not installed here")


def _why_not_started(error: OSError | ValueError, place: Place) -> str:
    if isinstance(error, OSError) and error.errno == errno.E2BIG:
        return "the command is too long to start; put it in a file and run that"
    if isinstance(error, OSError) and str(error.filename) == str(place.cwd):
        return f"the working folder {place.cwd} is gone or cannot be entered"
    return f"the command could not start: {error}"
