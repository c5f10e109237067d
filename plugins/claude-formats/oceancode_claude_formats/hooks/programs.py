"""Runs one command hook, and ends it if it hangs or floods."""

from __future__ import annotations

import asyncio
import os
from asyncio.subprocess import Process
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oceancode import SessionContext, temporary_folder

MOST_OUTPUT = 4_000_000
_PIPE_SECONDS = 2
"""How long a hook's children may keep its output open after it has exited."""
_LOOK_SECONDS = 0.05

Start = Callable[[Coroutine[Any, Any, None]], object]
"""Starts work that nobody waits for."""


class HookFailed(Exception):
    """Says what went wrong, in words that follow the hook's name."""


@dataclass
class Output:
    code: int
    stdout: str
    stderr: str = ""
    fault: str = ""
    """Something that went wrong, although the hook has answered."""
    stopped: str = ""
    """What the sandbox kept it from doing."""


class Programs:
    def __init__(self, ctx: SessionContext, start: Start) -> None:
        self._ctx, self._start = ctx, start

    @asynccontextmanager
    async def folder(self) -> AsyncIterator[Path]:
        """Make a folder that the hook can write."""
        with temporary_folder(prefix="oceancode-hook-") as folder:
            yield folder

    async def run(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, stdin: bytes, timeout: float
    ) -> Output:
        deadline = asyncio.get_running_loop().time() + timeout
        async with AsyncExitStack() as stack:
            try:
                process = await stack.enter_async_context(
                    self._ctx.program(argv, env, cwd, lingers=True)
                )
            except OSError as error:
                raise HookFailed(f"could not start: {error.strerror}: {argv[0]}") from None
            except ValueError as error:
                raise HookFailed(f"could not start: {error}") from None
            output = await _talk(process, stdin, timeout)
            if not output.fault and _has_children(process):
                self._start(_let_finish(stack.pop_all(), process, deadline))
            return output


async def _talk(process: Process, stdin: bytes, timeout: float) -> Output:
    assert process.stdin and process.stdout and process.stderr
    process.stdin.write(stdin)  # This never waits, so a hook need not read it.
    process.stdin.close()
    limit, out, err = MOST_OUTPUT + 2 * len(stdin), bytearray(), bytearray()
    pipes = (process.stdout, out), (process.stderr, err)
    readers = [asyncio.create_task(_read(pipe, kept, limit)) for pipe, kept in pipes]
    fault = ""
    try:
        async with asyncio.timeout(timeout):
            await _until_exit(process, readers)
        done, open_pipes = await asyncio.wait(readers, timeout=_PIPE_SECONDS)
        for reader in done:
            reader.result()
        if open_pipes:
            fault = "left a process that kept its output open, which was ended; "
            fault += "add `>/dev/null 2>&1` to what it starts in the background"
    except TimeoutError:
        raise HookFailed(f"timed out after {timeout:g} s, and was ended") from None
    finally:
        for reader in readers:
            reader.cancel()
            reader.add_done_callback(lambda task: task.cancelled() or task.exception())
    assert process.returncode is not None
    stdout, stderr = (each.decode("utf-8-sig", "replace").strip() for each in (out, err))
    return Output(process.returncode, stdout, stderr, fault)


async def _until_exit(process: Process, readers: list[asyncio.Task[None]]) -> None:
    """`Process.wait` also waits for the pipes, which a child may hold, so this looks by itself."""
    waiting = {*readers, exit := asyncio.ensure_future(process.wait())}
    try:
        while process.returncode is None:
            done, waiting = await asyncio.wait(
                waiting, timeout=_LOOK_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            for task in done:
                task.result()
    finally:
        exit.cancel()


async def _read(pipe: asyncio.StreamReader, kept: bytearray, limit: int) -> None:
    while chunk := await pipe.read(1 << 16):
        kept += chunk
        if len(kept) > limit:
            raise HookFailed(f"printed more than {MOST_OUTPUT // 10**6} MB, and was ended")


def _has_children(process: Process) -> bool:
    with suppress(OSError):
        os.killpg(process.pid, 0)  # Signal 0 only tests whether the group exists.
        return True
    return False


async def _let_finish(ending: AsyncExitStack, process: Process, deadline: float) -> None:
    """What a hook has started in the background, such as a sound, gets the rest of its time."""
    async with ending:
        while _has_children(process) and asyncio.get_running_loop().time() < deadline:
            await asyncio.sleep(4 * _LOOK_SECONDS)
