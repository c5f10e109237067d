"""Runs git so that it never prompts, and never outlives its caller."""

import asyncio
import os
import re
import signal
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_PATIENCE = 1800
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
    return re.sub(r"(?<=://)[^\s/]*@|(?<=\?)[^\s'\"]+", "", text)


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
    try:
        out, err = await asyncio.wait_for(process.communicate(stdin), _PATIENCE)
    except TimeoutError:
        raise GitError(f"git {arguments[0]} took over {_PATIENCE // 60} minutes") from None
    finally:
        if process.returncode is None:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    if process.returncode:
        said = " ".join(without_login(err.decode(errors="replace")).split())[:600]
        raise GitError(said.removeprefix("fatal: ") or f"git {arguments[0]} failed")
    return out


async def git_word(cwd: Path, *arguments: str | Path, env: Mapping[str, str] | None = None) -> str:
    return os.fsdecode(await git(cwd, *arguments, env=env)).removesuffix("\n")
