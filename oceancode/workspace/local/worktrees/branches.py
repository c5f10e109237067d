"""Asks the user's repository about its branches, and settles on which commit a worktree begins."""

import os
from collections.abc import Container
from pathlib import Path

from oceancode.errors import CannotRun
from oceancode.paths import data_dir, resolved
from oceancode.text import headline
from oceancode.workspace.local.git import git, is_git_project
from oceancode.workspace.local.worktrees.worktree import Start, label

_MAY_FETCH = {"GIT_NO_LAZY_FETCH": "0", "GIT_TERMINAL_PROMPT": "0"}


async def users_git(root: Path, *args: str | Path, ok: Container[int] = (0,)) -> str:
    """Run git with the user's settings and filters, as they would, but with none of their hooks."""
    env = _MAY_FETCH | {"GIT_CEILING_DIRECTORIES": str(root.parent)}
    return os.fsdecode(await git(*args, cwd=root, env=env, ok=ok, user_settings=True)).rstrip("\n")


async def commit_of(root: Path, ref: str) -> str:
    """Return the commit that `ref` names, or "" if there is none."""
    return await users_git(root, "rev-parse", "-q", "--verify", f"{ref}^{{commit}}", ok=(0, 1, 128))


async def shared_commit(root: Path, one: str, other: str) -> str:
    return await users_git(root, "merge-base", one, other, ok=(0, 1, 128))


async def plan_start(main: Path, branch: str) -> Start:
    """Return how a worktree on `branch` begins. As in git, a remote's branch counts as existing."""
    await _require_possible(main, branch)
    if not (head := await commit_of(main, "HEAD")):
        raise CannotRun("a worktree begins from a commit, and there is none yet; commit first")
    refs = (await users_git(main, "for-each-ref", "--format=%(refname)")).split("\n")
    folder, own = f"{label(branch)}-{os.urandom(3).hex()}", f"refs/heads/{branch}"
    if own in refs:
        await _require_not_checked_out(main, branch)
        commit = await commit_of(main, own)
        return Start(branch, folder, commit, await shared_commit(main, head, commit), False)
    for ref in refs:
        if ref.startswith(f"{own}/") or own.startswith(f"{ref}/"):
            other = ref.removeprefix("refs/heads/")
            raise CannotRun(f'git cannot have "{branch}" beside the branch "{other}"; rename one')
    remote = [r for r in refs if r.startswith("refs/remotes/") and r.split("/", 3)[3:] == [branch]]
    if len(remote) != 1:
        return Start(branch, folder, head, head, True)
    commit = await commit_of(main, remote[0])
    return Start(branch, folder, commit, await shared_commit(main, head, commit), True, remote[0])


async def _require_possible(main: Path, branch: str) -> None:
    if not is_git_project(main):
        raise CannotRun(f"--worktree needs a git repository, and {main} is none; use `git init`")
    if resolved(data_dir()).is_relative_to(main):
        raise CannotRun(
            f"a worktree would lie inside the project, in {data_dir()}; set XDG_DATA_HOME elsewhere"
        )
    ref = f"refs/heads/{branch}"
    is_valid = await users_git(main, "check-ref-format", "--normalize", ref, ok=(0, 1)) == ref
    if not is_valid or branch.startswith("-") or branch in ("HEAD", "@"):
        raise CannotRun(
            f'"{headline(branch)}" cannot name a branch; write it like --worktree fix-parser'
        )


async def _require_not_checked_out(main: Path, branch: str) -> None:
    for entry in (await users_git(main, "worktree", "list", "--porcelain")).split("\n\n"):
        first, *lines = entry.split("\n")
        if f"branch refs/heads/{branch}" in lines:
            folder = first.removeprefix("worktree ")
            remedy = "work there" if Path(folder).is_dir() else "run `git worktree prune`"
            raise CannotRun(
                f"branch {branch} is already checked out in {folder}; "
                f"{remedy}, or give --worktree another name"
            )
