"""Finds the sessions of a project's worktrees, and moves them to the project when theirs goes."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from oceancode.errors import CannotRun
from oceancode.paths import main_tree, private_dir, project_data_dir
from oceancode.session import checkpoint
from oceancode.session.forking import Fork
from oceancode.session.log import Log
from oceancode.session.store import SessionStore


def worktree_roots(root: Path) -> list[Path]:
    """Return the root of each worktree of the project to which `root` belongs."""
    main = main_tree(root) or root
    if not (project_data_dir(main) / "worktrees").exists():  # This spares most starts an import.
        return []
    from oceancode.workspace.local.worktrees.worktree import Worktree

    return [each.root for each in Worktree.all_of(main)]


def find_in_worktrees(name: str, root: Path) -> tuple[Path, Path] | None:
    """Return a session's folder and its worktree's root, unless the tree at `root` has that id."""
    if name == "last" or not (roots := worktree_roots(root)) or SessionStore(root).matching(name):
        return None
    found = [(folder, each) for each in roots for folder in SessionStore(each).matching(name)]
    if len(found) > 1:
        raise CannotRun(f'{len(found)} sessions of worktrees match "{name}"; give more of the id')
    return found[0] if found else None


def conversations(root: Path) -> list[str]:
    """Return the ids of a tree's sessions in which anything was said, newest first."""
    return [each["id"] for each in SessionStore(root).summaries()]


def move_sessions(root: Path, main: Path) -> list[str]:
    """Make a worktree's sessions the project's, under the same ids. Return those, newest first."""
    moved, home = conversations(root), project_data_dir(main) / "sessions"
    for log in project_data_dir(root).glob("sessions/*/log.jsonl"):
        folder, target, used = log.parent, home / log.parent.name, log.stat()
        if target.exists():  # A kill cut an earlier removal short.
            continue
        if folder.name in moved:
            # As a fork, it knows that the runs which it could undo changed another tree.
            created, has_output = checkpoint.load(Log(folder)).created, any(folder.glob("output/*"))
            news = [f"The saved output in {folder} has moved to {target}."] if has_output else []
            Fork(folder, main, created, news=news).store(target)
            os.utime(target / log.name, ns=(used.st_atime_ns, used.st_mtime_ns))
            with suppress(FileNotFoundError):
                (folder / "output").rename(target / "output")
        else:  # A newer version may have written it.
            folder.rename(private_dir(home) / folder.name)
    return moved
