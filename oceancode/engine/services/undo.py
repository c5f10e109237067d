"""Has undo follow one run. The recorder is slow to import, so it is made on the first write."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from oceancode.protocol.events import Recording
from oceancode.session.session import Session
from oceancode.workspace.backend import StoredFiles
from oceancode.workspace.local.processes import Processes

if TYPE_CHECKING:
    from pathlib import Path

    from oceancode.engine.services.command_changes import CommandChanges
    from oceancode.workspace.local.undo.recorder import Recorder
    from oceancode.workspace.place import Place

_REQUEST_HEAD_START = 0.25


class RunUndo:
    def __init__(self, session: Session, root: Path, processes: Processes, prompt: str) -> None:
        self._session, self._root, self._processes = session, root, processes
        self._prompt = session.secrets.redact(prompt)
        self._recorder: Recorder | None = None
        self._inventory_timer: asyncio.TimerHandle | None = None
        self.was_off = False
        """After `finish`, whether the recording had failed."""

    @property
    def recorder(self) -> Recorder:
        from oceancode.workspace.local.undo.recorder import Owner, Recorder

        if not self._recorder:
            session = self._session
            learn = session.secrets.source.learn_from_files
            owner = Owner(session.id, self._processes.lifeline, self._log, session.warn, learn)
            self._recorder = Recorder(self._root, owner, self._prompt, session.state.run.recording)
        return self._recorder

    @property
    def no_room(self) -> OSError | None:
        return self._recorder.no_room if self._recorder else None

    def take_inventory_soon(self) -> None:
        """Take the inventory while the model thinks, unless its answer comes at once."""
        self._cancel_timer()
        later = asyncio.get_running_loop().call_later
        self._inventory_timer = later(_REQUEST_HEAD_START, lambda: self.recorder.begin())

    async def before_command(
        self, line: str, place: Place, is_over: Callable[[], bool]
    ) -> CommandChanges:
        from oceancode.engine.services.command_changes import CommandChanges

        changes = CommandChanges(self.recorder, self._session.state, place, line)
        await changes.begin(is_over)
        return changes

    async def settle(self) -> None:
        """Record the edits and commands that are over, before anyone hears of them."""
        if self._recorder:
            await self._recorder.settle()

    async def before_request(self) -> None:
        if self._recorder:
            await self._recorder.before_request()

    async def catch_up(self) -> None:
        if self._recorder:
            await self._recorder.catch_up()

    async def as_they_were(self) -> StoredFiles | None:
        """Return each changed file as the work found it, or None if that is unknown.

        The work includes the unfinished runs that this one follows.
        """
        run = self._session.state.run
        earlier = [*run.unfinished, *filter(None, [run.recording])]
        return await self.recorder.as_they_were(earlier) if self._recorder or earlier else {}

    async def finish(self) -> list[str]:
        """End the recording, and return the files that the run changed."""
        self._cancel_timer()
        if not (recorder := self._recorder):
            return []
        files = await recorder.finish()
        self._recorder, self.was_off = None, recorder.is_off
        return files

    def _cancel_timer(self) -> None:
        if self._inventory_timer:
            self._inventory_timer.cancel()

    def _log(self, run_id: str, failure: str) -> None:
        event: Recording = {"type": "recording", "id": run_id}
        self._session.record(event | {"failure": failure} if failure else event)
