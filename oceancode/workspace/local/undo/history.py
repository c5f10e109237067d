"""Lists the recorded runs of one project, and forgets the old ones."""

import asyncio
import shutil
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from oceancode.paths import project_data_dir
from oceancode.workspace.backend import StoredFiles
from oceancode.workspace.local.git import GitError
from oceancode.workspace.local.locks import lock, locked, try_lock
from oceancode.workspace.local.snapshots.store import FileEntry, SnapshotStore, git_mode
from oceancode.workspace.local.undo.content_store import ContentStore
from oceancode.workspace.local.undo.ending import end_dead_run
from oceancode.workspace.local.undo.inventory import load_seen_files
from oceancode.workspace.local.undo.journal import (
    Receipt,
    UndoJournal,
    git_folder_of,
    layers,
    overall,
)

RUNS_KEPT = 20
DAYS_KEPT = 30
"""A run is forgotten once it is both older than this and not among the last `RUNS_KEPT`."""
_DAY = 86400
_FINISHER_SECONDS = 120


class UndoHistory:
    def __init__(self, root: Path) -> None:
        self._data = project_data_dir(root)
        self.contents = ContentStore(root, self._data / "undo")
        self.kept = self._data / "kept"
        """This folder holds plain copies of content that neither undo nor redo would bring back."""
        self._forgotten = self.contents.folder / "forgotten"

    @asynccontextmanager
    async def lock(self) -> AsyncIterator[BinaryIO]:
        """Lock the history, so that no run begins, and complete the journals of dead runs."""
        self.contents.create()
        async with locked(self.contents.folder / "lock") as held:
            if (self._data / "snapshots/runs").exists():
                from oceancode.workspace.local.undo.migration import migrate

                await migrate(self.contents, self._data)
            for work in self._work_folders():
                if not self.is_live(work.name):
                    await self._end_dead_run(work)
            yield held

    def is_live(self, run_id: str) -> bool:
        if not (live := self.contents.work_folder(run_id) / "live").exists():
            return False
        with suppress(FileNotFoundError):  # The run's folder may go at any instant.
            if free := try_lock(live):
                free.close()
            return not free
        return False

    def can_continue(self, run_id: str) -> bool:
        journal = UndoJournal.load(self.contents.journal_file(run_id))
        return journal.ended and not (journal.failure or journal.receipt.exists())

    def runs(self, logged: Mapping[str, tuple[str, str]]) -> list[UndoJournal]:
        """Return the journals of all runs, newest first.

        `logged` covers each run that wrote files according to the sessions' logs. It gives the
        run's session and, if recording failed, the cause. That way a run with no journal is not
        overlooked.
        """
        forgotten = self._forgotten.read_text().split() if self._forgotten.exists() else []
        ids = {*self.contents.recorded_runs(), *(logged.keys() - forgotten)}
        journals = [UndoJournal.load(self.contents.journal_file(each)) for each in ids]
        for journal in journals:
            session, failure = logged.get(journal.id, ("", ""))
            journal.session, journal.failure = (
                journal.session or session,
                failure or journal.failure,
            )
            if not (journal.ended or journal.failure or self.is_live(journal.id)):
                journal.failure = f"its record, {journal.file}, breaks off"
                if self.contents.work_folder(journal.id).exists():
                    journal.failure = "the disk is full; make room, and it can be undone"
        return sorted(journals, key=lambda each: each.updated, reverse=True)

    async def files_before(self, run_ids: Iterable[str]) -> StoredFiles:
        """Return each file as it was before those of these runs that stand, but no bulky one."""
        journals = (UndoJournal.load(self.contents.journal_file(id)) for id in run_ids)
        standing = (each for each in journals if not each.receipt.exists())
        net = overall(layers(step for each in standing for step in each.steps))
        entries = {
            path: FileEntry(git_mode(old.mode), old.content) if old and old.is_blob else None
            for path, (old, new) in net.items()
            if any(each and each.is_blob for each in (old, new))
            and not ((old and old.is_bulky) or git_folder_of(path))
        }
        return await self.contents.store.load(entries) if entries else {}

    async def forget(self, is_unwanted: Callable[[UndoJournal], bool]) -> None:
        async with self.lock():
            for journal in filter(is_unwanted, await asyncio.to_thread(self.runs, {})):
                self._forget(journal)
            with suppress(GitError):  # If this fails, a later `tidy` drops the content.
                await self._drop_unneeded_content()

    async def tidy(self) -> None:
        """Once a day, forget old runs and drop the content that no run needs."""
        stamp = self.contents.folder / "tidied"
        if not stamp.exists():
            stamp.touch()
        if time.time() - stamp.stat().st_mtime < _DAY:
            return
        async with self.lock():
            await asyncio.to_thread(self._forget_old_runs)
            if await self._drop_unneeded_content():
                stamp.touch()
        if (snapshots := self._data / "snapshots").exists():
            await SnapshotStore(self.contents.root, snapshots).prune()

    def _work_folders(self) -> list[Path]:
        return list(self.contents.work_folder("").glob("*"))

    async def _end_dead_run(self, work: Path) -> None:
        try:
            # The run's finisher may be completing the journal right now.
            async with asyncio.timeout(_FINISHER_SECONDS):
                held = await lock(work / "held")
        except FileNotFoundError:
            return  # It has done so, and has just removed the folder.
        except TimeoutError:
            raise GitError("the commands of a killed run have not ended yet; try again") from None
        with held:
            await end_dead_run(self.contents, work.name, just_died=False)

    def _forget_old_runs(self) -> None:
        cutoff = time.time() - DAYS_KEPT * _DAY
        runs = self.runs({})
        recent = [run for run in runs if not run.changed_nothing][:RUNS_KEPT]
        needed = {run.id for run in runs if run in recent or _last_used(run) > cutoff}
        for run in runs:
            if run.id not in needed and not self.is_live(run.id):
                # The run must be listed as forgotten, because its session's log still names it.
                with self._forgotten.open("a") as file:
                    file.write(f"\n{run.id}")
                self._forget(run)
        for folder in self.kept.glob("*"):
            if folder.stat().st_mtime < cutoff:
                shutil.rmtree(folder, ignore_errors=True)

    def _forget(self, journal: UndoJournal) -> None:
        journal.file.unlink(missing_ok=True)
        for receipt in journal.file.parent.glob(f"{journal.id}.*"):
            receipt.unlink()

    async def _drop_unneeded_content(self) -> bool:
        """Drop the content that no run needs, and return whether that could be done.

        Nothing is dropped while a run is live, since only that run knows what it needs.
        """
        if self._work_folders():
            return False
        await self.contents.keep_only(await asyncio.to_thread(lambda: set(self._needed_content())))
        return True

    def _needed_content(self) -> Iterator[str]:
        yield from load_seen_files(self.contents).content_ids()
        for run in self.runs({}):
            change_sets = [run.disputed, *(step.changes for step in run.steps)]
            for receipt in run.file.parent.glob(f"{run.id}.undo*"):
                change_sets.append(Receipt.load(receipt).changes)
            versions = (
                each for changes in change_sets for pair in changes.values() for each in pair
            )
            yield from (version.content for version in versions if version)


def _last_used(run: UndoJournal) -> float:
    return max(run.updated, run.receipt.stat().st_mtime if run.receipt.exists() else 0)
