"""Answers the queries about the project: its files, its sessions, and the prompts typed in it."""

from __future__ import annotations

import asyncio

from oceancode.host import prompts
from oceancode.protocol.queries import SessionSummary
from oceancode.session.session import Session
from oceancode.session.store import SessionStore
from oceancode.settings.project import Project


class ProjectQueries:
    def __init__(self, session: Session, project: Project) -> None:
        self._session, self._project = session, project

    async def files(self) -> list[str]:
        return await prompts.project_files(self._project.root, self._project.cwd)

    async def sessions(self, *, search: str = "") -> list[SessionSummary]:
        store = SessionStore(self._project.root)
        return await asyncio.to_thread(lambda: list(store.summaries(search)))

    async def prompts(self) -> list[str]:
        return prompts.earlier(self._project.data_dir)

    async def keep_prompt(self, *, text: str) -> None:
        prompts.keep(self._project.data_dir, self._session.redacted(text))
