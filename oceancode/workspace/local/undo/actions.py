"""Shows what runs changed, and chooses which of them to undo or redo."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from oceancode.errors import CannotRun
from oceancode.protocol.queries import UndoOutcome
from oceancode.text import name_files
from oceancode.workspace.local.git import GitError, disk_errors
from oceancode.workspace.local.snapshots.write_back import Conflict
from oceancode.workspace.local.undo import wording
from oceancode.workspace.local.undo.diffing import RunDiff
from oceancode.workspace.local.undo.history import DAYS_KEPT, UndoHistory
from oceancode.workspace.local.undo.identity import is_same_project, project_marks
from oceancode.workspace.local.undo.journal import Receipt, UndoJournal
from oceancode.workspace.local.undo.moves import Move, Moves
from oceancode.workspace.local.undo.options import UndoOptions


class RunFate(NamedTuple):
    files: list[str]
    receipt: Receipt | None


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

    async def patch(self) -> bytes | None:
        """Return `diff` as a patch."""
        diff = await self.diff()
        try:
            return await diff.patch() if diff else None
        except GitError as error:
            raise CannotRun(f"Cannot show the last run's changes: {error}.") from error

    async def diff(self) -> RunDiff | None:
        """Return the last run's changes so far, or None if there is no such run."""
        async with self._opened("Cannot show the last run's changes"):
            if not (run := self._last_run()) or not self._are_of_this_project([run]):
                return None
            if run.failure:
                raise GitError(f"they were not recorded, because {run.failure}")
            return await RunDiff.of(self._contents, run)

    async def whole_diff(self) -> tuple[RunDiff, set[str]]:
        """Return what all the runs that stand have changed, and the ids of those with no record."""
        async with self._opened("Cannot show the session's changes"):
            known = [
                run
                for run in reversed(self._own_runs())
                if run.receipt.exists() or (not run.failure and self._are_of_this_project([run]))
            ]
            undone = {run.id for run, each in self._undone(self._logged) if not each.skipped}
            standing = [run for run in known if run.id not in undone]
            unknown = self._logged.keys() - {run.id for run in known}
            return await RunDiff.of(self._contents, *standing), unknown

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
        """Undo the last run that is not yet undone."""
        async with self._opened("Nothing was undone") as held:
            run = self._run_to_undo()
            self._require_this_project([run], "undo", force=force)
            if run.failure and not (force and run.steps):
                partly = " `undo --force` takes back the part that was." if run.steps else ""
                raise GitError(
                    f"the last run was not recorded, because {run.failure}.{partly} "
                    "`undo --skip` leaves its changes, and lets you undo the run before it"
                )
            return await self._make([Move(run)], held, UndoOptions(force, dry_run, shown))

    async def rewind(self, runs: Collection[str], how: UndoOptions) -> UndoOutcome:
        """Undo all of these runs that still stand."""
        async with self._opened("Nothing was rewound") as held:
            skipped = [run.prompt for run, receipt in self._undone(runs) if receipt.skipped]
            outcome = await self._make(self._undoing(runs, force=how.force), held, how)
            outcome["notes"] += [f'You skipped "{each}", so its changes stay.' for each in skipped]
            return outcome

    async def keep_only(self, wanted: Collection[str], how: UndoOptions) -> UndoOutcome:
        """Redo those of the `wanted` runs that are undone, and undo the other logged ones."""
        async with self._opened("No file was changed") as held:
            moves = self._undoing(self._logged.keys() - wanted, force=how.force)
            undone = [each for each in reversed(self._undone(wanted)) if not each[1].skipped]
            return await self._make([*moves, *self._redoing(undone, force=how.force)], held, how)

    async def fates(self) -> dict[str, RunFate]:
        """Tell what each run that is on record has changed, and what has become of that."""
        async with self._opened("Cannot tell what the runs changed"):
            receipts = {run.id: receipt for run, receipt in self._undone(self._logged)}
            return {
                run.id: RunFate(wording.changed_files(run), receipts.get(run.id))
                for run in self._own_runs()
                if not run.failure
            }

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
        """Take back the last undo, or the last rewind."""
        async with self._opened("Nothing was redone") as held:
            undone = self._undone({run.id for run in self._own_runs()})
            undone = [(run, receipt) for run, receipt in undone if not receipt.skipped]
            if not undone:
                raise CannotRun(f"Nothing to redo: no run{self._where} is undone.")
            undone.sort(key=lambda each: -each[1].time)
            batch = undone[0][1].batch
            last = [each for each in undone if each[1].batch == batch] if batch else undone[:1]
            moves = self._redoing(last, force=force)
            return await self._make(moves, held, UndoOptions(force, dry_run, shown))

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
        """A fork's log also names the runs that it has from its parent."""
        return [
            run
            for run in self._runs
            if self._session in (None, run.session) or run.id in self._logged
        ]

    def _undone(self, ids: Collection[str]) -> list[tuple[UndoJournal, Receipt]]:
        undone = (run for run in self._runs if run.id in ids and run.receipt.exists())
        return [(run, Receipt.load(run.receipt)) for run in undone]

    def _undoing(self, ids: Collection[str], *, force: bool) -> list[Move]:
        """Return a move for each of these runs that stands, or refuse if one cannot be made."""
        remedy = "Go without the files, or add --force to take back what is recorded"
        if set(ids) - {run.id for run in self._runs} and not force:
            raise GitError(
                f"undo has forgotten a run, which is over {DAYS_KEPT} days old. {remedy}"
            )
        standing = [run for run in self._runs if run.id in ids and not run.receipt.exists()]
        for run in standing:
            self._require_ended(run)
            if run.failure and not force:
                raise GitError(f'"{run.prompt}" was not recorded, because {run.failure}. {remedy}')
        changing = [run for run in standing if not run.changed_nothing]
        self._require_this_project(changing, "undo", force=force)
        return [Move(run) for run in changing]

    def _redoing(self, undone: list[tuple[UndoJournal, Receipt]], *, force: bool) -> list[Move]:
        self._require_this_project([run for run, _ in undone], "redo", force=force)
        return [Move(*each) for each in undone]

    def _last_run(self) -> UndoJournal | None:
        standing = (run for run in self._own_runs() if not run.receipt.exists())
        return next((run for run in standing if not run.changed_nothing), None)

    def _run_to_undo(self) -> UndoJournal:
        if not (run := self._last_run()):
            raise CannotRun(
                f"Nothing to undo: no recorded run{self._where} has changed this project."
            )
        self._require_ended(run)
        return run

    def _require_ended(self, run: UndoJournal) -> None:
        if self._history.is_live(run.id):
            raise GitError("a run is still changing this project. Stop it, or let it end")

    def _are_of_this_project(self, runs: Sequence[UndoJournal]) -> bool:
        marks = project_marks(self._contents.root)
        return all(is_same_project(run.project, marks) for run in runs)

    def _require_this_project(self, runs: Sequence[UndoJournal], verb: str, *, force: bool) -> None:
        if not (force or self._are_of_this_project(runs)):
            raise CannotRun(
                f"Nothing to {verb}: the last recorded run was in an earlier project at this path. "
                "If this is the same one, moved or restored, add --force."
            )

    async def _make(self, moves: Sequence[Move], held: BinaryIO, how: UndoOptions) -> UndoOutcome:
        planned = await Moves.plan(self._contents, self._history.kept, moves, force=how.force)
        prompt = min((move.run for move in moves), key=_age).prompt if moves else ""
        files = wording.actions(planned.changes)
        if how.shown and (how.shown["prompt"], how.shown["files"]) != (prompt, files):
            raise GitError("the files have changed since the list was shown. Look at it again")
        if moves and not how.dry_run:
            await planned.carry_out(held)
        complete = not any(move.run.lost or move.run.failure for move in moves if not move.receipt)
        return {
            "prompt": prompt,
            "runs": [move.run.id for move in moves],
            "files": files,
            "notes": planned.notes,
            "complete": complete,
        }


def _age(run: UndoJournal) -> float:
    return run.updated
