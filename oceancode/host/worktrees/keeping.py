"""Enters and removes worktrees, so that none is made twice or taken from under a session."""

from __future__ import annotations

import asyncio
import fcntl
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from oceancode.errors import CannotRun
from oceancode.host.setup import load_setup
from oceancode.host.worktrees.sessions import conversations, move_sessions
from oceancode.paths import project_data_dir
from oceancode.records import record
from oceancode.session.holder import Holder, refusal
from oceancode.session.live import open_sessions
from oceancode.settings import trust
from oceancode.workspace.local.copies.copy import discard
from oceancode.workspace.local.git import GitError, disk_errors, is_git_project
from oceancode.workspace.local.locks import try_lock
from oceancode.workspace.local.worktrees import making
from oceancode.workspace.local.worktrees.branches import plan_start
from oceancode.workspace.local.worktrees.worktree import Worktree, facts_folder


@record
class Remains:
    """What outlasts a worktree."""

    branches: list[str]
    sessions: list[str]


def live_in(tree: Worktree) -> dict[Path, Holder]:
    data = project_data_dir(tree.root)
    return {folder: held for folder, held in open_sessions().items() if folder.is_relative_to(data)}


def require_unused(tree: Worktree) -> None:
    for folder, held in live_in(tree).items():
        raise CannotRun(f"worktree {tree.name} is in use: {refusal(folder.name, held).detail}")


@contextmanager
def holding(main: Path, branch: str, *, shared: bool = False) -> Iterator[BinaryIO]:
    """Hold a worktree, be it made or not. Only a shared hold allows a live session in it."""
    if not shared and (tree := Worktree.named(main, branch)):
        require_unused(tree)
    if not (lock := try_lock(facts_folder(main, branch).with_suffix(".lock"), shared=shared)):
        raise CannotRun(f"worktree {branch} is in use in another terminal; finish there first")
    with lock:
        yield lock


def share(lock: BinaryIO) -> None:
    """Let others attach to the worktree's session. They still cannot remove the worktree."""
    fcntl.flock(lock, fcntl.LOCK_SH)


@contextmanager
def as_refusals() -> Iterator[None]:
    try:
        with disk_errors():
            yield
    except GitError as error:
        raise CannotRun(str(error)) from None


async def make_or_reopen(
    main: Path, branch: str, say: Callable[[str], None], set_up: Callable[[Path], Awaitable[None]]
) -> Worktree:
    """Return the whole worktree on `branch`. The caller holds it."""
    if tree := Worktree.named(main, branch):
        if tree.is_whole and is_git_project(tree.root):
            return tree
        if tree.is_whole or (tree.root.is_dir() and conversations(tree.root)):
            raise CannotRun(
                f"worktree {branch} in {tree.root} is damaged; "
                f"use `oceancode worktrees merge` or `drop` on it, or give another name"
            )
        await remove(tree)  # A kill cut its making short, or the user has deleted its files.
    include = load_setup(main).project.settings.copies.include
    made = Worktree(main, await plan_start(main, branch))
    say(f"Making worktree {branch} in {made.root}")
    try:
        await making.make(made, include, lambda: set_up(made.root))
    except BaseException:
        with suppress(GitError, OSError):  # The first fault is the one to report.
            await remove(made)
        raise
    return made


def pass_on_trust(tree: Worktree) -> None:
    """Settings that were trusted in the worktree stay trusted once they are the project's."""
    with suppress(CannotRun):
        if (setup := load_setup(tree.main)).project.trusted:
            trust.trust(tree.main, setup.withheld)


async def remove(tree: Worktree, *, with_commits: bool = False) -> Remains:
    """Remove a worktree that the caller holds. After a kill, this can be done again."""
    branches = await making.remove(tree, with_commits=with_commits)
    sessions = move_sessions(tree.root, tree.main)
    trust.record_file(tree.root).unlink(missing_ok=True)
    for folder in (project_data_dir(tree.root), tree.facts):
        await asyncio.to_thread(discard, folder)
    return Remains(branches, sessions)
