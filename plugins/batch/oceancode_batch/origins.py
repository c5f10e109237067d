"""Opens or fetches the repositories that tasks name.

They are only read. New objects, such as those of uncommitted work, go into the batch's own folder.
"""

import asyncio
import hashlib
import os
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from oceancode import remove_tree
from oceancode_batch.git import CACHES, UNCONVERTED, GitError, git, git_word
from oceancode_batch.logins import address_of
from oceancode_batch.tasks import is_url


@dataclass
class Origin:
    """A repository on this machine, and how git must be run to read it and leave it as it is."""

    git_dir: Path
    objects: Path
    """The folder that takes new objects."""
    env: dict[str, str]
    files: Path | None = None
    """The working tree, if there is one."""
    url: str = ""

    async def git(self, *arguments: str | Path, stdin: bytes = b"", **env: str) -> bytes:
        env = self.env | {"GIT_OBJECT_DIRECTORY": str(self.objects)} | env
        cwd = Path(env.get("GIT_WORK_TREE") or self.files or self.git_dir)
        return await git(cwd, *arguments, env=env, stdin=stdin)

    async def word(self, *arguments: str | Path, **env: str) -> str:
        return os.fsdecode(await self.git(*arguments, stdin=b"", **env)).removesuffix("\n")

    async def commit(self, ref: str | None) -> str:
        """Return "" only for a working tree that has no commit yet."""
        found = await self._resolved(ref or "HEAD")
        if not found and ref and self.url:  # A clone lacks such refs as a pull request's.
            kept = f"refs/batch/{name_for(ref)}"
            url, options, env = address_of(self.url)
            fetch = "fetch", "--progress", "--", url, f"{ref}:{kept}"
            await self.git(*options, *fetch, stdin=b"", **env)
            found = await self._resolved(kept)
        if not found and (ref or not self.files):
            raise GitError("it has no such branch, tag or commit" if ref else "it has no commit")
        return found

    async def pack(self, wanted: list[str], folder: Path) -> None:
        """Put some commits or trees, and all that they lead to, in a pack in the folder."""
        folder.mkdir(parents=True, exist_ok=True)
        words = "pack-objects", "-q", "--revs", "--delta-base-offset", folder / "pack"
        await self.git(*words, stdin="".join(f"{each}\n" for each in wanted).encode())

    async def _resolved(self, ref: str) -> str:
        for name in [ref] if ref == "HEAD" else [ref, f"refs/remotes/origin/{ref}"]:
            with suppress(GitError):
                words = "rev-parse", "--verify", "--end-of-options"
                return await self.word(*words, f"{name}^{{commit}}")
        return ""


class Origins:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[str, Origin] = {}
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def at(self, repo: str) -> Origin:
        async with self._locks[repo]:
            if repo not in self._known:
                self._folder.mkdir(exist_ok=True)
                is_fetched = is_url(repo) or Path(repo).is_file()  # A file may be a bundle.
                self._known[repo] = await (self._fetch(repo) if is_fetched else self._open(repo))
        return self._known[repo]

    def remove_fetched(self) -> None:
        remove_tree(self._folder / "fetched")

    async def _fetch(self, url: str) -> Origin:
        folder = self._folder / "fetched" / name_for(url)
        if not folder.exists():
            remove_tree(draft := folder.with_suffix(".tmp"))
            words = "clone", "--progress", "--bare", "--template=", "--origin=origin"
            bare, options, env = address_of(url)
            try:
                await git(self._folder, *options, *words, "--", bare, draft, env=env)
                await git(draft, "--git-dir=.", "remote", "remove", "origin")
                draft.rename(folder)
            finally:
                remove_tree(draft)  # Its remote may hold a token.
        return Origin(folder, self._objects_for(url, folder), {"GIT_DIR": str(folder)}, url=url)

    async def _open(self, repo: str) -> Origin:
        path = Path(repo)
        if not path.is_dir():
            raise GitError("there is no such folder")
        if Path.home().resolve().is_relative_to(path):
            raise GitError("it holds your home folder; name a project's own folder")
        is_bare = (path / "HEAD").is_file() and (path / "objects").is_dir()
        if is_bare or (path / ".git").exists():
            git_dir = (path / await git_word(path, "rev-parse", "--git-common-dir")).resolve()
            return Origin(git_dir, self._objects_for(repo, git_dir), {}, None if is_bare else path)
        own = self._folder / "snapshots" / name_for(repo)
        await git(self._folder, "init", "-q", "--bare", "--template=", own)
        (own / "info").mkdir(exist_ok=True)
        (own / "info/attributes").write_text(UNCONVERTED)
        (own / "info/exclude").write_bytes(CACHES.encode() + await _ignored_from_above(path))
        return Origin(own, own / "objects", {"GIT_DIR": str(own), "GIT_WORK_TREE": repo}, path)

    def _objects_for(self, repo: str, git_dir: Path) -> Path:
        own = self._folder / "snapshots" / name_for(repo)
        (own / "info").mkdir(parents=True, exist_ok=True)
        (own / "info/alternates").write_bytes(os.fsencode(git_dir / "objects") + b"\n")
        return own


async def _ignored_from_above(folder: Path) -> bytes:
    """Return patterns for what a repository around the folder ignores in it, unless that is all."""
    try:
        listed = await git(folder, "ls-files", "-oiz", "--directory", "--exclude-standard")
    except GitError:
        return b""
    names = [] if listed.startswith(b"./") else listed.split(b"\0")[:-1]
    return b"".join(b"/%b\n" % re.sub(rb"[\\*?[ \n]", b"?", name) for name in names)


def name_for(thing: object) -> str:
    return hashlib.sha256(ascii(thing).encode()).hexdigest()[:16]
