"""Finds what a worktree holds that the project does not, and brings that back."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from oceancode.paths import private_dir, project_data_dir
from oceancode.records import record
from oceancode.workspace.generated import is_generated
from oceancode.workspace.local.copies import landing
from oceancode.workspace.local.copies.copy import LocalCopy, Patch
from oceancode.workspace.local.copies.filling import load_baseline
from oceancode.workspace.local.copies.preparing import FileCopier
from oceancode.workspace.local.git import GitError
from oceancode.workspace.local.locks import landing_lock, locked
from oceancode.workspace.local.snapshots.merging import Merge
from oceancode.workspace.local.snapshots.store import SnapshotStore
from oceancode.workspace.local.snapshots.write_back import merge_and_write
from oceancode.workspace.local.worktrees.branches import shared_commit, users_git
from oceancode.workspace.local.worktrees.carried import Carried
from oceancode.workspace.local.worktrees.commits import as_committed
from oceancode.workspace.local.worktrees.making import head_of, new_commits
from oceancode.workspace.local.worktrees.worktree import Worktree
from oceancode.workspace.place import Place

_SUBMODULE = "160000"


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
    orphaned: list[str]
    """The files whose uncommitted changes the project has discarded since, and this has not."""
    overwritten: list[str]
    """The files in which the work changes or removes such uncommitted changes."""
    is_touched: bool

    @property
    def is_unmerged(self) -> bool:
        """Whether something that was done here exists nowhere else."""
        others = self.left or self.unsaved or self.orphaned
        return bool(self.commits or others or (self.files and self.is_touched))

    @classmethod
    async def of(cls, tree: Worktree) -> Work:
        first, base = (load_baseline(tree.facts / f"{name}.json") for name in ("first", "whole"))
        if not (first and base):
            raise GitError(f"the notes in {tree.facts} are damaged; your files are in {tree.root}")
        ours, theirs = tree.snapshots(tree.root), tree.snapshots(tree.main)
        head, now = await head_of(tree), await ours.since(first)
        # `git stash` or `git clean` in the worktree must not take changes from the project.
        reverted = await (carried := Carried(tree, theirs, base.tree)).reverted(now)
        common = await theirs.store.overlay(base.tree, reverted)
        common = await _in_common(tree, theirs.store, common, head)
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
            sorted(reverted),
            await carried.orphaned(now),
            sorted((await carried.overwritten(now)).intersection(files)),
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
        async with locked(landing_lock(project_data_dir(main))) as held:
            return await merge_and_write(snapshots, base, [work], modes, receipt, held)

    async def keep(self, paths: list[str]) -> Path:
        """Copy these files to a folder that outlasts the worktree, and return that folder."""
        kept = private_dir(self.patch.path.with_name(self.tree.start.folder)).resolve()
        await FileCopier(self.tree.root, kept).copy_all([self.tree.root / each for each in paths])
        return kept


async def _in_common(tree: Worktree, store: SnapshotStore, base: str, head: str) -> str:
    """Add to `base` the commits that both sides have gained, as by a merge or a rebase."""
    before = tree.start.shared_commit
    shared = head and await shared_commit(tree.main, "HEAD", head)
    if not before or shared in ("", before):
        return base
    if await shared_commit(tree.main, before, shared) != before:  # One side has gone back.
        return base
    diff = (
        "diff-tree",
        "-r",
        "-z",
        "--name-only",
        "--no-renames",
        "--ignore-submodules",
        before,
        shared,
    )
    paths = set(filter(None, (await users_git(tree.main, *diff)).split("\0")))
    before, shared = [
        await as_committed(store, tree.main, c, paths, base) for c in (before, shared)
    ]
    gained, merge = await store.edits(before, shared), Merge(store, before, base, shared)
    merged = await merge.run()
    theirs = {path: gained[path].new for path in merge.conflicts & gained.keys()}
    return await store.overlay(
        merged, {path: new for path, new in theirs.items() if not new or new.mode != _SUBMODULE}
    )
