"""Shows a run's own changes as a patch, without those the user made between its steps."""

import os

from oceancode.records import record
from oceancode.workspace.local.git import split
from oceancode.workspace.local.snapshots.applying import Change, same_content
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


@record
class RunDiff:
    store: SnapshotStore
    changes: Changes
    bulky: list[str]
    trees: tuple[str, str]

    @classmethod
    async def of(cls, contents: ContentStore, run: UndoJournal) -> "RunDiff":
        """Build the diff of `run`.

        Ignored files that commands changed are left out, as they may hold secrets.
        """
        unseen = run.lost | run.ignored
        if not run.ended:
            unseen |= await ignored(contents.store, run.changed_by_commands_alone())
        shown = [
            {p: each for p, each in layer.items() if p not in unseen and not git_folder_of(p)}
            for layer in layers(run.steps)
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
        bulky = b"".join(b"The large file %b differs\n" % name for name in names)
        return bulky + await self.store.git("diff-tree", "-p", "-M", *self.trees)

    async def lines(self) -> dict[str, tuple[int, int] | None]:
        """Return the lines added and removed in each file, or None for a file that is not text."""
        counts = await self.store.git("diff-tree", "-r", "-z", "--numstat", *self.trees)
        rows = (line.split("\t", 2) for line in split(counts))
        found = {p: None if added == "-" else (int(added), int(gone)) for added, gone, p in rows}
        return found | dict.fromkeys(self.bulky)
