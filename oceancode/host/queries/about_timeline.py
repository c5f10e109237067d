"""Answers the queries that go back to an earlier prompt, fork, and go from branch to branch.

The conversation is never cut: to go back is to fork before a prompt. The files go back by undo.
"""

from __future__ import annotations

import asyncio
import shutil
from pathlib import Path

from oceancode.clock import Clock
from oceancode.engine.run.queue import RunQueue
from oceancode.errors import CannotRun
from oceancode.host.queries.session_undo import UNDID, SessionUndo, named_for_the_lead
from oceancode.protocol.queries import Branch, Rewound, Timeline, UndoOutcome
from oceancode.session import checkpoint
from oceancode.session.forking import Fork
from oceancode.session.log import Log
from oceancode.session.records import PromptState
from oceancode.session.session import Session, log_failure
from oceancode.session.store import SessionStore, last_used
from oceancode.settings.project import Project
from oceancode.workspace.local.undo.manner import Manner

_FILES_DIFFER = "The user rewound the conversation to here. You have not seen the last changes to"
_WAS_AWAY = "The user was on another branch of this conversation, and may have left changes to"
"""The lead reads this when the user is back, whether or not the files came back too."""


class TimelineQueries:
    def __init__(
        self, session: Session, project: Project, clock: Clock, runs: RunQueue, undo: SessionUndo
    ) -> None:
        self._session, self._state, self._root = session, session.state, project.root
        self._clock, self._runs, self._undo = clock, runs, undo
        self._store = SessionStore(project.root)

    async def timeline(self) -> Timeline:
        return {
            "prompts": [
                {"at": each.at, "t": each.t, "prompt": each.headline, "files": sorted(each.files)}
                for each in self._state.prompts
                if each.message_at is not None
            ],
            "branches": await asyncio.to_thread(self._branches),
        }

    async def preview_rewind(self, *, at: int, force: bool = False) -> UndoOutcome:
        later = self._state.runs_since(self._prompt_at(at))
        return await self._undo.to_write().rewind(later, Manner(force, True), leaving=False)

    async def rewind(
        self,
        *,
        at: int,
        conversation: bool = True,
        files: bool = True,
        force: bool = False,
        shown: UndoOutcome | None = None,
    ) -> Rewound:
        self._runs.require_idle()
        prompt = self._prompt_at(at)
        message = next(iter(self._session.log.messages([prompt.message_at or 0])), None)
        later, changed = self._state.runs_since(prompt), []
        # The fork is made first, since it can be dropped again if the files cannot go back.
        fork = await self._fork_before(prompt, [] if files else later) if conversation else None
        try:
            if files:
                how = Manner(force, shown=shown)
                outcome = await self._undo.to_write().rewind(later, how, leaving=conversation)
                changed = self._undo.tell_of(outcome, _WAS_AWAY if conversation else UNDID)
        except CannotRun:
            if fork:
                shutil.rmtree(fork, ignore_errors=True)
            raise
        return {
            "session": fork.name if fork else None,
            "files": changed,
            "text": message["text"] if message else prompt.headline,
            "images": message.get("images", []) if message else [],
            "mode": prompt.mode,
        }

    async def preview_branch(self, *, session: str, force: bool = False) -> UndoOutcome:
        return await self._change_branch(session, Manner(force, True))

    async def go_to_branch(
        self, *, session: str, force: bool = False, shown: UndoOutcome | None = None
    ) -> list[str]:
        outcome = await self._change_branch(session, Manner(force, shown=shown))
        return self._undo.tell_of(outcome, _WAS_AWAY)

    async def fork(self) -> str:
        self._runs.require_idle()
        if self._state.is_empty:
            raise CannotRun("nothing has been said yet, so there is nothing to fork")
        whole = Fork(self._session.folder, self._root, self._clock.now())
        return (await self._store_fork(whole)).name

    def _prompt_at(self, at: int) -> PromptState:
        for prompt in self._state.prompts:
            if prompt.at == at:
                return prompt
        raise CannotRun(f"no prompt began at {at}; the query `timeline` lists those that did")

    async def _fork_before(self, prompt: PromptState, staying: list[str]) -> Path:
        """Fork, and tell the lead of each file that is not as it was when that prompt came."""
        state = self._state
        undone = self._undo.to_read().undone_since(prompt.t)
        earlier = undone - set(state.runs_since(prompt))
        differing = sorted(state.files_of(earlier | (set(staying) - undone)))
        news = [f"{_FILES_DIFFER} {named_for_the_lead(differing)}"] if differing else []
        folder, now, back = self._session.folder, self._clock.now(), (prompt.at, state)
        return await self._store_fork(Fork(folder, self._root, now, back, staying, news))

    async def _store_fork(self, fork: Fork) -> Path:
        if error := self._session.log.error:  # The copy would lack the end of the conversation.
            raise CannotRun(log_failure(error).detail)
        return await asyncio.to_thread(fork.store, self._store.new())

    async def _change_branch(self, name: str, how: Manner) -> UndoOutcome:
        theirs = await asyncio.to_thread(checkpoint.load, Log(self._store.find(name)))
        return await self._undo.to_write().change_branch(theirs.recordings, how)

    def _branches(self) -> list[Branch]:
        own, found = self._state, list[Branch]()
        for folder, state in self._store.states():
            is_parent = folder.name == own.parent
            if (is_parent or state.parent == self._session.id) and not state.is_empty:
                shared = (own if is_parent else state).forked_at
                found.append(
                    {
                        "session": folder.name,
                        "is_parent": is_parent,
                        "prompts": [each.headline for each in state.prompts if each.at >= shared],
                        "updated": last_used(folder),
                    }
                )
        return found
