"""Shows what a run changed, undoes those changes, and redoes them."""

import asyncio
import shutil
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from oceancode.errors import CannotRun
from oceancode.paths import private_dir
from oceancode.protocol.queries import UndoOutcome
from oceancode.text import name_files
from oceancode.workspace.local.git import GitError, disk_errors
from oceancode.workspace.local.snapshots.applying import Change, Version, is_file, same_content
from oceancode.workspace.local.snapshots.write_back import Conflict, write_atomically
from oceancode.workspace.local.undo import wording
from oceancode.workspace.local.undo.diffing import RunDiff
from oceancode.workspace.local.undo.history import UndoHistory
from oceancode.workspace.local.undo.identity import is_same_project, project_marks
from oceancode.workspace.local.undo.inventory import forget_seen_files
from oceancode.workspace.local.undo.journal import Changes, Receipt, UndoJournal, layers
from oceancode.workspace.local.undo.planning import Plan, Planner


class Undo:
    """Shows, undoes and redoes the runs of one `session`, or else of the whole project.

    `UndoHistory.runs` explains `logged`. An action that cannot be done raises `CannotRun` and
    changes nothing.
    """

    def __init__(
        self, root: Path, logged: Mapping[str, tuple[str, str]], session: str | None = None
    ) -> None:
        self._history, self._logged, self._session = UndoHistory(root), logged, session
        self._contents = self._history.contents
        self._runs: list[UndoJournal] = []

    async def diff(self) -> bytes | None:
        """Return a patch of the last run's changes so far, or None if there is no such run."""
        async with self._opened("Cannot show the last run's changes"):
            if not (run := self._last_run()) or not self._is_of_this_project(run):
                return None
            if run.failure:
                raise GitError(f"they were not recorded, because {run.failure}")
            return await (await RunDiff.of(self._contents, run)).patch()

    async def diffs(self) -> list[RunDiff]:
        """Return the changes of each run that is recorded and not undone, oldest first."""
        async with self._opened("Cannot show the changes"):
            standing = (
                run for run in self._own_runs() if not (run.failure or run.receipt.exists())
            )
            return [await RunDiff.of(self._contents, run) for run in reversed(list(standing))]

    async def undo(
        self, *, force: bool = False, dry_run: bool = False, shown: UndoOutcome | None = None
    ) -> UndoOutcome:
        """Undo the last run that is not yet undone.

        `shown` is the outcome of an earlier dry run. If the outcome would now differ, nothing is
        undone.
        """
        async with self._opened("Nothing was undone") as held:
            run = self._run_to_undo()
            self._require_this_project(run, "undo", force=force)
            if run.failure and not (force and run.steps):
                partly = " `undo --force` takes back the part that was." if run.steps else ""
                raise GitError(
                    f"the last run was not recorded, because {run.failure}.{partly} "
                    "`undo --skip` leaves its changes, and lets you undo the run before it"
                )
            plan = await self._planner(run, layers(run.steps), force).for_undo()
            outcome = _outcome(run, plan, shown, complete=not (run.lost or run.failure))
            if not dry_run:
                draft = run.file.with_suffix(".undoing")
                Receipt(time.time(), _with_earlier_try(plan.changes, draft)).save(draft)
                await self._carry_out(plan, (draft, run.receipt), held)
            return outcome

    async def skip(self) -> str:
        """Keep the last run's changes and make the run before it the next to undo.

        Returns the prompt of the run that was skipped.
        """
        async with self._opened("Nothing was skipped"):
            run = self._run_to_undo()
            Receipt(time.time(), {}, skipped=True).save(run.receipt)
            return run.prompt

    async def redo(
        self, *, force: bool = False, dry_run: bool = False, shown: UndoOutcome | None = None
    ) -> UndoOutcome:
        """Take back the last undo."""
        async with self._opened("Nothing was redone") as held:
            undone = [(r, Receipt.load(r.receipt)) for r in self._own_runs() if r.receipt.exists()]
            undone = [(run, receipt) for run, receipt in undone if not receipt.skipped]
            if not undone:
                raise CannotRun(f"Nothing to redo: no run{self._where} is undone.")
            run, receipt = max(undone, key=lambda each: each[1].time)
            self._require_this_project(run, "redo", force=force)
            plan = await self._planner(run, [receipt.changes], force).plan()
            outcome = _outcome(run, plan, shown, complete=True)
            if not dry_run:
                spent = self._contents.folder / "scratch" / run.receipt.name
                await self._carry_out(plan, (run.receipt, spent), held)
                # Losing this file is harmless: it only tells a run in another session who made the
                # change.
                with suppress(OSError):
                    Receipt(time.time(), plan.changes).save(run.file.with_suffix(".redone"))
            return outcome

    @asynccontextmanager
    async def _opened(self, refusal: str) -> AsyncIterator[BinaryIO]:
        try:
            with disk_errors():
                async with self._history.lock() as held:
                    self._runs = await asyncio.to_thread(self._history.runs, self._logged)
                    yield held
        except GitError as error:
            raise CannotRun(f"{refusal}: {error}.") from error
        except Conflict as conflict:
            raise CannotRun(
                f"{refusal}: that would overwrite later changes to {name_files(conflict.files)}. "
                "Take those back or move them away; or add --force, which keeps a copy of them."
            ) from None

    @property
    def _where(self) -> str:
        return " of this session" if self._session else ""

    def _own_runs(self) -> list[UndoJournal]:
        return [run for run in self._runs if self._session in (None, run.session)]

    def _last_run(self) -> UndoJournal | None:
        standing = (run for run in self._own_runs() if not run.receipt.exists())
        return next((run for run in standing if not run.changed_nothing), None)

    def _run_to_undo(self) -> UndoJournal:
        if not (run := self._last_run()):
            raise CannotRun(
                f"Nothing to undo: no recorded run{self._where} has changed this project."
            )
        if self._history.is_live(run.id):
            raise GitError("a run is still changing this project. Stop it, or let it end")
        return run

    def _is_of_this_project(self, run: UndoJournal) -> bool:
        return is_same_project(run.project, project_marks(self._contents.root))

    def _require_this_project(self, run: UndoJournal, verb: str, *, force: bool) -> None:
        if not (force or self._is_of_this_project(run)):
            raise CannotRun(
                f"Nothing to {verb}: the last recorded run was in an earlier project at this path. "
                "If this is the same one, moved or restored, add --force."
            )

    def _planner(self, run: UndoJournal, stack: list[Changes], force: bool) -> Planner:
        return Planner(self._contents, run, stack, self._history.kept / run.id, force=force)

    async def _carry_out(self, plan: Plan, then_rename: tuple[Path, Path], held: BinaryIO) -> None:
        contents = self._contents
        replaced = {p: each for p, each in plan.changes.items() if not same_content(*each)}
        versions = [new for _, new in replaced.values() if new and is_file(new)]
        try:
            await asyncio.to_thread(self._keep_bulky_files, replaced)
            async with contents.store.scratch() as scratch:
                sources = await self._sources([*versions, *plan.copies.values()], scratch)
                for file, version in plan.copies.items():
                    copy = private_dir(file.parent) / file.name
                    await asyncio.to_thread(shutil.copyfile, sources[version.content], copy)
                await write_atomically(
                    contents.root, plan.changes, sources, scratch, then_rename, held
                )
        finally:
            for path, change in replaced.items():
                for version in (each for each in change if each and each.is_bulky):
                    contents.drop_link(path, version)

    def _keep_bulky_files(self, replaced: Changes) -> None:
        """Store the bulky files that are about to be replaced.

        Planning already stored the blobs.
        """
        contents = self._contents
        for path, (now, _) in replaced.items():
            if now and now.is_bulky and not (contents.source(now) or contents.link(path, now)):
                contents.copy(path, now, float("inf"))
                if not contents.source(now):
                    raise GitError(
                        f"{path} could not be kept for a redo; check that it can be read"
                    )

    async def _sources(self, versions: list[Version], scratch: Path) -> dict[str, Path]:
        blobs = {each.content for each in versions if each.is_blob}
        bulky = {each.content: self._contents.source(each) for each in versions if each.is_bulky}
        try:
            files = await self._contents.store.write_out(blobs, scratch)
        except GitError as error:
            forget_seen_files(self._contents)  # The next run then stores every file afresh.
            folder = self._contents.folder
            raise GitError(
                f"the store in {folder} is damaged, or its disk is full: {error}"
            ) from None
        return files | {content: file for content, file in bulky.items() if file}


def _with_earlier_try(changes: Changes, draft: Path) -> Changes:
    """Add to `changes` those that an interrupted undo already made, since redo needs both."""
    earlier = Receipt.load(draft).changes if draft.exists() else {}
    made = {
        p: each for p, each in earlier.items() if p not in changes or changes[p].old == each.new
    }
    return made | {p: Change(made.get(p, each).old, each.new) for p, each in changes.items()}


def _outcome(
    run: UndoJournal, plan: Plan, shown: UndoOutcome | None, *, complete: bool
) -> UndoOutcome:
    files = wording.actions(plan.changes)
    if shown and (shown["prompt"], shown["files"]) != (run.prompt, files):
        raise GitError("the files have changed since the list was shown. Look at it again")
    return {"prompt": run.prompt, "files": files, "notes": plan.notes, "complete": complete}
