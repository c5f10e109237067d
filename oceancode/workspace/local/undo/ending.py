"""Completes a run's journal, even if the run was killed.

The recorder starts a finisher for each run: a small shell that waits for the run to die. Once the
run has been killed and its commands have ended, the finisher runs this module as a program, with
the arguments `ROOT STORE RUN`.
"""

import asyncio
import shutil
import sys
from collections.abc import Collection
from pathlib import Path

from oceancode.errors import describe
from oceancode.paths import clear_leftovers
from oceancode.workspace.local.git import GitError, lack_of_room
from oceancode.workspace.local.locks import landing_lock, locked
from oceancode.workspace.local.snapshots.applying import Change, same_content
from oceancode.workspace.local.undo.checkouts import read_heads, record_moves
from oceancode.workspace.local.undo.content_store import ContentStore
from oceancode.workspace.local.undo.feed import ChangeFeed
from oceancode.workspace.local.undo.identity import is_same_project, moved_in, project_marks
from oceancode.workspace.local.undo.ignoring import ignored
from oceancode.workspace.local.undo.inventory import Inventory
from oceancode.workspace.local.undo.journal import Changes, UndoJournal, layers
from oceancode.workspace.local.undo.other_sessions import own_steps

HEARTBEAT_SECONDS = 1.0


async def record_commands(
    journal: UndoJournal,
    root: Path,
    inventory: Inventory,
    changes: Changes,
    *,
    goes_on: bool,
    when: float | None = None,
) -> None:
    """Record `changes`, which were made while the run's commands were running."""
    heads = read_heads(root, inventory.repositories())
    moved = await record_moves(journal, root, heads, changes)
    # Undo must not remove files that were moved in from a build folder or from outside the project,
    # since they may be the only copies.
    journal.remark("moved in", foreign := moved_in(root, changes, journal.commands_since or 0))
    if foreign:
        journal.append("seen", {path: changes.pop(path).new for path in foreign}, when)
    facts = {"changes": changes, "checkouts": moved, "heads": heads, "goes_on": goes_on}
    journal.append("swept", facts, when)


async def edited(journal: UndoJournal, contents: ContentStore, paths: Collection[str]) -> Changes:
    """Return how `paths` have changed since a tool announced that it would edit them."""
    before = {path: journal.editing[path] for path in paths if path in journal.editing}
    now = await contents.capture(before, lambda path: [before[path]])
    return {path: Change(old, now[path]) for path, old in before.items() if old != now[path]}


async def end(journal: UndoJournal, contents: ContentStore, unfollowed: Collection[str]) -> None:
    if (steps := await asyncio.to_thread(own_steps, journal)) != journal.steps:
        journal.append("own steps", steps, when=journal.updated)
    changes = [
        each for layer in (*layers(journal.steps), journal.disputed) for each in layer.items()
    ]
    await contents.store.copy_from_alternates(
        v.content for _, pair in changes for v in pair if v and v.is_blob
    )
    replaced = [(path, old) for path, (old, new) in changes if old and not same_content(old, new)]
    missing = await contents.missing(old for _, old in replaced)
    journal.remark("lost", {path for path, old in replaced if old.content in missing})
    journal.remark("unfollowed", unfollowed)
    project = project_marks(contents.root)
    if not is_same_project(journal.project, project):  # A new repository has replaced the old one.
        journal.remark("lost", [".git"])
    by_commands = journal.changed_by_commands_alone()
    facts = {"project": project, "ignored": sorted(await ignored(contents.store, by_commands))}
    journal.append("ended", facts, when=journal.updated)


async def end_dead_run(contents: ContentStore, run_id: str, *, just_died: bool) -> None:
    """Complete the journal of a killed run. The caller must have the run's `held` lock.

    `just_died` is true for the finisher, and false if the death is only discovered later.
    """
    await asyncio.to_thread(clear_leftovers)  # A half-saved file would keep undo from its folder.
    file, work = contents.journal_file(run_id), contents.work_folder(run_id)
    if file.exists() and not ((journal := UndoJournal.load(file)).ended or journal.failure):
        try:
            await _record_the_rest(journal, contents, work, just_died=just_died)
        except (GitError, OSError, ValueError) as error:
            if lack_of_room(error):
                return  # This is tried again when there is room.
            try:
                journal.append("failed", f"it was killed, and then: {describe(error)}")
            except OSError:
                return
    await asyncio.to_thread(shutil.rmtree, work, ignore_errors=True)


async def _record_the_rest(
    journal: UndoJournal, contents: ContentStore, work: Path, *, just_died: bool
) -> None:
    last_heard = max(journal.updated, (work / "live").stat().st_mtime)
    when = None if just_died else last_heard
    journal.drop_partial_line()

    def without_disputed(changes: Changes) -> Changes:
        """Return the changes that are surely the run's, and record the others as disputed.

        If the finisher died too, as in a power cut, the user may have changed files since.
        """
        death = last_heard + 2 * HEARTBEAT_SECONDS
        statuses = {} if just_died else contents.store.statuses(changes)
        later = {
            p: changes[p] for p, status in statuses.items() if status and status.st_ctime > death
        }
        if later:
            journal.append("disputed", later, when=last_heard)
        return {path: change for path, change in changes.items() if path not in later}

    inventory = Inventory(contents, work, ChangeFeed())
    if journal.ran_commands:
        inventory.reopen(journal.seen)
    # The lock waits for a copy's work that may still be on its way into the project.
    async with locked(landing_lock(contents.folder.parent)):
        if journal.commands_since:
            changes = await inventory.sweep(by_run=True)
            changes = without_disputed(
                {p: c for p, c in changes.items() if p not in journal.editing}
            )
            await record_commands(
                journal, contents.root, inventory, changes, goes_on=False, when=when
            )
    paths = list(journal.editing)
    changes = without_disputed(await edited(journal, contents, paths))
    journal.append("edited", {"paths": paths, "changes": changes}, when=last_heard)
    await end(journal, contents, inventory.unfollowed)


if __name__ == "__main__":
    asyncio.run(end_dead_run(ContentStore(*map(Path, sys.argv[1:3])), sys.argv[3], just_died=True))
