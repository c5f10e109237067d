"""How tools and checks reach files and processes. Asking and acting are one call."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from oceancode.errors import ToolError
from oceancode.text import format_duration
from oceancode.workspace.backend import (
    Backend,
    Fate,
    FileInfo,
    Found,
    GitChange,
    Listing,
    Network,
    Process,
    Rights,
)

if TYPE_CHECKING:
    from oceancode.workspace.permissions import Action

LARGEST_HELD = 32_000_000
"""A larger file is never held in memory, so it can be read in parts but not edited."""
MOST_FILES_FOUND = 500
"""A search stops at this many files, since each must be put to the read rules."""
TIMED_OUT = 124
FLOODED = 125
MOST_OUTPUT = 100_000_000
"""A command that `run` waits for is ended once it has printed this many bytes."""

_LONGEST_PATH = 4096
_SEARCH_SECONDS = 30
_EDIT_TRIES = 5
_NOT_FILES = {"pipe": "a named pipe"}


class Access(Protocol):
    """Applies the permission rules, read-only and undo to the acts of one call or check."""

    def allows(self, action: Action, subject: str) -> bool: ...

    async def permit(self, action: Action, subject: str, detail: str = "") -> None: ...

    async def permit_command(
        self, command: str, is_over: Callable[[], bool], outside: str
    ) -> tuple[Rights, Network]:
        """Permit a command, and return what it is held to."""

    def started(self, command: str, process: Process) -> None:
        """Hear of each command, since a run's result says what was run."""

    async def settle(self) -> None:
        """Have undo record the acts that are over."""


class FileChange(NamedTuple):
    """What a write or an edit did to a file."""

    path: Path
    before: bytes | None
    """The old content, or None if the file is new."""
    after: bytes
    diff: str


