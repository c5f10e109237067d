"""Reads the old versions of secret files from git, since `git log -p` would print them."""

import asyncio
import os
import re
from contextlib import suppress
from pathlib import Path

from oceancode.redaction.formats import decoded
from oceancode.workspace.local.git import GitError, Repository, small_blobs
from oceancode.workspace.local.secret_files.files import Files
from oceancode.workspace.local.secret_files.names import GIT_PATTERNS, kind_of

_BATCHES = (200, 4800)
"""The newest commits are read first, in case time runs out."""
_SECONDS = 5
_MOST_VERSIONS = 500
_LARGEST = 100_000
_PATHS = [f":(glob)**/{pattern}" for pattern in GIT_PATTERNS]
_COMPARE = ("diff-tree", "--stdin", "-r", "-m", "--root", "--no-commit-id", "--no-renames", "-z")


async def learn_history(root: Path, files: Files) -> None:
    if repository := Repository.at(root):
        with suppress(GitError, TimeoutError):
            async with asyncio.timeout(_SECONDS):
                await _learn(repository, files)


async def _learn(repository: Repository, files: Files) -> None:
    staged, listed = await asyncio.gather(
        repository.git("ls-files", "--stage", "-z", "--", *_PATHS, ok=range(256)),
        repository.git("rev-list", "--all", "--reflog", f"-{sum(_BATCHES)}", ok=range(256)),
    )
    versions = re.findall(rb"\d+ (\w+) \d\t([^\0]*)\0", staged)
    commits = listed.splitlines(keepends=True)
    for size in _BATCHES:
        batch, commits = b"".join(commits[:size]), commits[size:]
        if batch:
            changes = await repository.git(*_COMPARE, "--", *_PATHS, stdin=batch, ok=range(256))
            for old, new, path in re.findall(rb":\d+ \d+ (\w+) (\w+) \w+\0([^\0]*)\0", changes):
                versions += [(new, path), (old, path)]
        await _read(repository, versions, files)
        versions = []


async def _read(repository: Repository, versions: list[tuple[bytes, bytes]], files: Files) -> None:
    names = {
        id.decode(): os.fsdecode(path).rpartition("/")[2] for id, path in versions if id.strip(b"0")
    }
    if not names:
        return
    # A presentation may end in `.key` too, and a partial clone lacks some files.
    blobs = await small_blobs(repository.git, names, _LARGEST, _MOST_VERSIONS)
    for id in sorted(blobs, key=lambda id: kind_of(names[id]) != "sample"):
        if kind := kind_of(names[id]):
            files.learn(kind, names[id], decoded(blobs[id]))
            await asyncio.sleep(0)
