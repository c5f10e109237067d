"""Marks a run as live in the undo history, and sees to it that a kill leaves a whole journal."""

import asyncio
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from oceancode.workspace.local.git import GitError
from oceancode.workspace.local.locks import lock
from oceancode.workspace.local.undo import ending
from oceancode.workspace.local.undo.history import UndoHistory

# The finisher is a shell that completes the journal if we are killed. Its stdin ends once this
# process and its commands have died, and then it runs `ending.py`.
_FINISHER = 'read _; exec "$@"'


class LiveRun:
    """A run's id, its work folder, the locks in that folder, and its finisher."""

    def __init__(self, history: UndoHistory, lifeline: int, continues: str | None) -> None:
        self.id = f"{time.time_ns()}-{os.getpid()}"
        """Opening changes this to `continues`, if that run's journal can be continued."""
        self._history, self._lifeline, self._continues = history, lifeline, continues
        self._opening: asyncio.Task[None] | None = None
        self._held = ExitStack()
        self._keeps_folder = False

    @property
    def is_continued(self) -> bool:
        return self.id == self._continues

    @property
    def folder(self) -> Path:
        return self._history.contents.work_folder(self.id)

    async def open(self) -> None:
        """Only the first call does the work. The others wait for it."""
        self._opening = self._opening or asyncio.create_task(self._open())
        await asyncio.shield(self._opening)

    def show_life(self) -> None:
        """After a power cut, the last sign of life tells the run's changes from the user's."""
        with suppress(OSError):
            os.utime(self.folder / "live")

    def leave_unfinished(self) -> None:
        """Keep the work folder, so that the journal is completed later, as after a power cut."""
        self._keeps_folder = True

    def on_close(self, release: Callable[[], None]) -> None:
        self._held.callback(release)

    async def close(self) -> None:
        if self._opening:
            await asyncio.gather(self._opening, return_exceptions=True)
            await asyncio.to_thread(self._held.close)
            with suppress(GitError, OSError):
                await self._history.tidy()

    async def _open(self) -> None:
        history, contents = self._history, self._history.contents
        async with history.lock():
            if self._continues and history.can_continue(self._continues):
                self.id = self._continues
            self._held.callback(self._remove_folder)
            self._held.enter_context(await lock(self.folder / "live"))
            held = self._held.enter_context(await lock(self.folder / "held"))
        program = (sys.executable, "-P", "-m", ending.__name__)
        arguments = (contents.root.resolve(), contents.folder, self.id)
        finisher = subprocess.Popen(
            ["/bin/sh", "-c", _FINISHER, "oceancode-witness", *program, *arguments],
            stdin=self._lifeline,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[held.fileno()],
            start_new_session=True,
        )
        self._held.enter_context(finisher)
        self._held.callback(finisher.kill)

    def _remove_folder(self) -> None:
        if not self._keeps_folder:
            shutil.rmtree(self.folder, ignore_errors=True)
