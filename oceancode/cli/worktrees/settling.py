"""Shows what a worktree holds, brings that back or drops it, and says what became of it."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable

from oceancode.cli.worktrees.asking import confirm
from oceancode.errors import Stop
from oceancode.host.worktrees import keeping
from oceancode.text import count, name_files
from oceancode.workspace.generated import is_generated, is_test_output
from oceancode.workspace.local.copies.ignored_work import NESTED_HISTORY
from oceancode.workspace.local.snapshots.write_back import Conflict
from oceancode.workspace.local.worktrees.making import has_all_of_its_branch
from oceancode.workspace.local.worktrees.work import Work
from oceancode.workspace.local.worktrees.worktree import Worktree

Say = Callable[[str], None]
_MOST_NAMED = 8


def in_brief(work: Work) -> str:
    parts = [
        work.files and count(len(work.files), "changed file"),
        work.commits and count(work.commits, "commit"),
        (others := len(work.left + work.unsaved + work.orphaned)) and count(others, "other change"),
    ]
    return ", ".join(str(part) for part in parts if part) or "no unmerged work"


def described(work: Work) -> str:
    lists = {
        "Changed": work.files,
        "In conflict with the project": work.conflicts,
        "Ignored, and cannot come back": work.left,
        "Cannot come back": work.unsaved,
        "Uncommitted changes that the project has since discarded": work.orphaned,
    }
    lines = [f"  {title}: {_named(names)}" for title, names in lists.items() if names]
    return "\n".join([f"Worktree {work.tree.name} holds {in_brief(work)}.", *lines])


def where_it_is(tree: Worktree) -> str:
    name = shlex.quote(tree.name)
    return (
        f"Worktree {tree.name} is kept in {tree.root}\n"
        f"  To go on:          oceancode --worktree {name} --continue\n"
        f"  To bring it back:  oceancode worktrees merge {name}\n"
        f"  To drop it:        oceancode worktrees drop {name}"
    )


async def bring_back(work: Work, say: Say) -> None:
    """Apply the work to the project, and remove the worktree. A conflict changes nothing."""
    tree = work.tree
    try:
        files = await work.bring_back()
    except Conflict as conflict:
        words = f"changes conflict in {_named(conflict.files)}, so nothing was changed"
        remedy = f"make them agree in the project or in {tree.root}, and merge again"
        raise Stop("failed", f"{words}; {remedy}") from None
    if files:
        say(f"Brought back {count(len(files), 'file')}, unstaged: {_named(files)}")
    else:
        say("No file of the project had to change.")
    if work.reverted:
        kept = _named(work.reverted)
        say(f"Your uncommitted changes stay, though the worktree had discarded them: {kept}")
    if work.overwritten:
        say(f"It also changed your uncommitted work in {_named(work.overwritten)}")
        say(f"  To take all of it back: git apply -R {shlex.quote(str(work.patch.path))}")
    await _keep_left(work, say)
    if work.unsaved:
        say(f"This did not come back: {_named(work.unsaved)}")
    keeping.pass_on_trust(tree)
    if any(each.startswith(NESTED_HISTORY) for each in work.unsaved):
        say(f"So the worktree is kept in {tree.root}")
    else:
        await remove(tree, say)


async def agrees_to_drop(work: Work) -> bool:
    return await confirm(f"Drop {in_brief(work)}, which the project does not have?")


async def drop(work: Work, say: Say) -> None:
    if work.files and work.is_unmerged:
        say(f"A patch of the work is kept for 30 days: {work.patch.path}")
    await _keep_left(work, say)
    # Commits that the worktree has left behind on its branch are not in the patch, so they stay.
    is_whole = await has_all_of_its_branch(work.tree)
    if is_whole and work.commits and work.head:
        say(f"Its last commit was {work.head[:12]}, which git keeps for a while.")
    await remove(work.tree, say, with_commits=is_whole)


async def remove(tree: Worktree, say: Say, *, with_commits: bool = False) -> None:
    os.chdir(tree.main)  # Our working folder may be about to go.
    remains = await keeping.remove(tree, with_commits=with_commits)
    say(f"Removed worktree {tree.name}.")
    for branch in remains.branches:
        say(f"Branch {branch} stays, with its commits.")
    if remains.sessions:
        say(f"Its conversation is now the project's: oceancode --resume {remains.sessions[0]}")


async def _keep_left(work: Work, say: Say) -> None:
    if work.left:
        say(f"Its ignored files ({_named(work.left)}) are kept in {await work.keep(work.left)}")
    if built := [p for p in work.patch.ignored.left if is_generated(p) and not is_test_output(p)]:
        say(f"What it made in build folders ({_named(built)}) is kept in {await work.keep(built)}")
    if work.orphaned:
        kept, names = await work.keep(work.orphaned), _named(work.orphaned)
        say(f"The uncommitted changes that the project had discarded ({names}) are kept in {kept}")


def _named(names: list[str]) -> str:
    return name_files(names, _MOST_NAMED).replace("\n", "\\n")