class Workspace:
    """An agent's working tree, behind the user's rules.

    Each call applies the permission rules, shows a card where they say so, refuses a read-only
    agent's writes, and has undo record the change. A path is taken from the working folder.
    Whatever is refused or fails raises `ToolError`.
    """

    def __init__(self, backend: Backend, access: Access) -> None:
        self._backend, self._access = backend, access
        self.root: Path = backend.place.root
        self.cwd: Path = backend.place.cwd
        self._paths: list[Path] = []
        self._commands: list[str] = []
        """These two tell where a call has worked, so that the instructions for there can follow."""
        self._timed_waits = 0
        """So many commands are being waited for under a timeout of their own."""

    # Paths

    def resolve(self, path: str | Path) -> Path:
        """Make a path absolute, with links followed."""
        return self._backend.resolve(self.cwd / _expanded(path))

    def relative(self, path: Path) -> str:
        """Spell an absolute path as a model would type it."""
        name = os.path.relpath(path, self.cwd) if path.is_relative_to(self.root) else path
        return os.fsencode(name).decode(errors="replace")

    async def stat(self, path: str | Path) -> FileInfo:
        """Tell what is at a path. No rule is asked, so do not tell a model what it may not read."""
        with _explaining("read", path):
            return await self._backend.stat(self.cwd / _expanded(path))

    async def lookalikes(self, path: str | Path) -> list[str]:
        """Find the paths that differ from this only in the kind of a space, quote, dash or accent.

        As with `stat`, no rule is asked.
        """
        from oceancode.workspace.lookalikes import lookalikes

        return list(map(str, await lookalikes(self._backend, Path(_expanded(path)))))

    # Reading

    def may_read(self, path: str | Path) -> bool:
        """Whether a path can be read without a card."""
        # The path is judged as typed, since the rules look at a link's own name too.
        return self._access.allows("read", _expanded(path))

    async def permit_reading(self, path: str | Path) -> FileInfo:
        """Put a path to the read rules, once in a call, and then tell what is there."""
        for name in dict.fromkeys([_expanded(path), await self._as_the_rules_see(path)]):
            if not self.may_read(name):
                await self._access.permit("read", name)
        self._paths.append(self.cwd / _expanded(path))
        return await self.stat(path)

    async def read(self, path: str | Path, *, start: int = 0, limit: int | None = None) -> bytes:
        """Read a file's bytes from `start`. Without a `limit`, a file over 32 MB is refused."""
        file = await self.permit_reading(path)
        if limit is None and file.size - start > LARGEST_HELD:
            raise ToolError(f"{path} is over {LARGEST_HELD // 10**6} MB; read it in parts")
        return await self._read(path, file, start, LARGEST_HELD if limit is None else limit)

    async def entries(self, path: str | Path = ".", *, limit: int = 10_000) -> list[str]:
        """List the first names in a folder, in order. A folder's name ends in a slash."""
        folder = await self.permit_reading(path)
        with _explaining("read", path):
            return await self._backend.entries(folder.path, limit)

    async def list_files(self, path: str | Path = ".", seconds: float = _SEARCH_SECONDS) -> Listing:
        """List the files below a folder, without links and without what git ignores."""
        if (folder := await self.permit_reading(path)).kind != "folder":
            raise ToolError(f"{path} is not a folder")
        return await self._backend.list_files(folder.path, seconds)

    async def search(self, pattern: str, path: str | Path = ".") -> Found:
        """Find the lines that match a regular expression, in the files that may be read unasked."""
        start = await self.permit_reading(path)
        if start.kind not in ("file", "folder"):
            raise ToolError(f"{path} is neither a file nor a folder")
        found = await self._backend.search(start.path, pattern, _SEARCH_SECONDS)
        readable: dict[Path, list[tuple[int, str]]] = {}
        for file in sorted(found.files, key=os.fsencode):
            if file == start.path or self.may_read(file):
                if len(readable) == MOST_FILES_FOUND:
                    return Found(readable, f"over {MOST_FILES_FOUND} files match")
                readable[file] = found.files[file]
        return Found(readable, found.cut_short)

    # Writing

    async def write(self, path: str | Path, content: bytes) -> FileChange:
        """Replace or create a file, all or nothing."""
        return await self.edit(path, lambda _: content)

    async def edit(self, path: str | Path, change: Callable[[bytes | None], bytes]) -> FileChange:
        """Save what `change` makes of a file's bytes, which are None if the file is missing.

        `change` runs in a thread. If another agent gets to the file first, `change` is tried on
        what that agent left, but not after a card: the user agreed to the diff that they saw.
        """
        from oceancode.workspace.diffing import unified

        name = await self._as_the_rules_see(path)
        self._paths.append(self.cwd / name)
        for _ in range(_EDIT_TRIES if self._access.allows("edit", name) else 1):
            file, before, after = await self._propose(name, change)
            if not isinstance(after, bytes):
                raise TypeError(f"a file's content is bytes, not {type(after).__name__}")
            diff = await asyncio.to_thread(unified, self.relative(file.path), before, after)
            await self._access.permit("edit", name, diff)
            with _explaining("write", name):
                if await self._backend.replace(file, self.cwd / name, before, after):
                    return FileChange(file.path, before, after, diff)
        raise ToolError(f"{name} changed just now, so nothing was written; read it again")

    # Commands

    async def spawn(
        self, command: str, *, judged_as: str | None = None, outside: str = ""
    ) -> Process:
        """Start a shell command, which by default runs in the sandbox.

        `judged_as` is the line that the model wrote, if `command` is a faithful rewrite of it.
        `outside` is the reason why it must leave the sandbox, to which the user must agree.
        The caller must wait for the process, kill it, or hand it to a job.
        """
        process: Process | None = None
        starting = True

        def is_over() -> bool:
            return not starting and (process is None or self._backend.is_over(process))

        try:
            held_to = await self._access.permit_command(judged_as or command, is_over, outside)
            process = await self._backend.spawn(command, *held_to)
            self._access.started(judged_as or command, process)
            self._commands.append(judged_as or command)
            return process
        finally:
            starting = False

    async def run(
        self, command: str, *, timeout: float | None = None, keep_background: bool = False
    ) -> tuple[int, str]:
        """Run a command, and return its exit code and output.

        A timeout gives the code 124, and over 100 MB of output 125. What the command leaves running
        is ended with it, unless `keep_background` is set.
        """
        process, printed = await self.spawn(command), 0

        def count(chunk: bytes) -> None:
            nonlocal printed
            if (printed := printed + len(chunk)) > MOST_OUTPUT:
                process.on_output = None
                process.kill()

        process.on_output = count
        self._timed_waits += timeout is not None
        try:
            async with asyncio.timeout(timeout):
                code = await process.wait()
            if printed > MOST_OUTPUT:
                flood = f"Error: stopped after printing over {MOST_OUTPUT // 10**6} MB"
                return FLOODED, f"{process.output()}\n{flood}"
            return code, process.output()
        except TimeoutError:
            waited = format_duration(timeout or 0)
            return TIMED_OUT, f"{process.output()}\nError: timed out after {waited}".lstrip()
        finally:
            self._timed_waits -= timeout is not None
            process.on_output = None
            if not (keep_background and process.exited.done()):
                process.kill()
            await self._access.settle()

    async def ripgrep(self) -> str | None:
        """Return the path by which a command can run ripgrep, if it is installed."""
        return await self._backend.ripgrep()

    # Git

    async def git_change(self, base: str | None = None) -> GitChange:
        """Compare the files, untracked ones too, with HEAD or with its merge base with `base`.

        The repository is only read. A file that may not be read is only named.
        """
        commit, files = await self._backend.git_change(base)
        for index, file in enumerate(files):
            paths = filter(None, (file.path, file.old_path))
            if not all(self.may_read(self.root / path) for path in paths):
                files[index] = file._replace(hunks="", not_shown="withheld by the read rules")
        return GitChange(commit, files)

    # Snapshots, which hold every file that git does not ignore, whatever the read rules say

    async def snapshot(self) -> str:
        """Store the files as they are, and return an id for that state."""
        return await self._backend.snapshot()

    async def diff(self, since: str) -> str:
        """Return the diff from a snapshot to now. A file that may not be read is only named."""
        return self._readable_part(await self._backend.diff(since, await self.snapshot()))

    async def changes(self, since: str) -> dict[str, Fate]:
        """Name the files that differ from a snapshot, by their paths from the tree's top."""
        return await self._backend.changes(since, await self.snapshot())

    async def read_snapshot(self, snapshot: str, path: str) -> bytes | None:
        """Read a file in a snapshot, by its path from the tree's top. None means it is absent.

        A snapshot ignores the read rules, so ask `may_read` before you show this to a model.
        """
        return await self._backend.read_snapshot(snapshot, path)

    async def _as_the_rules_see(self, path: str | Path) -> str:
        """The rules follow links on this machine, so follow those on another for them."""
        if self._backend.place.elsewhere:
            with suppress(ToolError):
                if (real := (await self.stat(path)).path) != self.resolve(path):
                    return str(real)
        return _expanded(path)

    def _readable_part(self, diff: str) -> str:
        from oceancode.workspace.withholding import without_unreadable

        return without_unreadable(diff, lambda path: self.may_read(self.root / path))

    async def _read(self, name: str | Path, file: FileInfo, start: int, limit: int) -> bytes:
        if file.kind == "missing":
            raise ToolError(f"{name} does not exist")
        if file.kind != "file":  # Merely opening a device or a pipe can block or have effects.
            kind = _NOT_FILES.get(file.kind, f"a {file.kind}")
            raise ToolError(f"{name} is {kind}, not a file")
        with _explaining("read", name):
            return await self._backend.read(file.path, start, limit)

    async def _propose(
        self, name: str, change: Callable[[bytes | None], bytes]
    ) -> tuple[FileInfo, bytes | None, bytes]:
        try:
            file = await self.stat(name)
            if file.size > LARGEST_HELD:
                limit = f"{LARGEST_HELD // 10**6} MB"
                raise ToolError(f"{name} is over {limit}; change it with a command")
            exists = file.kind != "missing"
            before = await self._read(name, file, 0, LARGEST_HELD) if exists else None
            return file, before, await asyncio.to_thread(change, before)
        except ToolError:
            if not self.may_read(name):
                # The error tells of the file's content. So would a refusal that differed from
                # the refusal of an edit that fits.
                await self._access.permit("edit", name)
                await self._access.permit("read", name)
            raise


def _expanded(path: str | Path) -> str:
    """Return the path with `~` expanded. Refuse text that cannot be a path."""
    text = os.fspath(path)
    if len(text) > _LONGEST_PATH:
        raise ToolError(f"a path has at most {_LONGEST_PATH:,} characters")
    try:
        if text and b"\0" not in os.fsencode(text):
            return os.path.expanduser(text)  # noqa: PTH111 (This one never raises.)
    except UnicodeError:
        pass
    raise ToolError(f"{text!r} is not a path")


@contextmanager
def _explaining(verb: str, path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ToolError(f"cannot {verb} {str(path)[:300]}: {error.strerror}") from None
