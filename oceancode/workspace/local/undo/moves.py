"""Undoes and redoes any number of runs as one change to the files: all of it is made, or none."""

import asyncio
import shutil
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from oceancode.paths import private_dir
from oceancode.records import record
from oceancode.workspace.local.git import GitError
from oceancode.workspace.local.snapshots.applying import Change, Version, is_file, same_content
from oceancode.workspace.local.snapshots.write_back import Conflict, write_atomically
from oceancode.workspace.local.undo.checkouts import short
from oceancode.workspace.local.undo.content_store import ContentStore
from oceancode.workspace.local.undo.inventory import forget_seen_files
from oceancode.workspace.local.undo.journal import Changes, Receipt, UndoJournal, layers, overall
from oceancode.workspace.local.undo.planning import Plan, Planner
from oceancode.workspace.local.undo.wording import named

_TICK = 1e-5
"""The receipts of one batch lie this many seconds apart, so that their order is known."""


@record
class Move:
    """The undo of one run or, given the `receipt` of that, its redo."""

    run: UndoJournal
    receipt: Receipt | None = None

    @property
    def to_reverse(self) -> list[Changes]:
        return [self.receipt.changes] if self.receipt else layers(self.run.steps)


class _Foreseen(ContentStore):
    """Shows a planner the files as the moves before its own will leave them."""

    def __init__(self, contents: ContentStore) -> None:
        super().__init__(contents.root, contents.folder)
        self.files: dict[str, Version | None] = {}
        self._present: set[Version] = set()

    async def capture(
        self, paths: Collection[str], like: Callable[[str], Iterable[Version | None]] = lambda _: ()
    ) -> dict[str, Version | None]:
        self.files |= await super().capture([p for p in paths if p not in self.files], like)
        return {path: self.files[path] for path in paths}

    async def missing(self, versions: Iterable[Version | None]) -> set[str]:
        unknown = {each for each in versions if each} - self._present
        gone = await super().missing(unknown) if unknown else set()
        self._present |= {each for each in unknown if each.content not in gone}
        return gone


@record
class Moves:
    """Moves that have been planned one after another."""

    contents: ContentStore
    planned: list[tuple[Move, Plan]]

    @classmethod
    async def plan(
        cls, contents: ContentStore, kept: Path, moves: Sequence[Move], *, force: bool
    ) -> "Moves":
        """Raise `Conflict` with every file that is in the way of any move, unless `force`."""
        foreseen, planned, conflicts = _Foreseen(contents), [], set[str]()

        async def plan(move: Move, force: bool) -> Plan:
            planner = Planner(foreseen, move.run, move.to_reverse, kept / move.run.id, force=force)
            return await (planner.plan() if move.receipt else planner.for_undo())

        # One question to git for all the runs is much quicker than one for each.
        pairs = (pair for move in moves for layer in move.to_reverse for pair in layer.values())
        await foreseen.missing(each for pair in pairs for each in pair if each and each.is_blob)
        for move in moves:
            try:
                its_plan = await plan(move, force)
            except Conflict as conflict:
                conflicts.update(conflict.files)
                its_plan = await plan(move, True)
            foreseen.files |= {path: change.new for path, change in its_plan.changes.items()}
            planned.append((move, its_plan))
        if conflicts:
            _blame_checkouts(moves, conflicts)
            raise Conflict(sorted(conflicts))
        return cls(contents, planned)

    @property
    def changes(self) -> Changes:
        net = overall(plan.changes for _, plan in self.planned)
        return {path: change for path, change in net.items() if change.old != change.new}

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for _, plan in self.planned for note in plan.notes))

    async def carry_out(self, held: BinaryIO) -> None:
        now, renames, redone = time.time(), [], {}
        for number, (move, plan) in enumerate(self.planned):
            run, when = move.run, now + number * _TICK
            if move.receipt:
                renames.append((run.receipt, self.contents.folder / "scratch" / run.receipt.name))
                redone[run.file.with_suffix(".redone")] = Receipt(when, plan.changes)
            else:
                draft = run.file.with_suffix(".undoing")
                changes = _with_earlier_try(plan.changes, draft)
                Receipt(when, changes, batch=str(now)).save(draft)
                renames.append((draft, run.receipt))
        await self._write(renames, held)
        # Losing these is harmless: they only tell a run in another session who made the change.
        with suppress(OSError):
            for file, receipt in redone.items():
                receipt.save(file)

    async def _write(self, renames: list[tuple[Path, Path]], held: BinaryIO) -> None:
        contents, changes = self.contents, self.changes
        copies = {file: each for _, plan in self.planned for file, each in plan.copies.items()}
        replaced = {p: each for p, each in changes.items() if not same_content(*each)}
        versions = [new for _, new in replaced.values() if new and is_file(new)]
        try:
            await asyncio.to_thread(self._keep_bulky_files, replaced)
            async with contents.store.scratch() as scratch:
                sources = await self._sources([*versions, *copies.values()], scratch)
                for file, version in copies.items():
                    copy = private_dir(file.parent) / file.name
                    await asyncio.to_thread(shutil.copyfile, sources[version.content], copy)
                await write_atomically(contents.root, changes, sources, scratch, renames, held)
        finally:
            for path, change in replaced.items():
                for version in (each for each in change if each and each.is_bulky):
                    contents.drop_link(path, version)

    def _keep_bulky_files(self, replaced: Changes) -> None:
        """Store the bulky files that are about to be replaced.

        Planning already stored the blobs.
        """
        contents = self.contents
        for path, (now, _) in replaced.items():
            if now and now.is_bulky and not (contents.source(now) or contents.link(path, now)):
                contents.copy(path, now, float("inf"))
                if not contents.source(now):
                    raise GitError(
                        f"{path} could not be kept for a redo; check that it can be read"
                    )

    async def _sources(self, versions: list[Version], scratch: Path) -> dict[str, Path]:
        blobs = {each.content for each in versions if each.is_blob}
        bulky = {each.content: self.contents.source(each) for each in versions if each.is_bulky}
        try:
            files = await self.contents.store.write_out(blobs, scratch)
        except GitError as error:
            forget_seen_files(self.contents)  # The next run then stores every file afresh.
            folder = self.contents.folder
            raise GitError(
                f"the store in {folder} is damaged, or its disk is full: {error}"
            ) from None
        return files | {content: file for content, file in bulky.items() if file}


def _blame_checkouts(moves: Sequence[Move], conflicts: set[str]) -> None:
    """What a run's checkout changed stays, and so may be in the way of an earlier run's undo."""
    for run in (move.run for move in reversed(moves) if not move.receipt):
        for checkout in (each for each in run.checkouts if conflicts & each.files.keys()):
            was, files = short(checkout.was), named(conflicts & checkout.files.keys())
            raise GitError(
                f'the run "{run.prompt}" left {was}, and on this branch {files} is not the same. '
                f"Use `git checkout {was}` first"
            )


def _with_earlier_try(changes: Changes, draft: Path) -> Changes:
    """Add to `changes` those that an interrupted undo already made, since redo needs both."""
    earlier = Receipt.load(draft).changes if draft.exists() else {}
    made = {
        p: each for p, each in earlier.items() if p not in changes or changes[p].old == each.new
    }
    return made | {p: Change(made.get(p, each).old, each.new) for p, each in changes.items()}
