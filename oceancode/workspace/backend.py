"""What a back end does for a `Workspace`: it reaches one working tree, wherever that tree is.

A back end applies no rules. Its paths are absolute, and whatever fails raises `OSError` if it is
about one file, and otherwise `ToolError`.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from oceancode.workspace.place import Place

FileKind = Literal["file", "folder", "pipe", "socket", "device", "missing"]
Fate = Literal["added", "changed", "deleted"]


class FileInfo(NamedTuple):
    """What is at a path."""

    path: Path
    """The absolute path, with links followed."""
    kind: FileKind
    size: int = 0


class StoredFile(NamedTuple):
    content: bytes
    """For a link, this is its target."""
    mode: int
    """The type and permissions, as `lstat` gives them."""


StoredFiles = Mapping[str, StoredFile | None]
"""Files by their paths from the tree's top. None stands for a file that is absent."""


class Found(NamedTuple):
    """What a search found, in files that git does not ignore."""

    files: dict[Path, list[tuple[int, str]]]
    """Each file, with the number and text of each of its lines that match."""
    cut_short: str = ""
    """Why the search did not finish, if it did not."""


class Listing(NamedTuple):
    """The files below a folder that git does not ignore."""

    names: list[str]
    """Their paths from that folder, in no order."""
    cut_short: str = ""
    """Why the listing is not complete, if it is not."""


class ChangedFile(NamedTuple):
    """A file that differs from a commit."""

    path: str
    """The path from the tree's top."""
    fate: Fate
    hunks: str = ""
    """The unified diff, from its first `@@` line on."""
    old_path: str = ""
    """The path that it had, if it was renamed."""
    mode_change: str = ""
    """Such as `mode 100644 to 100755`."""
    not_shown: str = ""
    """Why there are no hunks although the content may differ, such as `binary`."""
    is_only_staged: bool = False
    """The hunks are those of git's index, and the file itself no longer has them."""


class GitChange(NamedTuple):
    """How the working tree differs from a commit."""

    commit: str
    """What the files were compared with. Before the first commit, this is git's empty tree."""
    files: list[ChangedFile]


class Rights(NamedTuple):
    """What the system holds a command to. The defaults are all of the user's own rights."""

    sandboxed: bool = False
    """It can write only the project, and reaches neither credentials nor the network."""
    read_only: bool = False
    """It cannot write the project either."""
    unreadable: tuple[str, ...] = ()
    """Patterns of absolute paths, as `unwritable` has too."""
    unwritable: tuple[str, ...] = ()
    also_writable: tuple[Path, ...] = ()


class Network(Protocol):
    """Decides what one sandboxed command may connect to."""

    def allows(self, url: str) -> bool:
        """Whether any connection to this site needs no card."""

    async def permit(self, url: str, *, tunnel: bool) -> None:
        """Raise `ToolError` unless it may. What goes through a `tunnel` cannot be seen."""

    def for_daemons(self) -> Network:
        """Return one for the processes that can no longer be told to be one command's."""


class Process(Protocol):
    """A command that was started. Its stdout and stderr arrive as one stream."""

    exited: asyncio.Future[int]
    """The exit code (128 + N after signal N), set once the shell has exited and its output is
    read. A child left in the background does not hold this up."""
    on_output: Callable[[bytes], None] | None
    """This is called with each piece of output. Set it before the next `await` to miss none."""

    async def wait(self) -> int:
        """Wait for the exit code. Cancelling the wait leaves the command running."""

    def kill(self) -> None:
        """End the command and all that it started. This is safe to repeat, even after its exit."""

    def output(self) -> str:
        """Return the output so far, as a terminal would show it.

        Past 20,000 characters, that is its two ends, its failures and where to read the rest.
        """

    async def ports(self) -> list[int]:
        """Return the TCP ports on which the command, or anything that it started, listens."""


class Backend(Protocol):
    @property
    def place(self) -> Place: ...

    def at_root(self) -> Backend:
        """Return a back end for the same tree, whose working folder is the tree's top."""

    def resolve(self, path: Path) -> Path:
        """Follow the links in a path, and spell it as the disk does."""

    async def stat(self, path: Path) -> FileInfo: ...

    async def read(self, path: Path, start: int, limit: int) -> bytes:
        """Read part of a regular file."""

    async def replace(self, file: FileInfo, via: Path, before: bytes | None, after: bytes) -> bool:
        """Save `after`, all or nothing, if `via` still leads to `file` and that holds `before`."""

    async def entries(self, folder: Path, limit: int) -> list[str]:
        """List the first names in a folder, in order. A folder's name ends in a slash."""

    async def list_files(self, folder: Path, seconds: float) -> Listing: ...

    async def search(self, path: Path, pattern: str, seconds: float) -> Found: ...

    async def ripgrep(self) -> str | None:
        """Return the path by which a command can run ripgrep, if it is installed."""

    async def spawn(self, command: str, rights: Rights, network: Network) -> Process: ...

    def serves(self, port: int) -> bool:
        """Whether a command in this tree listens on this port of the user's machine."""

    def is_over(self, process: Process) -> bool:
        """Whether the command has exited, and all that it left in the background has too."""

    async def git_change(self, base: str | None) -> GitChange:
        """Compare the files with HEAD, or with its merge base with `base`."""

    async def snapshot(self, *, ignored: bool = False) -> str:
        """Store the files as they are, and return an id. `ignored` adds the small ignored ones."""

    async def fingerprint(self) -> str:
        """Digest the files that are not ignored. A copy with the same content gives the same."""

    async def diff(self, before: str, after: str) -> str: ...

    async def changes(self, before: str, after: str) -> dict[str, Fate]: ...

    async def read_snapshot(self, snapshot: str, path: str) -> bytes | None: ...

    async def names(self, snapshot: str) -> set[str]: ...

    async def as_they_were(self, before: str, after: str) -> StoredFiles:
        """Return each file that differs between two snapshots, as it is in the first."""

    async def drop_stale_bytecode(self) -> None:
        """See to it that the next command runs the sources as they now are."""

    async def ignored_stamps(self) -> dict[str, int]:
        """Return the time of each small ignored file's last change."""

    async def changed_dependencies(self, moment: int) -> list[str]:
        """Name the folders such as `node_modules/` that changed after a time in nanoseconds."""

    def throwaway_copy(
        self, include: Sequence[str], but: StoredFiles
    ) -> AbstractAsyncContextManager[Backend]:
        """Copy the tree for the length of a block. The files in `but` are given that content."""
