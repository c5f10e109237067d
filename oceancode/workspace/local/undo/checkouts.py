"""Notices when a command moves a repository to another branch, and which files that changed."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from oceancode.workspace.local.git import GitFailed, Repository, split
from oceancode.workspace.local.snapshots.store import folders_above
from oceancode.workspace.local.undo.journal import Checkout, Heads, UndoJournal

_IN_A_REFTABLE = b"ref: refs/heads/.invalid\n"
"""The file `HEAD` always holds this in a repository that keeps its refs in a reftable."""


def read_heads(root: Path, folders: Iterable[str]) -> Heads:
    """Return the state of `HEAD` for each of `folders` that is a repository."""
    heads = {}
    for folder in folders:
        git = Path(root, folder, ".git")
        try:
            head = (git / "HEAD").read_bytes()
        except OSError:  # The folder is a submodule, a linked worktree, or no repository at all.
            if not (repository := Repository.at(root / folder)):
                continue
            git = repository.folder
            head = (git / "HEAD").read_bytes()
        if head == _IN_A_REFTABLE and (repository := Repository.at(root / folder)):
            heads[folder] = _ask_for_head(repository, (git / "reftable/tables.list").read_bytes())
            continue
        logged = 0
        with suppress(OSError):
            logged = (git / "logs/HEAD").stat().st_size
        heads[folder] = os.fsdecode(head).removeprefix("ref:").strip(), logged
    return heads


@lru_cache(maxsize=64)
def _ask_for_head(repository: Repository, _tables: bytes) -> tuple[str, int]:
    """Only git reads a reftable. It is asked again only once the list of tables has changed."""
    ask = repository.git_blocking
    head = ask("symbolic-ref", "-q", "HEAD") or ask("rev-parse", "-q", "--verify", "HEAD")
    logged = ask("rev-list", "--count", "--walk-reflogs", "HEAD", "--")
    return os.fsdecode(head).strip(), int(logged or 0)


async def record_moves(
    journal: UndoJournal, root: Path, now: Heads, changed: Collection[str]
) -> list[Checkout]:
    """Record what happened to each repository since the last step, and return the checkouts."""
    found = []
    for folder, (was, logged) in journal.heads.items():
        if now.get(folder) == (was, logged):
            continue
        if not (folder in now and (repository := Repository.at(root / folder))):
            # Only the top `.git` is lost: a nested one is stored like any other folder.
            journal.remark("lost", [] if folder else [".git"])
            continue
        prefix, files = f"{folder}/" if folder else "", {}
        with suppress(GitFailed):  # git fails if the repository has no commit yet.
            switched = await _switched(repository, was) if now[folder][0] != was else {}
            files = {prefix + path: blob for path, blob in switched.items()}
        files |= dict.fromkeys(folders_above(files), "")
        if files := {path: blob for path, blob in files.items() if path in changed}:
            found.append(Checkout(folder, was, now[folder][0], files))
        elif now[folder][0] == was:
            journal.remark("committed", [folder])
    return found


def short(head: str) -> str:
    return head.removeprefix("refs/heads/") if head.startswith("refs/") else head[:12]


async def _switched(repository: Repository, was: str) -> dict[str, str]:
    """Return the files that the checkout itself changed, leaving out later commits."""
    verify = ("rev-parse", "-q", "--verify", "--end-of-options", was)
    first = (await repository.git(*verify, ok=(0, 1))).decode().strip()
    log = await repository.git("reflog", "-n", "100", "--format=%H %gs")
    entries = [line.partition(" ")[::2] for line in log.decode(errors="replace").splitlines()]
    for (commit, action), (earlier, _) in pairwise(entries):
        if commit == first:
            break
        if action.startswith("checkout:"):
            fields = split(
                await repository.git(
                    "diff-tree", "-r", "-z", "--no-renames", first or earlier, commit
                )
            )
            pairs = zip(fields[1::2], fields[::2], strict=True)
            return {path: header.split()[2] for path, header in pairs}
    return {}
