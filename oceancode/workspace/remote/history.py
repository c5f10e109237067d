"""Makes the `.git` that the far side gets, so that `git diff` and `git log` work there."""

import asyncio
import shutil
from contextlib import suppress
from pathlib import Path

from oceancode.workspace.local.git import GitFailed, Repository, git, split

LARGEST_HISTORY = 100 << 20
"""A repository with more than this sends only its latest commit."""
_SETTINGS = r"^(user\.(name|email)|core\.(autocrlf|eol))$"
"""Any other setting may hold a token, or name a program that is not there."""


async def pack(repository: Repository, folder: Path) -> Path:
    """Make a repository that stands alone in `folder`, and return its `.git`."""
    hashes = (await repository.git("rev-parse", "--show-object-format")).decode().strip()
    await git("init", "-q", "--template=", f"--object-format={hashes}", cwd=folder)
    own, theirs, head = repository.folder, folder / ".git", await repository.head()

    def copy_files(*patterns: str) -> None:
        for file in (file for pattern in patterns for file in own.glob(pattern)):
            (theirs / file.relative_to(own)).parent.mkdir(exist_ok=True)
            shutil.copyfile(file, theirs / file.relative_to(own))

    await asyncio.to_thread(copy_files, "HEAD", "index", "sharedindex.*", "info/exclude", "shallow")
    packing = ("pack-objects", "-q", "--indexed-objects", "--revs", f"{theirs}/objects/pack/pack")
    listing = ["for-each-ref", "--format=%(objectname) %(refname)"]
    is_whole = False
    with suppress(GitFailed):  # A partial clone lacks some of its history.
        size = await repository.git("rev-list", "--all", "--objects", "--disk-usage")
        if int(size) <= LARGEST_HISTORY:
            await repository.git(*packing, "--all")
            is_whole = True
    if not is_whole:
        tip = f"--shallow {head}\n{head}\n" if head else ""
        await repository.git(*packing, "--missing=allow-any", stdin=tip.encode())
        (theirs / "shallow").write_text(f"{head}\n" if head else "")
        listing += (f"--points-at={head}", "refs/heads") if head else ("refs/none",)
    (theirs / "packed-refs").write_bytes(await repository.git(*listing))
    found = await repository.git(
        "config", "-z", "--get-regexp", _SETTINGS, ok=(0, 1), user_settings=True
    )
    for name, _, value in (each.partition("\n") for each in split(found)):
        await git("config", "--", name, value, cwd=folder)
    # No filter runs there, so a checkout would put a file's stored form in its place.
    if filtered := await repository.git("ls-files", "-z", ".", ":(exclude,attr:!filter)"):
        await git("update-index", "--skip-worktree", "-z", "--stdin", cwd=folder, stdin=filtered)
    # These describe this machine's disk.
    for name in ("core.ignorecase", "core.precomposeunicode"):
        await git("config", "--unset", name, cwd=folder, ok=(0, 5))
    return theirs
