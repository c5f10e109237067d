"""Moves the command into a worktree before its session opens."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from oceancode.cli.worktrees import asking
from oceancode.cli.worktrees.ending import end
from oceancode.errors import CannotRun
from oceancode.host.launch import Launch
from oceancode.host.worktrees import keeping
from oceancode.host.worktrees.sessions import conversations
from oceancode.paths import find_root, main_tree, working_folder
from oceancode.workspace.local.worktrees.worktree import Worktree

Start = Callable[[Launch], int]
_KILLED = 128


def run_in_worktree(branch: str, launch: Launch, start: Start, *, asks: bool) -> int:
    """Call `start` in the worktree on `branch`, which is made if need be."""
    cwd = working_folder()
    root = find_root(cwd)
    main = main_tree(root) or root
    launch = replace(launch, images=[os.path.join(cwd, each) for each in launch.images])  # noqa: PTH118

    async def set_up(made: Path) -> None:
        from oceancode.host.worktrees.setting_up import run_setup

        await run_setup(made, launch, asking.tell, asking.confirm if asks else _nobody)

    with ExitStack() as held, keeping.as_refusals():
        lock = held.enter_context(keeping.holding(main, branch, shared=bool(launch.resume)))
        if launch.resume:
            tree = _with_sessions(main, branch)
        else:
            tree = asking.run(keeping.make_or_reopen(main, branch, asking.tell, set_up))
            keeping.share(lock)
        kept = held.pop_all()
    code = 0
    try:
        with kept:
            os.chdir(_same_folder(tree, cwd.relative_to(root)))
            code = start(launch)
    except BaseException:
        asks = False
        raise
    finally:
        os.chdir(cwd if cwd.is_dir() else main)
        end(tree, asks=asks and code <= _KILLED)
    return code


def resume_in_worktree(root: Path, launch: Launch, start: Start, *, asks: bool) -> int:
    """Call `start` in the worktree at `root`. If its files are gone, the project takes over."""
    main = main_tree(root)
    if not (main and (tree := Worktree.at(main, root))):
        raise CannotRun(f"the worktree in {root} has just been removed; try again")
    if root.is_dir():
        return run_in_worktree(tree.name, launch, start, asks=asks)
    with keeping.as_refusals(), keeping.holding(main, tree.name):
        asking.run(keeping.remove(tree))
    asking.tell(f"Worktree {tree.name} is gone, so the session goes on in {main}")
    if find_root(working_folder()) != main:
        os.chdir(main)
    return start(launch)


def _with_sessions(main: Path, branch: str) -> Worktree:
    tree = Worktree.named(main, branch)
    if not (tree and tree.is_whole and (conversations(tree.root) or keeping.live_in(tree))):
        raise CannotRun(
            f"no worktree {branch} has a session to go on with; leave out --continue and "
            "--resume, or take a conversation there with --fork"
        )
    return tree


def _same_folder(tree: Worktree, below: Path) -> Path:
    """The user's folder may be ignored, or missing on that branch. Then the nearest one serves."""
    folders = (tree.root / each for each in (below, *below.parents))
    return next(each for each in folders if each.is_dir() and each.resolve() == each)


async def _nobody(_: str) -> bool:
    return False
