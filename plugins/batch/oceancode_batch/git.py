"""Runs git so that it never prompts, and never outlives its caller."""

import asyncio
import os
import re
import signal
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from oceancode import format_duration

CACHES = (
    "__pycache__/ *.pyc .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .tox/ .nox/ .venv/ "
    "*.egg-info/ .coverage node_modules/ .eslintcache *.tsbuildinfo .gradle/ .DS_Store "
).replace(" ", "\n")
"""Git's patterns for what is never part of the work."""
UNCONVERTED = "* -text -filter -ident\n"
"""With these attributes, git leaves line ends alone and runs no filter."""
_PATIENCE = 1800
_PATIENCE_WITH_PROGRESS = 90
"""The seconds for which git may say nothing. One that reports its progress has hung by then."""
_PROGRESS = r"(?m)^(Cloning into|remote: (Total|Enumerating)|.*: +\d+% \().*"
_OF_ONE_REPOSITORY = re.compile(
    "GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|PREFIX|.*OBJECT_DIRECTOR(Y|IES))"
)
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "60",
}
_QUIET = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false", "gc.auto=0")


class GitError(Exception):
    """The message is git's own cause."""


def without_login(text: str) -> str:
    """Hide the name and password, or the token, that a URL in the text may carry."""
    return re.sub(r"(?<=://)\S*@|^[^\s/:]+:(?!//)\S*@|(?<=\?)[^\s'\"]+", "", text)


def names_a_repository(variable: str) -> bool:
    return bool(_OF_ONE_REPOSITORY.fullmatch(variable))


async def git(
    cwd: Path, *arguments: str | Path, env: Mapping[str, str] | None = None, stdin: bytes = b""
) -> bytes:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not names_a_repository(name) and name != "SSH_ASKPASS"
    }
    try:
        process = await asyncio.create_subprocess_exec(
            *("git", *(word for setting in _QUIET for word in ("-c", setting)), *arguments),
            cwd=cwd,
            env={**inherited, **_UNATTENDED, **(env or {})},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,  # With no terminal, ssh cannot ask either.
        )
    except OSError as error:
        raise GitError(f"{error.filename or 'git'}: {error.strerror}") from None
    patience = _PATIENCE_WITH_PROGRESS if "--progress" in arguments else _PATIENCE
    try:
        out, err = await _converse(process, stdin, patience)
    except TimeoutError:
        raise GitError(f"git had no answer for {format_duration(patience)}") from None
    finally:
        if process.returncode is None:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    if process.returncode:
        said = re.sub(_PROGRESS, "", err.decode(errors="replace").replace("\r", "\n"))
        said = " ".join(without_login(said).split())[:600]
        raise GitError(said.removeprefix("fatal: ") or f"git {arguments[0]} failed")
    return out


async def git_word(cwd: Path, *arguments: str | Path, env: Mapping[str, str] | None = None) -> str:
    return os.fsdecode(await git(cwd, *arguments, env=env)).removesuffix("\n")


async def _converse(
    process: asyncio.subprocess.Process, stdin: bytes, patience: float
) -> tuple[bytes, bytes]:
    """Return the output and the errors. Each word among the errors renews the patience."""
    assert process.stdin and process.stdout and process.stderr
    process.stdin.write(stdin)
    process.stdin.close()
    out, err = asyncio.create_task(process.stdout.read()), b""
    try:
        async with asyncio.timeout(patience) as limit:
            while chunk := await process.stderr.read(65536):
                err = err[-65536:] + chunk
                limit.reschedule(asyncio.get_running_loop().time() + patience)
            await process.wait()
            return await out, err
    finally:
        out.cancel()
