"""The group `oceancode worktrees`. It works even if the settings are broken."""

from __future__ import annotations

from pathlib import Path
from typing import TypedDict

import click

from oceancode.cli import completers
from oceancode.cli.plugin_commands import ExtensibleGroup
from oceancode.cli.shared import json_flag, print_json, print_table, project_root, say
from oceancode.cli.worktrees import asking, settling
from oceancode.errors import CannotRun
from oceancode.host.worktrees import keeping
from oceancode.host.worktrees.sessions import conversations
from oceancode.paths import main_tree
from oceancode.text import headline
from oceancode.workspace.local.git import GitError
from oceancode.workspace.local.worktrees.work import Work
from oceancode.workspace.local.worktrees.worktree import Worktree

_name = click.argument("name", shell_complete=completers.worktree_names)


class Listed(TypedDict):
    name: str
    path: str
    state: str
    summary: str
    files: list[str]
    conflicts: list[str]
    commits: int
    sessions: list[str]


@click.group(cls=ExtensibleGroup)
def worktrees() -> None:
    """List, bring back and drop the worktrees that --worktree made for this project."""


@worktrees.command("list")
@json_flag
def list_worktrees(as_json: bool) -> None:
    """List the worktrees, with the work that each holds."""
    found = [asking.run(_listed(tree)) for tree in Worktree.all_of(_main())]
    if as_json:
        print_json(found)
    elif not found:
        say("This project has no worktrees. Start one with `oceancode --worktree NAME`.")
    else:
        rows = ((each["name"], each["state"], each["summary"], each["path"]) for each in found)
        print_table(rows, ("Worktree", "State", "Holds", "Folder"))


@worktrees.command()
@_name
def merge(name: str) -> None:
    """Bring a worktree's work into the project, unstaged, and remove the worktree.

    Your own edits are kept. On a conflict nothing changes, and the files are named.
    """

    async def bring_back() -> None:
        if not (tree := _named(name)).is_whole:
            raise CannotRun(f"worktree {name} is not whole; `oceancode worktrees drop` clears it")
        await settling.bring_back(await Work.of(tree), say)

    with keeping.as_refusals(), keeping.holding(_named(name).main, name):
        asking.run(bring_back())


@worktrees.command()
@_name
@click.option("--yes", is_flag=True, help="Drop unmerged work without asking.")
def drop(name: str, yes: bool) -> int:
    """Remove a worktree, and the branch if it was made for it. A patch of its work is kept."""

    async def remove() -> int:
        if not (tree := _named(name)).is_whole:
            await settling.remove(tree, say)
            return 0
        if (work := await Work.of(tree)).is_unmerged and not yes:
            if not asking.is_someone_there():
                holds = settling.in_brief(work)
                raise CannotRun(f"worktree {name} holds {holds}; to drop that, add --yes")
            say(settling.described(work))
            if not await settling.agrees_to_drop(work):
                say("Not dropped.")
                return 1
            keeping.require_unused(tree)
            work = await Work.of(tree)
        await settling.drop(work, say)
        return 0

    with keeping.as_refusals(), keeping.holding(_named(name).main, name):
        return asking.run(remove())


def _main() -> Path:
    return main_tree(root := project_root()) or root


def _named(name: str) -> Worktree:
    if tree := Worktree.named(_main(), name):
        return tree
    raise CannotRun(
        f'this project has no worktree "{headline(name)}"; see `oceancode worktrees list`'
    )


async def _listed(tree: Worktree) -> Listed:
    work, summary = None, "its files are gone, or it is not yet whole"
    try:
        work = await Work.of(tree) if tree.is_whole else None
    except (GitError, OSError) as error:  # One damaged worktree must not hide the others.
        summary = str(error)
    return {
        "name": tree.name,
        "path": str(tree.root),
        "state": "live" if keeping.live_in(tree) else "kept" if work else "broken",
        "summary": settling.in_brief(work) if work else summary,
        "files": work.files if work else [],
        "conflicts": work.conflicts if work else [],
        "commits": work.commits if work else 0,
        "sessions": conversations(tree.root),
    }
