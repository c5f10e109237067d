"""The part of a run that its agents and checks see: whether it goes on, and who may write."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import field

from oceancode.engine.services.undo import RunUndo
from oceancode.engine.services.witness import Witness
from oceancode.engine.services.writers import Writers
from oceancode.errors import Stop
from oceancode.records import record
from oceancode.session.log import Log
from oceancode.session.session import log_failure


@record(eq=False)
class RunControl:
    log: Log
    undo: RunUndo
    witness: Witness
    writers: Writers
    cancel_work: Callable[[], object]
    may_write: bool
    """The main agent may write. If it may not, no agent below it may."""
    allowed_commands: set[str] = field(default_factory=set)
    """The command lines that the user allowed for this run, ahead of their use."""
    stopped: Stop | None = None
    """Why the run is ending, or has ended."""
    quitting: bool = False
    """The session is closing. Unfinished work stays open in the log, for the next opening."""
    ended: bool = False

    def stop(self, stop: Stop) -> None:
        """Stop the run. The first reason that is given is the one that stays."""
        if self.stopped is None:
            self.stopped = stop
            self.cancel_work()

    def check(self) -> None:
        """Let no request or call start once the run is stopped, or the disk has failed."""
        if error := self.log.error or self.undo.no_room:
            self.stop(log_failure(error))
        if self.stopped:
            raise asyncio.CancelledError
