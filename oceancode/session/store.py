"""Finds, lists and deletes the stored sessions of one project."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from oceancode.errors import CannotRun
from oceancode.paths import project_data_dir
from oceancode.protocol.events import LEAD
from oceancode.session import checkpoint
from oceancode.session.log import Log
from oceancode.session.session import is_open, lock
from oceancode.session.state import State

if TYPE_CHECKING:
    from oceancode.protocol.queries import SessionSummary


class SessionStore:
    def __init__(self, root: Path) -> None:
        self._folder = project_data_dir(root) / "sessions"

    def new(self) -> Path:
        return self._folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"

    def latest(self) -> Path:
        for summary in self.summaries():
            return self._folder / summary["id"]
        raise CannotRun("this project has no session to continue; start one without --continue")

    def find(self, name: str) -> Path:
        """Return the folder of the only session whose id contains `name`.

        `last` means the newest.
        """
        if name == "last":
            return self.latest()
        matches = [folder for folder in self._folders() if name and name in folder.name]
        if len(matches) == 1:
            return matches[0]
        found = f"{len(matches)} sessions match" if matches else "this project has no session"
        raise CannotRun(f'{found} "{name}"; see `oceancode sessions list`')

    def states(self) -> Iterator[tuple[Path, State]]:
        """Yield each session's folder and state, newest first."""
        for folder in self._folders():
            try:
                state = checkpoint.load(Log(folder))
            except CannotRun:
                continue  # A newer version wrote this session. Opening it by its id says so.
            yield folder, state

    def summaries(self) -> Iterator[SessionSummary]:
        """Yield a summary of each session in which the lead has any entries, newest first."""
        for folder, state in self.states():
            if state.agents[LEAD].entries:
                if state.reserved and not is_open(folder):
                    state.book_reservations()
                yield {
                    "id": folder.name,
                    "title": state.title,
                    "created": state.created,
                    "updated": (folder / "log.jsonl").stat().st_mtime,
                    "steps": state.totals.steps,
                    "cost": state.totals.cost,
                    "reason": state.run.reason,
                }

    @contextmanager
    def deleting(self, name: str) -> Iterator[str]:
        """Lock a session so that nobody can open it, yield its id, and then delete it."""
        folder = self.find(name)
        with lock(folder):
            yield folder.name
            shutil.rmtree(folder)

    def _folders(self) -> list[Path]:
        logs = self._folder.glob("*/log.jsonl")
        return [log.parent for log in sorted(logs, key=lambda log: -log.stat().st_mtime_ns)]
