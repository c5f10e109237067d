"""Answers the queries that go back to an earlier prompt, fork, and go from branch to branch.

The conversation is never cut: to go back is to fork before a prompt. The files go back by undo.
"""

from __future__ import annotations

import asyncio
import shutil
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from oceancode.clock import Clock
from oceancode.engine.run.queue import RunQueue
from oceancode.errors import CannotRun
from oceancode.host.queries.session_undo import SessionUndo, named_for_the_lead
from oceancode.protocol.queries import Branch, EarlierPrompt, Rewound, Timeline, UndoOutcome
from oceancode.session import checkpoint
from oceancode.session.forking import Fork
from oceancode.session.log import Log
from oceancode.session.records import PromptState
from oceancode.session.session import Session, log_failure
from oceancode.session.state import State
from oceancode.session.store import SessionStore, last_used
from oceancode.settings.project import Project
from oceancode.workspace.local.undo.options import UndoOptions

if TYPE_CHECKING:
    from oceancode.workspace.local.undo.actions import RunFate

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
        state, fates, prompts = self._state, await self._fates(), list[EarlierPrompt]()
        runs = list(state.recordings)
        ends = [*(each.earlier_recordings for each in state.prompts[1:]), len(runs)]
        for each, end in zip(state.prompts, ends, strict=False):
            files = sorted(
                {*each.files, *self._files_of(runs[each.earlier_recordings : end], fates)}
            )
            if each.message_at is not None:
                prompts.append(
                    {"at": each.at, "t": each.t, "prompt": each.headline, "files": files}
                )
        return {"prompts": prompts, "branches": await asyncio.to_thread(self._branches)}

    async def preview_rewind(self, *, at: int, force: bool = False) -> UndoOutcome:
        return await self._rewind_files(self._prompt_at(at), UndoOptions(force, dry_run=True))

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
        changed: list[str] = []
        # The fork is made first, since it can be dropped again if the files cannot go back.
        fork = await self._fork_before(prompt, files_go_back=files) if conversation else None
        try:
            if files:
                outcome = await self._rewind_files(prompt, UndoOptions(force, shown=shown))
                changed = (
                    self._undo.tell_of(outcome, _WAS_AWAY)
                    if conversation
                    else self._undo.note(outcome, undone=True)
                )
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
        return await self._change_branch(session, UndoOptions(force, dry_run=True))

    async def go_to_branch(
        self, *, session: str, force: bool = False, shown: UndoOutcome | None = None
    ) -> list[str]:
        outcome = await self._change_branch(session, UndoOptions(force, shown=shown))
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

    async def _rewind_files(self, prompt: PromptState, how: UndoOptions) -> UndoOutcome:
        later = (each for each in self._state.prompts if each.at >= prompt.at)
        if any(each.files and not each.names_its_runs for each in later):
            raise CannotRun(
                "Nothing was rewound: version 0.1 made some of those changes. "
                "Take them back run by run with /undo, or go without the files."
            )
        return await self._undo.to_write().rewind(self._state.runs_since(prompt), how)

    async def _fork_before(self, prompt: PromptState, *, files_go_back: bool) -> Path:
        """Fork, and tell the lead of each file that is not as it was when that prompt came."""
        state, fates = self._state, await self._fates()
        later = state.runs_since(prompt)
        receipts = {run: fate.receipt for run, fate in fates.items() if fate.receipt}
        undone = {run: each.time for run, each in receipts.items() if not each.skipped}
        staying = [run for run in later if run not in undone]
        if files_go_back:  # What was skipped or never recorded stays all the same.
            staying = [run for run in staying if run in receipts or run not in fates]
        undone_since = [run for run, when in undone.items() if when > prompt.t and run not in later]
        files = self._files_of([*staying, *undone_since], fates)
        unlogged = (p.files for p in state.prompts if p.at >= prompt.at and not p.names_its_runs)
        differing = sorted(files.union(*unlogged))
        news = [f"{_FILES_DIFFER} {named_for_the_lead(differing)}"] if differing else []
        folder, now, back = self._session.folder, self._clock.now(), (prompt.at, state)
        return await self._store_fork(Fork(folder, self._root, now, back, staying, news))

    async def _fates(self) -> dict[str, RunFate]:
        """The conversation can go back even if undo's store cannot be read."""
        with suppress(CannotRun):
            return await self._undo.to_read().fates() if self._state.recordings else {}
        return {}

    def _files_of(self, runs: list[str], fates: dict[str, RunFate]) -> set[str]:
        """The log misses what a killed run's commands did, and undo what it could not record."""
        recorded = (fates[run].files for run in runs if run in fates)
        return self._state.files_of(runs).union(*recorded)

    async def _store_fork(self, fork: Fork) -> Path:
        if error := self._session.log.error:  # The copy would lack the end of the conversation.
            raise CannotRun(log_failure(error).detail)
        return await asyncio.to_thread(fork.store, self._store.new())

    async def _change_branch(self, name: str, how: UndoOptions) -> UndoOutcome:
        theirs = await asyncio.to_thread(checkpoint.load, Log(self._store.find(name)))
        wanted = theirs.recordings.keys() - theirs.undone
        return await self._undo.to_write(beside=theirs).keep_only(wanted, how)

    def _branches(self) -> list[Branch]:
        """List the sessions that descend from the same first one, be that deleted or not."""
        own, own_id = self._state, self._session.id
        line, ours = _line(own_id, own), {(each.at, each.t) for each in own.prompts}
        return [
            {
                "session": folder.name,
                "is_parent": folder.name in line,
                "prompts": [p.headline for p in state.prompts if (p.at, p.t) not in ours],
                "updated": last_used(folder),
            }
            for folder, state in self._store.states()
            if _line(folder.name, state)[0] == line[0]
            and not (folder.name == own_id or state.is_empty)
        ]


def _line(session: str, state: State) -> list[str]:
    """Return the ids of a session's ancestors, oldest first, and then its own."""
    return [*(Path(each).name for each in state.ancestors), session]
