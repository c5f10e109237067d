"""Records what a run changes.

The files are checked when the first of the run's commands starts and when the last has ended.
Changes in between belong to the run, and so do the edits that its tools announce. All other changes
belong to the user.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import field, replace
from pathlib import Path

from oceancode.errors import describe
from oceancode.records import record
from oceancode.workspace.backend import StoredFiles
from oceancode.workspace.local.git import GitError, disk_errors, lack_of_room, urgent
from oceancode.workspace.local.snapshots.store import SnapshotStore, folders_above
from oceancode.workspace.local.spelling import Speller
from oceancode.workspace.local.undo import ending
from oceancode.workspace.local.undo.checkouts import read_heads
from oceancode.workspace.local.undo.command_trace import CommandTrace
from oceancode.workspace.local.undo.feed import open_feed
from oceancode.workspace.local.undo.history import UndoHistory
from oceancode.workspace.local.undo.identity import project_marks
from oceancode.workspace.local.undo.ignore_screen import IgnoreScreen
from oceancode.workspace.local.undo.ignoring import ignored
from oceancode.workspace.local.undo.inventory import Inventory
from oceancode.workspace.local.undo.journal import (
    Changes,
    Remark,
    Step,
    UndoJournal,
    layers,
    overall,
)
from oceancode.workspace.local.undo.live_run import LiveRun
from oceancode.workspace.local.undo.other_sessions import has_company, own_steps
from oceancode.workspace.local.undo.wording import changed_files, remarks

_POLL_SECONDS = 0.1


@record
class Owner:
    """The session whose run is recorded."""

    session: str
    lifeline: int
    """The descriptor from `Processes.lifeline`."""
    log: Callable[[str, str], None]
    """Stores in the session that a run writes files.

    It takes the run's id and any recording failure.
    """
    warn: Callable[[str], None]
    hear_of: Callable[[Iterable[str]], None] = lambda _: None
    """Takes the paths that commands have changed, before the commands' results are shown."""


@record(eq=False)
class Write:
    """An edit or a command that is under way."""

    is_over: Callable[[], bool]
    paths: list[str] = field(default_factory=list)
    """The edited file and the new folders it needs. A command has no paths and may change any."""
    trace: CommandTrace | None = None


