"""Runs one command hook in the sandbox. A command there has one stream, so files carry three."""

from __future__ import annotations

import asyncio
import os
import shlex
import shutil
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import IO

from oceancode import HookedAgent, Process, SessionContext, ToolError
from oceancode_claude_formats.hooks.programs import MOST_OUTPUT, HookFailed, Output

_LOOK_SECONDS = 0.05


class Sandboxed:
    """Has the methods of `Programs`, so that the runner can use either."""

    def __init__(self, ctx: SessionContext, agent: HookedAgent | None) -> None:
        self._ctx, self._agent = ctx, agent

    @asynccontextmanager
    async def folder(self) -> AsyncIterator[Path]:
        """Make a folder that the hook can write."""
        process, printed = await self._spawn('mktemp -d "$TMPDIR/hook-XXXXXX"'), bytearray()
        process.on_output = printed.extend
        if await process.wait():
            raise HookFailed(f"could not start: {process.output()}")
        folder = Path(os.fsdecode(bytes(printed).splitlines()[-1]))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    async def run(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, stdin: bytes, timeout: float
    ) -> Output:
        async with self.folder() as folder:
            with ExitStack() as stack:
                # They stay open, so that no link which is put in their place is ever followed.
                given, out, err = (stack.enter_context((folder / n).open("x+b")) for n in "012")
                given.write(stdin)
                given.flush()
                words = shlex.join(["env", *(f"{k}={v}" for k, v in env.items()), *argv])
                streams = "<{} >{} 2>{}".format(*(shlex.quote(f.name) for f in (given, out, err)))
                process = await self._spawn(f"cd {shlex.quote(str(cwd))} && {words} {streams}")
                code = await _wait(process, (out, err), MOST_OUTPUT + 2 * len(stdin), timeout)
                stdout, stderr = (f.read().decode("utf-8-sig", "replace") for f in (out, err))
        # All that is left in the command's own output is what the sandbox has to say.
        stopped = process.output().partition(" If the task needs")[0].strip("[]\n")
        return Output(code, stdout.strip(), stderr.strip(), stopped=stopped)

    async def _spawn(self, command: str) -> Process:
        try:
            return await self._ctx.spawn_in_sandbox(command, self._agent)
        except ToolError as error:
            raise HookFailed(f"could not start: {error}") from None


async def _wait(process: Process, files: Sequence[IO[bytes]], limit: int, timeout: float) -> int:
    try:
        async with asyncio.timeout(timeout):
            while not process.exited.done():
                await asyncio.wait([process.exited], timeout=_LOOK_SECONDS)
                if any(os.fstat(file.fileno()).st_size > limit for file in files):
                    raise HookFailed(f"printed more than {MOST_OUTPUT // 10**6} MB, and was ended")
    except TimeoutError:
        raise HookFailed(f"timed out after {timeout:g} s, and was ended") from None
    finally:
        process.kill()
    return process.exited.result()
