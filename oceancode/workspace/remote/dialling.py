"""Starts the command that reaches a workspace, and sends our code over it."""

import asyncio
import io
import os
import signal
import tempfile
import zipfile
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path
from subprocess import PIPE, Popen
from typing import IO

import platformdirs

from oceancode.errors import ToolError
from oceancode.terminal import terminal_text
from oceancode.text import clip
from oceancode.workspace.remote.line import CLOSED, GREETING, Line, LineDropped, streams

START_SECONDS = 600
"""This leaves time to pull an image."""
_CLEARING_SECONDS = 10
_LAST_BYTES = 4000
_LAST_LINES = 3
_SENT = ("model", "protocol", "redaction", "settings", "workspace")


class Unreachable(ToolError):
    """The message has the cause."""


@asynccontextmanager
async def dial(
    command_for: Callable[[Sequence[str]], Sequence[str]], env: Mapping[str, str]
) -> AsyncIterator[Line]:
    """Hold a line for the length of a block. Raises `Unreachable` if the far side does not answer.

    A `LineDropped` from the block gains the command's last words.
    """
    boot, code = await asyncio.to_thread(_program)
    reading = f"import sys; exec(sys.stdin.buffer.read({len(boot)}))"
    try:
        command = command_for(["-I", "-S", "-X", "utf8", "-c", reading])
    except ToolError as error:
        raise Unreachable(str(error)) from None
    with tempfile.TemporaryFile() as complaints:
        process, line = _start(command, env, complaints), None
        assert process.stdin and process.stdout
        try:
            try:
                async with streams(process.stdout, process.stdin) as (reader, writer):
                    writer.write(boot + code)
                    await _hear_greeting(reader)
                    yield (line := Line(reader, writer))
            finally:
                answers = line and line.dropped.done() and line.dropped.result() == CLOSED
                await _see_out(process, _CLEARING_SECONDS if answers else 1)
        except LineDropped as error:
            said = _last_words(complaints)
            if line is None:
                raise Unreachable(said or f"`{command[0]}` gave no answer") from None
            raise LineDropped(f"{error} ({said})" if said else str(error)) from None


def _start(command: Sequence[str], env: Mapping[str, str], errors: IO[bytes]) -> Popen[bytes]:
    try:
        # In a Unix session of its own, it hears no Ctrl+C, and cannot ask at the terminal.
        return Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=errors, env=env, start_new_session=True
        )
    except FileNotFoundError:
        raise Unreachable(f"`{command[0]}` is not installed here") from None
    except (OSError, ValueError) as error:
        raise Unreachable(f"`{command[0]}` could not start ({error})") from None


async def _hear_greeting(reader: asyncio.StreamReader) -> None:
    try:
        await asyncio.wait_for(reader.readuntil(GREETING), START_SECONDS)
    except (EOFError, OSError, TimeoutError, asyncio.LimitOverrunError):
        raise LineDropped(CLOSED) from None


async def _see_out(process: Popen[bytes], seconds: float) -> None:
    """Give the far side time to clear up. It does so anyway, once it misses the line."""
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while process.poll() is None:
                    await asyncio.sleep(0.01)
    finally:
        if process.poll() is None:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


def _last_words(complaints: IO[bytes]) -> str:
    complaints.seek(max(0, complaints.seek(0, os.SEEK_END) - _LAST_BYTES))
    lines = terminal_text(complaints.read().decode(errors="replace")).splitlines()
    return clip(" ".join([line.strip() for line in lines if line.strip()][-_LAST_LINES:]), 600)


@cache
def _program() -> tuple[bytes, bytes]:
    """Return the source of `boot`, and the archive that it unpacks."""
    ours, theirs = Path(__file__).parents[2], Path(platformdirs.__file__).parent
    below = (file for name in _SENT for file in (ours / name).rglob("*.py"))
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        for top, files in ((ours, [*ours.glob("*.py"), *below]), (theirs, theirs.glob("*.py"))):
            for file in files:
                packed.writestr(str(file.relative_to(top.parent)), file.read_bytes())
    code, boot = archive.getvalue(), Path(__file__).with_name("boot.py").read_bytes()
    return boot.replace(b"CODE_SIZE = 0", b"CODE_SIZE = %d" % len(code)), code
