"""Makes a worktree and fills it as a copy is filled, and takes one away again."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence

from oceancode.paths import PROJECT_FOLDER, SETTINGS_FILE, private_dir
from oceancode.workspace.local.copies import filling
from oceancode.workspace.local.copies.copy import discard
from oceancode.workspace.local.git import is_git_project
from oceancode.workspace.local.snapshots import Baseline
from oceancode.workspace.local.worktrees.branches import commit_of, shared_commit, users_git
from oceancode.workspace.local.worktrees.carried import note_carried
from oceancode.workspace.local.worktrees.worktree import Worktree


async def make(
    tree: Worktree, include: Sequence[str], set_up: Callable[[], Awaitable[None]]
) -> None:
    """The worktree is whole only once this has returned. Otherwise `remove` it."""
    main, root, start = tree.main, tree.root, tree.start
    theirs, ours = tree.snapshots(main), tree.snapshots(root)
    tree.store()
    ours.store.create()
    project = await theirs.baseline()
    private_dir(root.parent)
    if start.owns_branch:
        track = "--track" if start.follows else "--no-track"
        await users_git(main, "branch", track, tree.name, start.follows or start.commit)
    await users_git(main, "worktree", "add", "--no-checkout", root, tree.name)
    include = [*include, *await _own_settings(tree)]
    if start.carries:
        await users_git(root, "reset", "-q")
        base = await filling.fill(main, ours, project, tree.facts, include)
        await users_git(root, "update-index", "-q", "--refresh", ok=(0, 1))
        await note_carried(tree)
    else:
        base = await _check_out(tree, project, include)
    await set_up()

    # Whatever is ignored by now came with the worktree, and is not work.
    now, made = await ours.baseline(), tree.facts / "made.json"
    relinked = json.loads(made.read_bytes())["relinked"] if made.exists() else {}
    await filling.note_made(tree.facts, root, relinked, sorted(now.unseen))
    filling.save_baseline(tree.facts / "first.json", now)
    filling.save_baseline(tree.facts / "whole.json", base)


async def _own_settings(tree: Worktree) -> list[str]:
    """The project's rules must hold in the worktree too, even if git does not track them."""
    names = (SETTINGS_FILE, f"{PROJECT_FOLDER}/modes")
    listed = await users_git(tree.main, "ls-files", "-z", "--others", "--", *names)
    return [name for name in listed.split("\0") if name]


async def _check_out(tree: Worktree, project: Baseline, include: Sequence[str]) -> Baseline:
    """Check out an existing branch, and return the files from which it and the project parted.

    Those are checked out first, since only a checkout gives them as git's filters write them.
    """
    read = ("read-tree", "-u", "--reset", "--no-recurse-submodules")
    if shared := tree.start.shared_commit:
        await users_git(tree.root, *read, shared)
    await filling.carry_ignored(tree.main, tree.root, project, include)
    base = await tree.snapshots(tree.root).baseline()
    await users_git(tree.root, *read, "HEAD")
    return base


async def remove(tree: Worktree, *, with_commits: bool = False) -> list[str]:
    """Delete the files and the branch. Return the branches that stay.

    A branch stays if it was there before, or has commits that the project lacks.
    """
    main, ref = tree.main, f"refs/heads/{tree.name}"
    staying = [] if with_commits else await _rescue_detached(tree)
    await asyncio.to_thread(discard, tree.root.parent)
    await users_git(main, "worktree", "remove", "--force", "--force", tree.root, ok=(0, 128))
    if tree.start.owns_branch and (with_commits or not await new_commits(tree, [ref])):
        # git refuses if the user has since checked it out elsewhere.
        await users_git(main, "branch", "-D", tree.name, ok=(0, 1))
    return [tree.name] * bool(await commit_of(main, ref)) + staying


async def head_of(tree: Worktree) -> str:
    return await commit_of(tree.root, "HEAD") if is_git_project(tree.root) else ""


async def has_all_of_its_branch(tree: Worktree) -> bool:
    """Whether each commit of the branch is behind what the worktree has checked out."""
    tip, head = await commit_of(tree.main, f"refs/heads/{tree.name}"), await head_of(tree)
    return not tip or (bool(head) and await shared_commit(tree.main, tip, head) == tip)


async def new_commits(tree: Worktree, tips: Sequence[str]) -> int:
    """Count the commits behind `tips` that were made since the start, and are not the project's."""
    known = ("--not", tree.start.commit, "HEAD", "--")
    return int(await users_git(tree.main, "rev-list", "--count", "--ignore-missing", *tips, *known))


async def _rescue_detached(tree: Worktree) -> list[str]:
    """Put the commits of a detached HEAD on a branch, or they would go with the worktree."""
    head, refs = await head_of(tree), ("--not", "--branches", "--tags", "--remotes")
    if not (head and await users_git(tree.main, "rev-list", "-1", head, *refs)):
        return []
    await users_git(tree.main, "branch", branch := f"{tree.name}-{head[:7]}", head)
    return [branch]
