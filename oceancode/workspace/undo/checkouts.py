"""Notices when a command moves a repository to another branch, and which files that changed."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from oceancode.workspace.git import GitFailed, Repository, split
from oceancode.workspace.snapshots.store import folders_above
from oceancode.workspace.undo.journal import Checkout


def read_heads(root: Path, folders: Iterable[str]) -> dict[str, str]:
    """What is checked out in each of `folders` that is a repository."""
    heads = {}
    for folder in folders:
        try:
            head = Path(root, folder, ".git/HEAD").read_bytes()
        except OSError:  # A submodule or a linked worktree, or no repository at all.
            if not (repository := Repository.at(root / folder)):
                continue
            head = (repository.folder / "HEAD").read_bytes()
        heads[folder] = os.fsdecode(head).removeprefix("ref:").strip()
    return heads


async def checkouts(
    root: Path, before: Mapping[str, str], after: Mapping[str, str], changed: Collection[str]
) -> list[Checkout]:
    found = []
    for folder, was in before.items():
        if after.get(folder, was) != was and (repository := Repository.at(root / folder)):
            with suppress(GitFailed):  # The first branch had no commit, or is gone.
                prefix = f"{folder}/" if folder else ""
                files = {prefix + p: blob for p, blob in (await _switched(repository, was)).items()}
                files |= dict.fromkeys(folders_above(files), "")
                if files := {path: blob for path, blob in files.items() if path in changed}:
                    found.append(Checkout(folder, was, after[folder], files))
    return found


def short(head: str) -> str:
    return head.removeprefix("refs/heads/") if head.startswith("refs/") else head[:12]


async def _switched(repository: Repository, was: str) -> dict[str, str]:
    """The files that the checkout itself changed, as opposed to a commit that followed it."""
    first = (
        (await repository.git("rev-parse", "--verify", "--end-of-options", was)).decode().strip()
    )
    log = await repository.git("reflog", "-n", "100", "--format=%H %gs")
    for line in log.decode(errors="replace").splitlines():
        commit, _, action = line.partition(" ")
        if commit == first:
            break
        if action.startswith("checkout:"):
            fields = split(
                await repository.git("diff-tree", "-r", "-z", "--no-renames", first, commit)
            )
            pairs = zip(fields[1::2], fields[::2], strict=True)
            return {path: header.split()[2] for path, header in pairs}
    return {}
