"""Undo as an open session uses it: never beside a run, and never behind the lead's back."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from oceancode.engine.run.queue import RunQueue
from oceancode.engine.services.mail import Mail
from oceancode.protocol.events import LEAD
from oceancode.protocol.queries import UndoOutcome
from oceancode.session.session import Session
from oceancode.session.state import State
from oceancode.settings.project import Project
from oceancode.text import count

if TYPE_CHECKING:
    from oceancode.workspace.local.undo.actions import Undo

_FILES_NAMED = 20


class SessionUndo:
    def __init__(self, session: Session, project: Project, mail: Mail, runs: RunQueue) -> None:
        self._session, self._root, self._mail, self._runs = session, project.root, mail, runs

    def to_read(self, beside: State | None = None) -> Undo:
        """With the state of another branch in `beside`, undo reaches the runs of that one too."""
        from oceancode.host.undoing import session_undo

        states = filter(None, (self._session.state, beside))
        return session_undo(self._root, self._session.id, *states)

    def to_write(self, beside: State | None = None) -> Undo:
        self._runs.require_idle()
        return self.to_read(beside)

    def note(self, outcome: UndoOutcome, *, undone: bool) -> list[str]:
        """Log that this branch goes on without these runs, or with them again. Return the files."""
        self._session.record({"type": "undone", "runs": outcome["runs"], "on": undone})
        verb = "undid" if undone else "brought back the undone"
        return self.tell_of(outcome, f"The user {verb} changes to")

    def tell_of(self, outcome: UndoOutcome, words: str) -> list[str]:
        """Tell the user what was left, and the lead these `words` about the files. Return those."""
        for note in outcome["notes"]:
            self._session.notify(note)
        if files := list(outcome["files"]):
            self._mail.send(LEAD, "engine", f"{words} {named_for_the_lead(files)}", quiet=True)
        return files


def named_for_the_lead(files: Sequence[str]) -> str:
    return f"{count(len(files), 'file')}: {json.dumps(files[:_FILES_NAMED])}"
