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
from oceancode.settings.project import Project
from oceancode.text import count

if TYPE_CHECKING:
    from oceancode.workspace.local.undo.actions import Undo

UNDID = "The user undid changes to"
_FILES_NAMED = 20


class SessionUndo:
    def __init__(self, session: Session, project: Project, mail: Mail, runs: RunQueue) -> None:
        self._session, self._root, self._mail, self._runs = session, project.root, mail, runs

    def to_read(self) -> Undo:
        from oceancode.host.undoing import session_undo

        return session_undo(self._root, self._session.id, self._session.state)

    def to_write(self) -> Undo:
        self._runs.require_idle()
        return self.to_read()

    def tell_of(self, outcome: UndoOutcome, words: str) -> list[str]:
        """Tell the user what was left, and the lead these `words` about the files. Return those."""
        for note in outcome["notes"]:
            self._session.notify(note)
        if files := list(outcome["files"]):
            self._mail.send(LEAD, "engine", f"{words} {named_for_the_lead(files)}", quiet=True)
        return files


def named_for_the_lead(files: Sequence[str]) -> str:
    return f"{count(len(files), 'file')}: {json.dumps(files[:_FILES_NAMED])}"
