"""A command that runs on this machine: its output, its end, and what is said of it."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from oceancode.workspace.backend import Process
from oceancode.workspace.local.processes import reaper
from oceancode.workspace.local.processes.output import Capture, with_remarks
from oceancode.workspace.place import Place

if TYPE_CHECKING:
    from oceancode.workspace.sandbox.base import Sandbox
    from oceancode.workspace.sandbox.passage import Passage

_CHUNK = 2**16
_FULLEST_PIPE = 2**20
_READ_AT_FULL_SPEED = 2**32
_REST_SECONDS = 0.02


class LocalProcess(Process):
    def __init__(self, place: Place, pipe: int, capture: Capture) -> None:
        self._loop = asyncio.get_running_loop()
        self.exited = self._loop.create_future()
        self.on_output: Callable[[bytes], None] | None = None
        self.place = place
        self.session = 0
        """The id of the Unix session that it leads, for as long as that may have processes."""
        self.code: int | None = None
        """The shell's exit code, once it has one."""
        self.last_words = ""
        """Why we ended it, if that was not asked for."""
        self.sandbox: Sandbox | None = None
        self.passage: Passage | None = None
        self.forget: Callable[[], None] = lambda: None
        self._pipe: int | None = pipe
        self._capture = capture
        self._ended = asyncio.Event()
        os.set_blocking(pipe, False)
        self._listen()

    @property
    def has_pipe(self) -> bool:
        return self._pipe is not None

    async def wait(self) -> int:
        await self._ended.wait()
        assert self.code is not None
        return self.code

    def kill(self) -> None:
        if self.passage:
            self.passage.stop_asking()
        if self.session:
            reaper.end({self.session})

    def output(self) -> str:
        return with_remarks(self._capture.text(), self.remarks())

    def remarks(self) -> str:
        """Return the lines that the model reads below the output."""
        notes = self.passage.notes(self._capture.text(), self.code) if self.passage else []
        return "".join(f"[{each}]\n" for each in (*notes, self.last_words) if each)

    def pause_until(self, ready: asyncio.Future[None]) -> None:
        """Read no output meanwhile, so that the full pipe holds the command back."""
        if self._pipe is not None and self._loop.remove_reader(self._pipe):
            ready.add_done_callback(lambda _: self._listen())

    async def ports(self) -> list[int]:
        from oceancode.workspace.local.processes.ports import listening

        ports = (await asyncio.to_thread(listening, {self.session})).keys()
        published = self.sandbox.published() if self.sandbox else {}
        return sorted(published.get(port, port) for port in ports)

    def shell_exited(self, code: int) -> None:
        self.code = code if code >= 0 else 128 - code
        try:
            # The loop is bounded because a background child may write for ever.
            for _ in range(_FULLEST_PIPE // _CHUNK):
                if not self._read():
                    break
        finally:
            self._finish()

    def close_pipe(self) -> None:
        if self._pipe is not None:
            self._loop.remove_reader(self._pipe)
            os.close(self._pipe)
            self._pipe = None
            self._capture.close()

    def _finish(self, _: object = None) -> None:
        # A program may tire of waiting for a card. Its result then waits, to tell the answer.
        if self.passage and self.passage.asking:
            self.passage.gave_up = bool(self.code)
            next(iter(self.passage.asking)).add_done_callback(self._finish)
            return
        self._ended.set()
        if not self.exited.done():
            self.exited.set_result(self.code or 0)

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
            self.close_pipe()
            return False
        self._capture.add(chunk)
        # Endless output must not keep two cores busy for hours. While we pause, the full pipe
        # blocks the command.
        if self._capture.size > _READ_AT_FULL_SPEED and self._loop.remove_reader(self._pipe):
            self._loop.call_later(_REST_SECONDS, self._listen)
        if self.on_output:
            self.on_output(chunk)
        return True
