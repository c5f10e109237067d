"""Gives a copy its own git repository, which acts like the original's but cannot change it."""

import asyncio
import os
import re
import shutil
from pathlib import Path

from oceancode.workspace.local.git import Repository, git, split

_NOT_INHERITED = re.compile(
    r"core\.(bare|worktree|repositoryformatversion|ignorecase|precomposeunicode|symlinks|fsmonitor"
    r"|hookspath|sparsecheckout.*)|index\.sparse|lfs\.storage"
    r"|(extensions|include|includeif|remote|branch|submodule|maintenance)\..*"
)
"""These settings describe the original's own folders, or lead where a copy must not write."""
_NO_PUSH = "a-copy-cannot-push"


async def clone(origin: Repository, root: Path) -> None:
    """Give `root` the origin's history, refs, index and settings. Objects are shared."""
    hashes = (await origin.git("rev-parse", "--show-object-format")).decode().strip()
    await git("init", "-q", "--template=", f"--object-format={hashes}", cwd=root)
    kinds = ("refs/heads", "refs/tags", "refs/remotes", "refs/notes", "refs/replace")
    refs = await origin.git("for-each-ref", "--format=%(objectname) %(refname)", *kinds)
    branch = await origin.git("symbolic-ref", "-q", "HEAD", ok=(0, 1))
    head = b"ref: " + branch if branch else f"{await origin.head()}\n".encode()
    settings = _settings(split(await origin.git("config", "-z", "--list", "--show-scope")))

    def write() -> None:
        folder = root / ".git"
        (folder / "objects/info/alternates").write_bytes(os.fsencode(origin.common / "objects"))
        (folder / "packed-refs").write_bytes(refs)
        (folder / "HEAD").write_bytes(head)
        with (folder / "config").open("ab") as config:
            config.write(os.fsencode("".join(_as_section(*each) for each in settings)))
        for source, patterns in (
            (origin.common, ("shallow", "info/exclude", "info/attributes", "git-crypt/keys/*")),
            (origin.folder, ("index", "sharedindex.*")),
        ):
            for file in (file for pattern in patterns for file in source.glob(pattern)):
                (target := folder / file.relative_to(source)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                shutil.copy2(file, target)
        # Running the tests creates `__pycache__`, which is not part of the work.
        (folder / "info").mkdir(exist_ok=True)
        with (folder / "info/exclude").open("a") as exclude:
            exclude.write("\n__pycache__/\n")

    await asyncio.to_thread(write)


def _settings(fields: list[str]) -> list[tuple[str, str]]:
    """Return the git settings that a copy inherits.

    Remotes are dropped, except those from which a partial clone fetches its missing objects.
    """
    scoped = zip(fields[::2], (field.partition("\n") for field in fields[1::2]), strict=True)
    every = [
        (name, value if has else "true")
        for scope, (name, has, value) in scoped
        if scope != "command"
    ]
    promisors = {name.removesuffix("promisor") for name, _ in every if name.endswith(".promisor")}
    promisors |= {f"remote.{value}." for name, value in every if name == "extensions.partialclone"}
    fetching = {remote + key for remote in promisors for key in ("url", "partialclonefilter")}
    return [
        *(
            (name, value)
            for name, value in every
            if name in fetching or not _NOT_INHERITED.fullmatch(name)
        ),
        *((f"{remote}promisor", "true") for remote in promisors),
        *((f"{remote}pushurl", _NO_PUSH) for remote in promisors),
    ]


def _as_section(name: str, value: str) -> str:
    """Format one setting for a config file. Running `git config` would cost a process each."""
    section, _, rest = name.partition(".")
    subsection, dot, key = rest.rpartition(".")
    heading = f"{section} {_quoted(subsection)}" if dot else section
    return f"[{heading}]\n\t{key} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