class Recorder:
    """Records one run. It never raises: a failure sets `no_room`, or else undo refuses the run."""

    def __init__(self, root: Path, owner: Owner, prompt: str, continues: str | None = None) -> None:
        """`continues` is the id of the run that this one resumes. Undo treats both as one run."""
        self._history = UndoHistory(root)
        self._contents, self._root = self._history.contents, root.resolve()
        self._owner, self._prompt = owner, prompt
        self._run = LiveRun(self._history, owner.lifeline, continues)
        self._lock, self._urgent = asyncio.Lock(), asyncio.Event()
        self._inventory_task: asyncio.Task[Inventory] | None = None
        self._polling: asyncio.Task[None] | None = None
        self._journal: UndoJournal | None = None
        """Until the run ends, its steps are on the disk alone. A long run makes thousands."""
        self._inventory: Inventory | None = None
        self._writes: list[Write] = []
        self._off = False
        self.no_room: OSError | None = None
        """The disk filled during the recording. The run must stop, and can then be undone later."""
        self._named: set[str] = set()
        self._ignored: set[str] = set()
        self._screen = IgnoreScreen(self._root)
        self._wrote_since_check = False
        self._changes_at_last_check: Changes = {}

    @property
    def is_off(self) -> bool:
        return self._off

    @property
    def store(self) -> SnapshotStore:
        return self._contents.store

    def begin(self) -> None:
        """Start taking the inventory, in the background and at low priority."""
        self._inventory_task = self._inventory_task or asyncio.create_task(self._take_inventory())

    async def before_edit(self, file: Path, is_over: Callable[[], bool]) -> None:
        """Announce an edit of `file`. Await `settle` once `is_over` returns true."""
        if name := _name_in(self._root, file):
            self._named.add(name)
            self._wrote_since_check = True
            if _has_other_names(self._root, name):  # Only a walk can find them.
                await self.before_command(is_over)
            await self._exclusively(lambda: self._start_edit(name, is_over))
        else:
            await self._exclusively(lambda: self._remark("outside", [str(file)]))

    async def before_command(
        self, is_over: Callable[[], bool], trace: CommandTrace | None = None
    ) -> None:
        """Announce work that may change any file. Await `settle` once `is_over` returns true."""
        self._wrote_since_check = True
        if not self._off:
            self._urgent.set()
            self.begin()
            assert self._inventory_task
            if not self._inventory_task.done():
                await asyncio.wait([self._inventory_task])
            write = Write(is_over, trace=trace or CommandTrace())
            await self._exclusively(lambda: self._start_command(write))

    async def seen_during(self, trace: CommandTrace) -> list[Step]:
        """Return what changed while a command ran, except by edits and by other sessions."""
        if any(write.trace is trace for write in self._writes):  # It left something running.
            await self.catch_up()
        if self._off or not (self._journal and trace.steps):
            return []
        if not has_company(self._journal):
            return [*trace.steps]
        return await asyncio.to_thread(own_steps, replace(self._journal, steps=[*trace.steps]))

    async def ignored(self, paths: set[str]) -> set[str]:
        """Return the `paths` that git ignores. Tests and builds write the same ones each time."""
        unknown = paths - self._ignored
        unknown -= await self._screen.surely_not_ignored(unknown)
        self._ignored |= await ignored(self.store, unknown)
        return paths & self._ignored

    async def settle(self) -> None:
        """Record the writes that are over. From here on, changes to their files are the user's."""
        if self._lock.locked() or any(write.is_over() for write in self._writes):
            await self._exclusively(self._settle)

    async def before_request(self) -> None:
        """Settle before a request to the model, during which the user has time to change files."""
        await self.settle()
        if (
            (journal := self._journal)
            and journal.commands_since
            and "background" not in journal.remarks
        ):
            await self._exclusively(lambda: self._remark("background", [""]))

    async def catch_up(self) -> None:
        """Settle, and also record what the commands that are still running have done so far."""
        await self.settle()
        await self._exclusively(self._sweep_if_commands_run)

    async def changed_since_last_call(self) -> bool:
        changed, self._wrote_since_check = self._wrote_since_check, False

        async def compare() -> None:
            nonlocal changed
            net = overall(layers(await _steps(self._journal))) if self._journal else {}
            fresh = {
                p
                for p in net | self._changes_at_last_check
                if net.get(p) != self._changes_at_last_check.get(p)
            }
            by_products = await ignored(self._contents.store, fresh - self._named)
            changed, self._changes_at_last_check = bool(fresh - by_products), net

        await self.catch_up()
        await self._exclusively(compare)
        return changed

    async def as_they_were(self, earlier: Iterable[str]) -> StoredFiles | None:
        """Return each file as it was before this run and the `earlier` ones changed it.

        Bulky files are left out. None means that it is unknown.
        """
        await self.catch_up()
        own = [self._run.id] if self._journal else []
        ids = [*(id for id in earlier if id not in own), *own]
        with suppress(GitError, OSError):
            if not self._off:
                return await self._history.files_before(ids)
        return None

    async def finish(self) -> list[str]:
        """End the recording and return the changed files.

        If there are any, this run becomes the one that undo takes back.
        """
        for task in filter(None, (self._polling, self._inventory_task)):
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
        try:
            await self._exclusively(self._end)
        finally:
            await self._screen.close()
            await self._run.close()
        if self._off or not self._journal:
            return sorted(self._named) if self._off else []
        for words in remarks(self._journal, ("lost", "unfollowed")):
            self._owner.warn(words)
        return changed_files(self._journal)

    async def _exclusively(self, work: Callable[[], Awaitable[None]]) -> None:
        """Run `work` alone and to its end, even if cancelled. Half a walk would lose changes."""

        async def guarded() -> None:
            async with self._lock:
                try:
                    with disk_errors():
                        if not self._off:
                            await work()
                except Exception as error:
                    if self._journal and (no_room := lack_of_room(error)):
                        self._off, self.no_room = True, no_room
                        self._run.leave_unfinished()
                        self._owner.warn("The disk is full. Undo needs room to take this run back.")
                    else:
                        is_plain = isinstance(error, GitError)
                        self._give_up(str(error) if is_plain else describe(error))

        await asyncio.shield(asyncio.create_task(guarded()))

    def _give_up(self, cause: str) -> None:
        self._off, self._writes = True, []
        self._owner.log(self._run.id, cause)
        self._owner.warn(f"Undo is off for this run: {cause}.")
        if self._journal:
            try:
                self._journal.drop_partial_line()
                self._journal.append("failed", cause)
            except OSError:
                # No file can be written. Unless the log took the failure, the run stops here.
                self._run.leave_unfinished()

    async def _take_inventory(self) -> Inventory:
        urgent.set(self._urgent)
        await self._run.open()
        inventory = Inventory(self._contents, self._run.folder, open_feed(self._root))
        self._run.on_close(inventory.close)
        await inventory.take()
        return inventory

    async def _live_journal(self) -> UndoJournal:
        if not self._journal:
            await self._run.open()
            file = self._contents.journal_file(self._run.id)
            self._journal = UndoJournal.load(file) if self._run.is_continued else UndoJournal(file)
            facts = {"session": self._owner.session, "prompt": self._prompt}
            self._journal.append("began", {**facts, "project": project_marks(self._root)})
            self._owner.log(self._run.id, "")
            self._polling = asyncio.create_task(self._poll())
        return self._journal

    async def _remark(self, kind: Remark, paths: list[str]) -> None:
        (await self._live_journal()).remark(kind, paths)

    async def _start_edit(self, name: str, is_over: Callable[[], bool]) -> None:
        journal, contents = await self._live_journal(), self._contents
        await self._settle()
        await self._sweep_if_commands_run()
        folders = [each for each in folders_above([name]) if not (self._root / each).is_dir()]
        fresh = [path for path in (*folders, name) if path not in journal.editing]
        like = [self._inventory.last_seen(name)] if self._inventory else []
        before = await contents.capture(fresh, lambda _: like)
        if (version := before.get(name)) and version.is_bulky:
            await asyncio.to_thread(contents.copy, name, version, float("inf"))
        journal.append("editing", before)
        self._writes.append(Write(is_over, [*folders, name]))

    async def _start_command(self, write: Write) -> None:
        assert self._inventory_task
        journal, self._inventory = await self._live_journal(), self._inventory_task.result()
        await self._settle()
        await self._sweep_if_commands_run()  # What they have done so far is not the new one's.
        if not journal.commands_since:
            await self._catch_up_with_the_user(journal, self._inventory)
            journal.append("commands", read_heads(self._root, self._inventory.repositories()))
        for other in self._writes:
            if write.trace and other.trace:
                write.trace.meet(other.trace)
        self._writes.append(write)
        # A file that a tool has edited is followed from then on, even in a build folder.
        if aside := [name for name in self._named if not self._inventory.follows(name)]:
            fresh = [name for name in aside if name not in journal.editing]
            journal.append("editing", await self._contents.capture(fresh))
            self._writes.append(Write(write.is_over, aside))

    async def _catch_up_with_the_user(self, journal: UndoJournal, inventory: Inventory) -> None:
        if changes := await inventory.sweep(by_run=False):
            journal.append("seen", {path: change.new for path, change in changes.items()})

    async def _settle(self) -> None:
        over = [write for write in self._writes if write.is_over()]
        if not (over and (journal := self._journal)):
            return
        self._writes = [write for write in self._writes if write not in over]
        paths = {path for write in over for path in write.paths}
        if paths:
            changes = await ending.edited(journal, self._contents, paths)
            journal.append("edited", {"paths": sorted(paths), "changes": changes})
        # A second edit of the same file may still be under way. It continues from this version.
        if still := {path for write in self._writes for path in write.paths} & paths:
            journal.append("editing", await self._contents.capture(still))
        await self._sweep_if_commands_run(but=paths, ended=over)

    async def _sweep_if_commands_run(
        self, but: Collection[str] = (), ended: Collection[Write] = ()
    ) -> None:
        """Record what running commands have changed, skipping the files recorded as edits."""
        journal, inventory = self._journal, self._inventory
        if journal:
            journal.steps.clear()
        if not (journal and inventory and journal.commands_since):
            return
        self._owner.hear_of(changes := await inventory.sweep(by_run=True))
        if edits := {p: changes.pop(p).new for p in {*but, *journal.editing} if p in changes}:
            journal.append("seen", edits)
        goes_on = any(not write.paths for write in self._writes)
        await ending.record_commands(journal, self._root, inventory, changes, goes_on=goes_on)
        traces = [write.trace for write in (*ended, *self._writes) if write.trace]
        for trace in traces:
            trace.add(journal.steps)
            trace.surely_changed.update(() if traces[1:] else changes)

    async def _poll(self) -> None:
        """Notice commands that end in the background, and keep the run's sign of life fresh."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if self._writes:
                self._run.show_life()
                await self.settle()

    async def _end(self) -> None:
        if self._journal:
            if not all(write.is_over() for write in self._writes):
                self._journal.remark("outlived")
            for write in self._writes:
                write.is_over = lambda: True
            await self._settle()
            unfollowed = self._inventory.unfollowed if self._inventory else ()
            self._journal.steps = await _steps(self._journal)
            await ending.end(self._journal, self._contents, unfollowed)


async def _steps(journal: UndoJournal) -> list[Step]:
    stored = await asyncio.to_thread(UndoJournal.load, journal.file)
    if stored.failure:
        raise GitError(stored.failure)
    return stored.steps


def _name_in(root: Path, file: Path) -> str | None:
    """Return the path, relative to the project, that a write to `file` would really change.

    Returns None for a path outside the project or inside its `.git`.
    """
    try:
        relative = (root / file).resolve().relative_to(root)
    except (OSError, RuntimeError, ValueError):
        return None
    if not relative.parts or relative.parts[0] == ".git":
        return None
    return Speller(root).spell(str(relative))


def _has_other_names(root: Path, name: str) -> bool:
    """Whether a file has hard links. In a home folder none count, since that is never walked."""
    with suppress(OSError):
        is_linked = (root / name).stat().st_nlink > 1 and (root / name).is_file()
        return is_linked and not Path.home().resolve().is_relative_to(root)
    return False
