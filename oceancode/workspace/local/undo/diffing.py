"""Shows a run's own changes as a patch, without those the user made between its steps."""

import asyncio
import os

from oceancode.records import record
from oceancode.workspace.backend import ChangedFile, Fate
from oceancode.workspace.local.git import split
from oceancode.workspace.local.git_change import changed_files_in
from oceancode.workspace.local.snapshots.applying import Change, is_file, same_content
from oceancode.workspace.local.snapshots.store import SnapshotStore
from oceancode.workspace.local.undo.content_store import ContentStore
from oceancode.workspace.local.undo.ignoring import ignored
from oceancode.workspace.local.undo.journal import (
    Changes,
    UndoJournal,
    git_folder_of,
    layers,
    overall,
)
from oceancode.workspace.local.undo.reversal import Reversal, tree_of

_LEFT_OUT = b"""diff --git a/%(name)b b/%(name)b
index 0000000..0000000
Binary files a/%(name)b and b/%(name)b differ
"""
"""At this `git apply` stops, whereas it would pass over a sentence, and apply only the rest."""


@record
class RunDiff:
    store: SnapshotStore
    changes: Changes
    bulky: list[str]
    trees: tuple[str, str]

    @classmethod
    async def of(cls, contents: ContentStore, *runs: UndoJournal) -> "RunDiff":
        """Build the diff of one run, or of several, oldest first.

        Ignored files that commands changed are left out, as they may hold secrets.
        """
        unseen = {path for run in runs for path in run.lost | run.ignored}
        for run in (run for run in runs if not run.ended):
            unseen |= await ignored(contents.store, run.changed_by_commands_alone())
        shown = [
            {p: each for p, each in layer.items() if p not in unseen and not git_folder_of(p)}
            for layer in layers(step for run in runs for step in run.steps)
        ]
        net = overall(shown)
        reversal = Reversal(contents, {path: change.new for path, change in net.items()})
        await reversal.take_back(shown)
        before = reversal.wanted | {path: net[path].old for path in reversal.conflicts}
        changes = {path: Change(before[path], change.new) for path, change in net.items()}
        bulky = {path for path, pair in changes.items() if any(v and v.is_bulky for v in pair)}
        old, new = (
            {path: pair[side] for path, pair in changes.items() if path not in bulky}
            for side in (0, 1)
        )
        trees = await tree_of(contents.store, old), await tree_of(contents.store, new)
        rewritten = sorted(path for path in bulky if not same_content(*changes[path]))
        return cls(contents.store, changes, rewritten, trees)

    async def patch(self) -> bytes:
        names = (os.fsencode(path.replace("\n", "\\n")) for path in self.bulky)
        bulky = b"".join(_LEFT_OUT % {b"name": name} for name in names)
        return bulky + await self.store.git("diff-tree", "-p", "-M", *self.trees)

    async def files(self) -> list[ChangedFile]:
        listed = await self.store.git("diff-tree", "-r", "-M", "--raw", "-z", "-p", *self.trees)
        found = await asyncio.to_thread(lambda: list(changed_files_in(listed)))
        for path in self.bulky:
            old, new = map(is_file, self.changes[path])
            fate: Fate = "changed" if old and new else "added" if new else "deleted"
            found.append(ChangedFile(path, fate, not_shown="a large file"))
        return sorted(found)

    async def lines(self) -> dict[str, tuple[int, int] | None]:
        """Return the lines added and removed in each file, or None for a file that is not text."""
        counts = await self.store.git("diff-tree", "-r", "-z", "--numstat", *self.trees)
        rows = (line.split("\t", 2) for line in split(counts))
        found = {p: None if added == "-" else (int(added), int(gone)) for added, gone, p in rows}
        return found | dict.fromkeys(self.bulky)
