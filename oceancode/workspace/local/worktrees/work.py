"""Finds what a worktree holds that the project does not, and brings that back."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from pathlib import Path

from oceancode.paths import project_data_dir
from oceancode.records import record
from oceancode.workspace.generated import is_generated
from oceancode.workspace.local.copies import landing
from oceancode.workspace.local.copies.copy import LocalCopy, Patch, discard
from oceancode.workspace.local.copies.furnishing import load_baseline
from oceancode.workspace.local.git import GitError
from oceancode.workspace.local.locks import locked
from oceancode.workspace.local.snapshots.merging import Merge
from oceancode.workspace.local.snapshots.store import SnapshotStore
from oceancode.workspace.local.snapshots.write_back import merge_and_write
from oceancode.workspace.local.worktrees.branches import shared_commit
from oceancode.workspace.local.worktrees.making import head_of, new_commits
from oceancode.workspace.local.worktrees.worktree import Worktree
from oceancode.workspace.place import Place

_SUBMODULE = "160000"
_SHA1_LENGTH = 40


@record
class Work:
    tree: Worktree
    copy: LocalCopy
    patch: Patch
    head: str
    commits: int
    """The number of new commits that the project's own branch lacks."""
    files: list[str]
    """The files that bringing it back would change, with those that conflict."""
    conflicts: list[str]
    left: list[str]
    """The ignored files that were changed and cannot come back, apart from a build's output."""
    unsaved: list[str]
    """Words for each other change that cannot come back."""
    reverted: list[str]
    """The files whose uncommitted changes came from the project, and were then discarded here."""
    overwritten: list[str]
    """The files in which the work changes or removes such uncommitted changes."""
    is_touched: bool

    @property
    def is_unmerged(self) -> bool:
        """Whether something that was done here exists nowhere else."""
        return bool(self.commits or self.left or self.unsaved or (self.files and self.is_touched))

    @classmethod
    async def of(cls, tree: Worktree) -> Work:
        first, base = (load_baseline(tree.facts / f"{name}.json") for name in ("first", "whole"))
        if not (first and base):
            raise GitError(f"the notes in {tree.facts} are damaged; your files are in {tree.root}")
        ours, theirs = tree.snapshots(tree.root), tree.snapshots(tree.main)
        head, now = await head_of(tree), await ours.since(first)
        common, reverted = await _in_common(tree, theirs.store, base.tree, now, head)
        place, patches = Place(tree.root, tree.root), project_data_dir(tree.main) / "patches"
        baseline = replace(base, tree=common)
        copy = LocalCopy(place, ours, False, tree.facts, tree.main, baseline, patches, None)
        patch, files, conflicts = await copy.patch(), [], []
        if patch.files:
            work = await landing.patched(theirs.store, common, patch.path)
            project = await theirs.store.overlay(
                await theirs.take(), await theirs.capture(patch.files)
            )
            merge = Merge(theirs.store, common, project, work)
            changed = await theirs.store.edits(project, await merge.run())
            files, conflicts = sorted({*changed, *merge.conflicts}), sorted(merge.conflicts)
        return cls(
            tree,
            copy,
            patch,
            head,
            await new_commits(tree, [*filter(None, [head]), f"refs/heads/{tree.name}"]),
            files,
            conflicts,
            [path for path in patch.ignored.left if not is_generated(path)],
            await copy.unsaved(),
            reverted,
            await _overwritten(tree, theirs.store, common, now, files),
            is_touched=now != first.tree or bool(patch.ignored.new),
        )

    async def bring_back(self) -> list[str]:
        """Apply all of the work to the project, or none of it. Return the changed files."""
        if not self.patch.files:
            return []
        main, base = self.tree.main, self.copy.baseline.tree
        snapshots, receipt = self.tree.snapshots(main), self.tree.facts / "applied"
        work = await landing.patched(snapshots.store, base, self.patch.path)
        modes = landing.modes_of(self.copy, self.patch)
        async with locked(project_data_dir(main) / "copies" / "landing.lock") as held:
            return await merge_and_write(snapshots, base, [work], modes, receipt, held)

    async def keep_left(self) -> Path:
        """Copy the files of `left` to a folder that outlasts the worktree, and return it."""
        # The patch names the folder, and an earlier worktree may have had the same patch.
        name = f"{self.tree.start.folder}.patch"
        patch = replace(self.patch, path=self.patch.path.with_name(name))
        await asyncio.to_thread(discard, patch.path.with_suffix(".ignored"))
        return await landing.keep_ignored(self.copy, patch, self.left)


async def _overwritten(
    tree: Worktree, store: SnapshotStore, base: str, now: str, files: list[str]
) -> list[str]:
    """Return those of `files` in which the changes that were carried over are no longer whole."""
    if not files or len(commit := tree.start.shared_commit) != _SHA1_LENGTH:
        return []
    merge = Merge(store, commit, now, base)
    lacking = await store.edits(now, await merge.run())
    return sorted({*lacking, *merge.conflicts}.intersection(files))


async def _in_common(
    tree: Worktree, store: SnapshotStore, base: str, now: str, head: str
) -> tuple[str, list[str]]:
    """Return the files against which the work is measured, and those that were reverted.

    They begin as `base`, and move on with the commits that both sides have gained since.
    """
    commit = tree.start.shared_commit
    if len(commit) != _SHA1_LENGTH:  # The store cannot read the commits of another format.
        return base, []
    # `git stash` or `git clean` in the worktree must not take the user's changes from the project.
    carried, differing = await store.edits(commit, base), await store.edits(commit, now)
    inner = tuple(
        f"{path}/" for path, (old, _) in carried.items() if old and old.mode == _SUBMODULE
    )
    reverted = {
        path: old
        for path, (old, _) in carried.items()
        if path not in differing and not path.startswith(inner)
    }
    base = await store.overlay(base, reverted)

    shared = head and await shared_commit(tree.main, "HEAD", head)
    if shared and shared != commit and await shared_commit(tree.main, commit, shared) == commit:
        gained, merge = await store.edits(commit, shared), Merge(store, commit, base, shared)
        base = await merge.run()
        theirs = {path: gained[path].new for path in merge.conflicts & gained.keys()}
        base = await store.overlay(
            base, {path: new for path, new in theirs.items() if not new or new.mode != _SUBMODULE}
        )
        return base, sorted(reverted.keys() - gained.keys())
    return base, sorted(reverted)
