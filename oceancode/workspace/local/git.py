"""Runs git without the user's variables, hooks and settings, and kills it on cancellation."""

import asyncio
import errno
import os
import re
import signal
import subprocess
from collections.abc import Awaitable, Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from oceancode.text import clip

urgent: ContextVar[asyncio.Event | None] = ContextVar("urgent", default=None)
"""A background task puts an event here. Its git processes have low priority until that is set."""

_NO_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_QUIET = {
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_DEFAULT_REF_FORMAT": "files",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "LC_ALL": "C",
}
_OPTIONS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")
_BLOCKING_SECONDS = 5


class GitError(Exception):
    """A snapshot, copy or patch failed. The message names the cause and the remedy."""


class GitFailed(GitError):
    """The git program itself exited with an error."""


@contextmanager
def disk_errors() -> Iterator[None]:
    """Turn an `OSError` into a `GitError`, so that callers have one kind of failure to handle."""
    try:
        yield
    except OSError as error:
        raise GitError(f"{error}; check the permissions and the free disk space") from error


def lack_of_room(error: Exception) -> OSError | None:
    """Recognise a full disk, whether this process or git has met it."""
    words = {code: os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT)}
    return next((OSError(code, each) for code, each in words.items() if each in str(error)), None)


def git_environment(*, user_settings: bool = False) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return inherited | _QUIET | ({} if user_settings else _NO_SETTINGS)


async def start_git(
    *args: str | Path,
    cwd: Path,
    reads_stdin: bool = True,
    env: Mapping[str, str] | None = None,
    user_settings: bool = False,
) -> asyncio.subprocess.Process:
    try:
        return await asyncio.create_subprocess_exec(
            *("git", *_OPTIONS, *args),
            cwd=cwd,
            env=git_environment(user_settings=user_settings) | dict(env or {}),
            stdin=asyncio.subprocess.PIPE if reads_stdin else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            process_group=0,
        )
    except OSError as error:
        if error.filename == "git":
            raise GitError("the git program was not found; install git") from error
        raise GitError(f"git could not start ({error}); check that {cwd} exists") from error


async def git(
    *args: str | Path,
    cwd: Path,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    ok: Container[int] = (0,),
    user_settings: bool = False,
) -> bytes:
    process = await start_git(
        *args, cwd=cwd, reads_stdin=bool(stdin), env=env, user_settings=user_settings
    )
    try:
        if (event := urgent.get()) and not event.is_set():
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, process.pid, 10)
        output, errors = await process.communicate(stdin or None)
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.communicate()
    if process.returncode not in ok:
        cause = " ".join(errors.decode(errors="replace").split()) or f"exit {process.returncode}"
        raise GitFailed(
            f"git failed in {cwd} ({clip(cause, 400)}); check the repository and the disk space"
        )
    return output


def split(output: bytes) -> list[str]:
    """Return the fields of git's `-z` output."""
    return os.fsdecode(output).split("\0")[:-1]


def join(fields: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{field}\0" for field in fields))


async def small_blobs(
    run: Callable[..., Awaitable[bytes]], ids: Iterable[str], largest: int, most: int | None = None
) -> dict[str, bytes]:
    """Read the first `most` of these blobs that exist and are small enough. `run` runs git."""
    listed = await run("cat-file", "--batch-check", stdin=_lines(ids))
    found = re.findall(r"(\w+) blob (\d+)", listed.decode())
    sizes = dict([(id, int(size)) for id, size in found if int(size) <= largest][:most])
    output = await run("cat-file", "--batch", stdin=_lines(sizes)) if sizes else b""
    blobs, end = {}, 0
    for id, size in sizes.items():  # Each is a line about the blob, its bytes, and a line end.
        start = output.find(b"\n", end) + 1
        blobs[id], end = output[start : start + size], start + size + 1
    return blobs


def _lines(ids: Iterable[str]) -> bytes:
    return "".join(f"{id}\n" for id in ids).encode()


@dataclass(frozen=True)
class Repository:
    """A git repository and the folders that hold its data. The user's own is only ever read."""

    root: Path
    folder: Path
    """The folder that holds HEAD and the index."""
    common: Path
    """The folder that holds objects and refs. It differs from `folder` in a linked worktree."""

    @classmethod
    def at(cls, root: Path) -> "Repository | None":
        folder = root / ".git"
        try:
            if folder.is_file():
                folder = root / os.fsdecode(folder.read_bytes()).removeprefix("gitdir:").strip()
            common = folder
            if (folder / "commondir").is_file():
                common = folder / os.fsdecode((folder / "commondir").read_bytes()).strip()
            if (folder / "HEAD").is_file() and (common / "objects").is_dir():
                return cls(root, folder.resolve(), common.resolve())
        except (OSError, ValueError):
            pass
        return None

    async def git(
        self, *args: str, stdin: bytes = b"", ok: Container[int] = (0,), user_settings: bool = False
    ) -> bytes:
        return await git(
            *self._where, *args, cwd=self.root, stdin=stdin, ok=ok, user_settings=user_settings
        )

    async def start(self, *args: str, user_settings: bool = False) -> asyncio.subprocess.Process:
        """Start a git that answers on its stdout for as long as its stdin is open."""
        return await start_git(*self._where, *args, cwd=self.root, user_settings=user_settings)

    def git_blocking(self, *args: str) -> bytes:
        """Put a quick question to git, for a caller that cannot await. A failure gives nothing."""
        with suppress(OSError, subprocess.SubprocessError):
            return subprocess.check_output(
                ["git", *_OPTIONS, *self._where, *args],
                cwd=self.root,
                env=git_environment(),
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_BLOCKING_SECONDS,
            )
        return b""

    @property
    def _where(self) -> tuple[str, str]:
        return f"--git-dir={self.folder}", "--work-tree=."

    async def head(self) -> str:
        """Return the commit that is checked out, or "" if there is no commit yet."""
        return (await self.git("rev-parse", "-q", "--verify", "HEAD", ok=(0, 1))).decode().strip()


def is_git_project(root: Path) -> bool:
    return Repository.at(root) is not None
