"""Settles in which tree a command starts. One that stays in the project imports no more of this."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from oceancode.cli.shared import project_root
from oceancode.host.launch import Launch
from oceancode.host.worktrees.sessions import find_in_worktrees
from oceancode.session.store import find_anywhere


def start_in_its_tree(
    launch: Launch, branch: str | None, start: Callable[[Launch], int], *, asks: bool
) -> int:
    """Call `start` in the worktree on `branch`, or in the one whose session is resumed, or here."""
    root = project_root()
    if parent := launch.fork:  # An id means what it does where the user stands.
        if found := find_in_worktrees(parent, root):
            launch = replace(launch, fork=found[0].name)
        elif branch is not None:
            launch = replace(launch, fork=find_anywhere(parent, root).name)
    if branch is not None:
        from oceancode.cli.worktrees.entering import run_in_worktree

        return run_in_worktree(branch, launch, start, asks=asks)
    if launch.resume and (found := find_in_worktrees(launch.resume, root)):
        from oceancode.cli.worktrees.entering import resume_in_worktree

        return resume_in_worktree(found[1], launch, start, asks=asks)
    return start(launch)
