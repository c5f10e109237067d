"""Answers the queries about what has changed in the files, and takes a run's changes back."""

from __future__ import annotations

from oceancode.engine.run.queue import RunQueue
from oceancode.errors import CannotRun
from oceancode.host.queries.session_undo import SessionUndo
from oceancode.protocol.queries import FileDiff, Scope, UndoOutcome
from oceancode.session.session import Session
from oceancode.settings.project import Project
from oceancode.workspace.backend import ChangedFile
from oceancode.workspace.local.git import GitError
from oceancode.workspace.local.git_change import git_change

_LARGEST_DIFF = 2_000_000
_MOST_IN_ALL = 20_000_000


class ChangeQueries:
    def __init__(
        self, session: Session, project: Project, runs: RunQueue, undo: SessionUndo
    ) -> None:
        self._session, self._project, self._runs, self._undo = session, project, runs, undo

    async def diff(self) -> str:
        await self._catch_up()
        patch = await self._undo.to_read().patch() or b""
        return self._session.redacted(patch.decode(errors="replace"))

    async def changes(self, *, scope: Scope = "run") -> list[FileDiff]:
        await self._catch_up()
        try:
            files = await self._changed_files(scope)
        except GitError as error:
            raise CannotRun(f"Cannot show the changes: {error}.") from None
        diffs, room = [], _MOST_IN_ALL
        for file in files:
            diffs.append(_file_diff(file, min(room, _LARGEST_DIFF)))
            room -= len(diffs[-1]["diff"])
        self._session.secrets.source.refresh("\n".join(each["diff"] for each in diffs))
        return self._session.secrets.redact_data(diffs)

    async def preview_undo(self, *, force: bool = False) -> UndoOutcome:
        return await self._undo.to_write().undo(force=force, dry_run=True)

    async def undo(self, *, force: bool = False, shown: UndoOutcome | None = None) -> list[str]:
        outcome = await self._undo.to_write().undo(force=force, shown=shown)
        return self._undo.note(outcome, undone=True)

    async def skip_run(self) -> None:
        await self._undo.to_write().skip()

    async def preview_redo(self, *, force: bool = False) -> UndoOutcome:
        return await self._undo.to_write().redo(force=force, dry_run=True)

    async def redo(self, *, force: bool = False, shown: UndoOutcome | None = None) -> list[str]:
        outcome = await self._undo.to_write().redo(force=force, shown=shown)
        return self._undo.note(outcome, undone=False)

    async def _catch_up(self) -> None:
        if run := self._runs.current:
            await run.control.undo.catch_up()
        await self._session.secrets.source.prepare("")

    async def _changed_files(self, scope: Scope) -> list[ChangedFile]:
        if scope == "tree":
            return list((await git_change(self._project.root, None)).files)
        if scope == "run":
            diff = await self._undo.to_read().diff()
            return await diff.files() if diff else []
        diff, unrecorded = await self._undo.to_read().whole_diff()
        files = {file.path: file for file in await diff.files()}
        for path in self._session.state.files_of(unrecorded) - files.keys():
            files[path] = ChangedFile(path, "changed", not_shown="undo has no record of the change")
        return sorted(files.values())


def _file_diff(file: ChangedFile, room: int) -> FileDiff:
    lines = f"\n{file.hunks}"
    note = "too large to show" if len(file.hunks) > room else file.not_shown
    diff: FileDiff = {
        "path": file.path,
        "was": file.old_path or None,
        "action": "rename" if file.old_path else "change",
        "added": lines.count("\n+"),
        "removed": lines.count("\n-"),
        "diff": "" if note else file.hunks,
        "note": note or ("" if file.hunks else file.mode_change),
    }
    if file.fate != "changed":
        diff["action"] = "add" if file.fate == "added" else "remove"
    return diff
