"""Runs shell commands that cannot wait for input, flood memory or outlive the session."""

import asyncio
import errno
import functools
import os
import resource
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from oceancode.errors import ToolError
from oceancode.redaction import Secrets
from oceancode.workspace.backend import Process
from oceancode.workspace.local.processes import environment, reaper
from oceancode.workspace.local.processes.orphan_guard import OrphanGuard
from oceancode.workspace.local.processes.output import Capture, OutputFolder
from oceancode.workspace.place import Place
from oceancode.workspace.sandbox import (
    Confinement,
    first_choice,
    sandbox_level,
    start_confined,
)

_CHUNK = 2**16
_FULLEST_PIPE = 2**20
_READ_AT_FULL_SPEED = 2**32
_REST_SECONDS = 0.02
_SWEEP_SECONDS = 2.0
_OPEN_FILES = 10_240
"""This is the most open files that macOS grants a process."""


class LocalProcess(Process):
    def __init__(
        self, shell: subprocess.Popen[bytes], pipe: int, capture: Capture, owner: "Processes"
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self.exited = self._loop.create_future()
        self.on_output = None
        self._shell = shell
        self._pipe: int | None = pipe
        self._capture = capture
        self._owner = owner
        self._ended = asyncio.Event()
        os.set_blocking(pipe, False)
        self._listen()
        _when_exited(shell, self._loop, self._finish)

    async def wait(self) -> int:
        await self._ended.wait()
        return self._exit_code()

    def kill(self) -> None:
        self._owner._kill(self)

    def output(self) -> str:
        return self._capture.text()

    async def ports(self) -> list[int]:
        return await asyncio.to_thread(reaper.ports, self._shell.pid)

    def _exit_code(self) -> int:
        code = self._shell.wait()
        return code if code >= 0 else 128 - code

    def _listen(self) -> None:
        if self._pipe is not None:
            self._loop.add_reader(self._pipe, self._read)

    def _read(self) -> bool:
        """Read one chunk of output, and return False if there was none.

        Reading only one chunk lets the event loop do other work during a flood.
        """
        if self._pipe is None:
            return False
        try:
            chunk = os.read(self._pipe, _CHUNK)
        except BlockingIOError:
            return False
        if not chunk:
            self._close_pipe()
            return False
        self._capture.add(chunk)
        # Endless output must not keep two cores busy for hours. While we pause, the full pipe
        # blocks the command.
        if self._capture.size > _READ_AT_FULL_SPEED and self._loop.remove_reader(self._pipe):
            self._loop.call_later(_REST_SECONDS, self._listen)
        if self.on_output:
            self.on_output(chunk)
        return True

    def _finish(self) -> None:
        try:
            # The loop is bounded because a background child may write for ever.
            for _ in range(_FULLEST_PIPE // _CHUNK):
                if not self._read():
                    break
        finally:
            code = self._exit_code()
            self._ended.set()
            if not self.exited.done():
                self.exited.set_result(code)

    def _close_pipe(self) -> None:
        if self._pipe is not None:
            self._loop.remove_reader(self._pipe)
            os.close(self._pipe)
            self._pipe = None
            self._capture.close()


class Processes:
    """Starts, tracks and ends all the commands of one session."""

    def __init__(
        self, hidden_variables: Collection[str], output_dir: Path, secrets: Secrets
    ) -> None:
        first_choice()  # This refuses a misspelt sandbox name now, not in the middle of a run.
        _allow_more_open_files()
        self._hidden = hidden_variables
        self._outputs = OutputFolder(output_dir, secrets)
        self._orphan_guard = OrphanGuard()
        self._sessions: dict[int, LocalProcess] = {}
        """The commands that may still have processes, by the id of the Unix session each leads."""
        self._detached: list[LocalProcess] = []
        """The commands of which only a daemon is left, still holding the output pipe."""
        self._sweeper: asyncio.TimerHandle | None = None
        self._temp: Path | None = None

    def spawn(self, command: str, place: Place, *, read_only: bool = False) -> LocalProcess:
        """Start `command`. The caller must already have checked it against the permission rules."""
        if "\0" in command:
            raise ToolError("the command holds a NUL byte; write it as an escape: printf '\\0'")
        try:
            shell, pipe = self._start(command, place, read_only)
        except (OSError, ValueError) as error:
            raise ToolError(_why_not_started(error, place)) from None
        process = self._sessions[shell.pid] = LocalProcess(
            shell, pipe, Capture(self._outputs), self
        )
        self._sweep_later()
        return process

    @property
    def lifeline(self) -> int:
        return self._orphan_guard.lifeline

    def is_over(self, process: LocalProcess) -> bool:
        """Return whether the command's shell and all its background processes have exited."""
        if not process._ended.is_set():
            return False
        session = process._shell.pid
        # This is the usual case, and it is cheap to test.
        if process._pipe is None and not reaper.has_group(session):
            return True
        return self._sessions.get(session) is not process or not reaper.has_live_process(session)

    async def end_all(self) -> None:
        """End every process, including those that finished commands left behind."""
        processes, killed = [*self._sessions.values(), *self._detached], reaper.end(self._sessions)
        self._sessions, self._detached = {}, []
        self._orphan_guard.watch_only(())
        try:
            # A process that is stuck in the kernel, or was run by sudo, may never end.
            with suppress(TimeoutError):
                async with asyncio.timeout(reaper.DYING_SECONDS):
                    for process in processes:
                        await process.wait()
                    while any(map(reaper.is_alive, killed)):
                        await asyncio.sleep(0.005)
        finally:
            for process in processes:
                process._close_pipe()

    async def close(self) -> None:
        if self._sweeper:
            self._sweeper.cancel()
            self._sweeper = None
        try:
            await self.end_all()
        finally:
            self._orphan_guard.close()
            if self._temp:
                shutil.rmtree(self._temp, ignore_errors=True)
                self._temp = None

    def _start(
        self, command: str, place: Place, read_only: bool
    ) -> tuple[subprocess.Popen[bytes], int]:
        env = environment.unattended(self._hidden)
        if not self._orphan_guard.running:
            self._orphan_guard.start(env)
            self._orphan_guard.watch_only(self._sessions)
        env |= {**place.env, "PWD": str(place.cwd), reaper.MARK_VARIABLE: self._orphan_guard.mark}
        confinement = self._confine(place, read_only, env)
        argv = [_bash(), "--norc", "-c", "--", command]
        # We make our own pipe, because with `stdout=PIPE` a wait would last as long as any child
        # holds the pipe open.
        ours, theirs = os.pipe()

        def start(argv: list[str]) -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=theirs,
                stderr=theirs,
                cwd=place.cwd,
                env=env,
                start_new_session=True,
            )

        shell = None
        try:
            self._orphan_guard.starting()
            if confinement:
                shell = start_confined(sandbox_level(), confinement, argv, start)
            else:
                shell = start(argv)
            return shell, ours
        finally:
            self._orphan_guard.started(shell.pid if shell else None)
            os.close(theirs)
            if not shell:
                os.close(ours)

    def _confine(self, place: Place, read_only: bool, env: dict[str, str]) -> Confinement | None:
        """Return the limits on where a command may write, if any, and adjust `env` to them."""
        if read_only:
            temp = self._temp_folder()
            environment.use_temp_folder(env, temp)
            environment.make_read_only(env, temp, enforced=sandbox_level() != "rules")
            return Confinement(place.root.resolve(), temp, rest_writable=False)
        if place.original:
            # Under Landlock the usual temp folder takes no new files if the original lies in it.
            environment.use_temp_folder(env, self._temp_folder())
            return Confinement(place.original.resolve(), place.root.resolve(), rest_writable=True)
        return None

    def _temp_folder(self) -> Path:
        import tempfile

        if not (self._temp and self._temp.is_dir()):
            self._temp = Path(tempfile.mkdtemp(prefix="oceancode-")).resolve()
        self._orphan_guard.remove_afterwards(self._temp)
        return self._temp

    def _kill(self, process: LocalProcess) -> None:
        if self._sessions.get(process._shell.pid) is process:
            reaper.end({process._shell.pid})

    def _sweep_later(self) -> None:
        if self._sessions and not self._sweeper:
            self._sweeper = asyncio.get_running_loop().call_later(_SWEEP_SECONDS, self._sweep)

    def _sweep(self) -> None:
        """Forget the Unix sessions that are empty, before an unrelated process reuses an id."""
        self._sweeper = None
        in_use = set(reaper.members(self._sessions).values())
        for session, process in list(self._sessions.items()):
            if process._ended.is_set() and session not in in_use:
                self._detached.append(self._sessions.pop(session))
        self._detached = [process for process in self._detached if process._pipe is not None]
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


def _when_exited(
    shell: subprocess.Popen[bytes], loop: asyncio.AbstractEventLoop, then: Callable[[], None]
) -> None:
    def notice(handle: int) -> None:
        loop.remove_reader(handle)
        os.close(handle)
        then()

    def wait_in_thread() -> None:
        shell.wait()
        with suppress(RuntimeError):  # The event loop may have closed by now.
            loop.call_soon_threadsafe(then)

    if sys.platform == "linux" and hasattr(os, "pidfd_open"):
        with suppress(OSError):  # An old kernel has no pidfd, and a container may forbid it.
            handle = os.pidfd_open(shell.pid)
            loop.add_reader(handle, notice, handle)
            return
    threading.Thread(target=wait_in_thread, daemon=True).start()
