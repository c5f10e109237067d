"""A session that the user has named on the command line, followed through its log and its lock."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from oceancode.cli import completers
from oceancode.cli.shared import project_root
from oceancode.errors import CannotRun, Stop
from oceancode.host.launch import Launch
from oceancode.host.worktrees.sessions import find_in_worktrees
from oceancode.protocol.events import QUIT, Result, StoredEvent
from oceancode.session import checkpoint
from oceancode.session.holder import Holder, holder
from oceancode.session.log import Log
from oceancode.session.store import find_anywhere, root_of

id_argument = click.argument("name", metavar="ID", shell_complete=completers.session_ids)


class NamedSession:
    def __init__(self, name: str) -> None:
        in_worktree = find_in_worktrees(name, root := project_root())
        self.folder = in_worktree[0] if in_worktree else find_anywhere(name, root)
        self.id, self._log = self.folder.name, Log(self.folder)
        self.state = checkpoint.load(self._log)

    @property
    def holder(self) -> Holder | None:
        return holder(self.folder)

    @property
    def cwd(self) -> Path:
        """The folder in which the session last worked, wherever this command is run."""
        folder = Path(self.state.cwd) if self.state.cwd else root_of(self._log)
        if self.state.root and not folder.is_relative_to(self.state.root):
            folder = Path(self.state.root)  # It has since moved to another tree.
        if not folder.is_dir():
            raise CannotRun(f"session {self.id} works in {folder}, which is gone; put it back")
        return folder

    def launch(self, prompt: str = "") -> Launch:
        """Say how to reach the session, or open it as it last was, without starting any work."""
        tests = None if self.holder else self.state.test_command
        return Launch(prompt, resume=self.id, cwd=self.cwd, test_command=tests, carries_on=False)

    def news(self) -> Iterator[StoredEvent]:
        """Yield what has been stored since the last look, and keep `state` up with it."""
        start, self._log = self._log.end, Log(self.folder)
        for event in self._log.forward(start):
            with suppress(LookupError):
                self.state.apply(event)
            yield event

    def ending(self) -> Result | None:
        """Return the last run's result. Call this for a run that has ended or was killed."""
        from oceancode.engine.run.results import result

        if self.state.run.reason is None:
            self.state.book_reservations()
            last_heard = next((event["t"] for event in self._log.backward()), 0)
            return result(self, Stop("interrupted", QUIT), now=last_heard)
        return next((each for each in self._log.backward() if each["type"] == "result"), None)
