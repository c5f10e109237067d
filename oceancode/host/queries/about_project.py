"""Answers the queries about the project: its files, undo, and the prompts typed in it."""

from __future__ import annotations

import asyncio
import json
from typing import TYPE_CHECKING

from oceancode.engine.run.queue import RunQueue
from oceancode.engine.services.mail import Mail
from oceancode.host import prompts
from oceancode.protocol.events import LEAD
from oceancode.protocol.queries import (
    SessionSummary,
    UndoOutcome,
)
from oceancode.session.session import Session
from oceancode.session.store import SessionStore
from oceancode.settings.project import Project
from oceancode.text import count

if TYPE_CHECKING:
    from oceancode.workspace.local.undo.actions import Undo

_FILES_NAMED = 20


class ProjectQueries:
    def __init__(self, session: Session, project: Project, mail: Mail, runs: RunQueue) -> None:
        self._session, self._project, self._mail, self._runs = session, project, mail, runs

    async def files(self) -> list[str]:
        return await prompts.project_files(self._project.root, self._project.cwd)

    async def sessions(self, *, search: str = "") -> list[SessionSummary]:
        store = SessionStore(self._project.root)
        return await asyncio.to_thread(lambda: list(store.summaries(search)))

    async def diff(self) -> str:
        if run := self._runs.current:
            await run.control.undo.catch_up()
        patch = await self._undo(while_running=True).diff() or b""
        await self._session.secrets.source.prepare("")
        return self._redacted(patch.decode(errors="replace"))

    async def preview_undo(self, *, force: bool = False) -> UndoOutcome:
        return await self._undo().undo(force=force, dry_run=True)

    async def undo(self, *, force: bool = False, shown: UndoOutcome | None = None) -> list[str]:
        return self._tell_of("undid", await self._undo().undo(force=force, shown=shown))

    async def skip_run(self) -> None:
        await self._undo().skip()

    async def preview_redo(self, *, force: bool = False) -> UndoOutcome:
        return await self._undo().redo(force=force, dry_run=True)

    async def redo(self, *, force: bool = False, shown: UndoOutcome | None = None) -> list[str]:
        return self._tell_of(
            "brought back the undone", await self._undo().redo(force=force, shown=shown)
        )

    async def prompts(self) -> list[str]:
        return prompts.earlier(self._project.data_dir)

    async def keep_prompt(self, *, text: str) -> None:
        prompts.keep(self._project.data_dir, self._redacted(text))

    def _redacted(self, text: str) -> str:
        self._session.secrets.source.refresh(text)
        return self._session.secrets.redact(text)

    def _undo(self, *, while_running: bool = False) -> Undo:
        from oceancode.host.undoing import session_undo

        if not while_running:
            self._runs.require_idle()
        return session_undo(self._project.root, self._session.id, self._session.state)

    def _tell_of(self, verb: str, outcome: UndoOutcome) -> list[str]:
        for note in outcome["notes"]:
            self._session.notify(note)
        if files := list(outcome["files"]):
            named = f"{count(len(files), 'file')}: {json.dumps(files[:_FILES_NAMED])}"
            self._mail.send(LEAD, "engine", f"The user {verb} changes to {named}", quiet=True)
        return files
