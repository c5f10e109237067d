"""Settles the commit from which each task starts, and packs it for the workers.

The user's repositories are only read. New objects, such as those of uncommitted work, go into the
batch's own folder.
"""

import asyncio
import hashlib
import json
import os
import shutil
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from oceancode import Json, trust_in
from oceancode_batch.fences import restrictions_of
from oceancode_batch.files import remove_tree, save
from oceancode_batch.git import GitError, git, git_word, without_login
from oceancode_batch.tasks import Task, Tasks, is_url

_AUTHOR = {
    f"GIT_{who}_{key}": value
    for who in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Ocean Code"), ("EMAIL", "oceancode@localhost"))
}
Key = tuple[str, str | None]
"""A repository's path or URL, and a ref."""


@dataclass
class _Origin:
    """A repository on this machine, and how git must be run to read it and leave it as it is."""

    cwd: Path
    env: dict[str, str]
    git_dir: Path
    files: Path | None = None
    """The working tree, if there is one."""
    url: str = ""


class Sources:
    def __init__(self, tasks: Tasks, project: Path, out: Path, own: Path) -> None:
        self._tasks, self._project, self._out = tasks, project, out
        self._folder, self._pins_file = own / "sources", own / "sources.json"
        self._kept: dict[str, str] = {}
        with suppress(FileNotFoundError):
            self._kept = json.loads(self._pins_file.read_bytes())
        self._pins = dict(self._kept)
        self._hidden: list[str] | None = None
        self._origins: dict[str, _Origin] = {}
        self._bases: dict[Key, Json] = {}
        self._faults: dict[Key, str] = {}
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._users = Counter[Key]()
        remove_tree(self._folder / "packs")
        (self._folder / "index.lock").unlink(missing_ok=True)

    def key(self, task: Task) -> Key:
        if task.repo is None:
            return str(self._project), task.ref
        return task.repo if is_url(task.repo) else str(self._tasks.folder(task.repo)), task.ref

    async def expect(self, task: Task) -> None:
        """Note that a task is to come. A local repository is taken as it is at this moment."""
        key = self.key(task)
        self._users[key] += 1
        if self._users[key] == 1 and not is_url(key[0]):
            with suppress(GitError):  # `base` meets it again, and fails only that task.
                await self._pinned(key)

    async def base(self, task: Task) -> Json:
        """Return what a worker needs to make the task's clone. Raises `GitError`."""
        repo, ref = key = self.key(task)
        async with self._locks[repo]:
            if key not in self._bases and key not in self._faults:
                try:
                    self._bases[key] = await self._packed(key)
                except GitError as error:
                    at = f" at {ref}" if ref else ""
                    self._faults[key] = f"cannot clone {without_login(repo)}{at}: {error}"
        if key in self._faults:
            raise GitError(self._faults[key])
        return self._bases[key]

    def keep(self, task: Task) -> None:
        """Work now rests on the task's commit, so a rerun starts from the same one."""
        if (name := _name(self.key(task))) not in self._kept:
            self._kept[name] = self._pins[name]
            save(self._pins_file, [json.dumps(self._kept).encode()])

    def release(self, task: Task) -> None:
        self._users[key := self.key(task)] -= 1
        if not self._users[key] and (base := self._bases.pop(key, None)):
            remove_tree(Path(base["pack"]))

    def close(self, *, for_good: bool) -> None:
        """Fetched repositories are kept only while a task is left. Snapshots are small."""
        for name in ("packs", "fetched") if for_good else ("packs",):
            remove_tree(self._folder / name)

    async def _packed(self, key: Key) -> Json:
        commit, origin = await self._pinned(key), await self._origin(key[0])
        pack = self._folder / "packs" / _name(key)
        pack.mkdir(parents=True, exist_ok=True)
        wanted = f"{commit}\n".encode()
        await git(
            *(origin.cwd, "pack-objects", "-q", "--revs", "--delta-base-offset", pack / "pack"),
            env=origin.env,
            stdin=wanted,
        )
        if (origin.git_dir / "shallow").exists():
            shutil.copy(origin.git_dir / "shallow", pack)
        is_local = not origin.url
        return {
            "commit": commit,
            "pack": str(pack),
            "name": Path(without_login(key[0])).name.removesuffix(".git"),
            "trust": trust_in(origin.cwd) if is_local else {},
            "restrictions": restrictions_of(origin.files) if origin.files else {},
            "files": origin.files and str(origin.files),
            "original": [key[0], str(origin.git_dir)] if is_local else [],
            "hidden": await self._history_of_the_tasks(),
        }

    async def _history_of_the_tasks(self) -> list[str]:
        """Name the repository, if there is one, from which git could show an agent the tasks."""
        if self._hidden is None:
            file, hidden = Path(os.path.realpath(self._tasks.path)), []
            name = f":(literal){file.name}"
            with suppress(GitError):
                committed = await git(file.parent, "rev-list", "-1", "--all", "--", name)
                if committed or await git(file.parent, "ls-files", "--", name):
                    found = await git_word(file.parent, "rev-parse", "--git-common-dir")
                    hidden = [os.path.realpath(file.parent / found)]
            self._hidden = hidden
        return self._hidden

    async def _pinned(self, key: Key) -> str:
        if (name := _name(key)) not in self._pins:
            self._pins[name] = await self._commit(await self._origin(key[0]), key[1])
        return self._pins[name]

    async def _commit(self, origin: _Origin, ref: str | None) -> str:
        head = await _resolved(origin, ref or "HEAD")
        if not head and ref and origin.url:  # A clone lacks such refs as a pull request's.
            kept = f"refs/batch/{_name(ref)}"
            await git(origin.cwd, "fetch", "-q", "--", origin.url, f"{ref}:{kept}", env=origin.env)
            head = await _resolved(origin, kept)
        if not head and (ref or not origin.files):
            raise GitError("it has no such branch, tag or commit" if ref else "it has no commit")
        if not origin.files:
            return head
        files, run = origin.files, {**origin.env, **_AUTHOR}
        private = [Path(os.path.realpath(self._tasks.path)), self._out]
        inside = [str(each.relative_to(files)) for each in private if files in each.parents]
        tree = await self._tree(origin, head if ref else None, inside)
        names = [f":(literal){each}" for each in inside]
        # History that holds the tasks would show `verify`, so such a clone gets none.
        has_tasks = bool(
            head and names and await git(files, "rev-list", "-1", head, "--", *names, env=run)
        )
        if has_tasks or not head:
            head = await git_word(files, "commit-tree", "--no-gpg-sign", "-mStart", tree, env=run)
        elif tree != await git_word(files, "rev-parse", f"{head}^{{tree}}", env=run):
            words = "--no-gpg-sign", "-mUncommitted work", "-p", head, tree
            head = await git_word(files, "commit-tree", *words, env=run)
        return head

    async def _tree(self, origin: _Origin, commit: str | None, without: list[str]) -> str:
        """Return the tree of a commit, or else of the working files, less some paths."""
        index = self._folder / "index"
        run = {**origin.env, "GIT_INDEX_FILE": str(index)}
        try:
            if commit:
                await git(origin.cwd, "read-tree", commit, env=run)
            else:
                own = await git_word(origin.cwd, "rev-parse", "--git-path", "index", env=origin.env)
                with suppress(FileNotFoundError):
                    shutil.copy2(origin.cwd / own, index)
                await git(origin.cwd, "add", "-A", env=run)
            if without:
                names = (f":(literal){each}" for each in without)
                words = "rm", "-rqf", "--cached", "--ignore-unmatch", "--"
                await git(origin.cwd, *words, *names, env=run)
            return await git_word(origin.cwd, "write-tree", env=run)
        finally:
            for leftover in (index, index.with_suffix(".lock")):
                leftover.unlink(missing_ok=True)

    async def _origin(self, repo: str) -> _Origin:
        if repo not in self._origins:
            self._folder.mkdir(exist_ok=True)
            is_fetched = is_url(repo) or Path(repo).is_file()  # A file may be a bundle.
            self._origins[repo] = await (self._fetch(repo) if is_fetched else self._open(repo))
        return self._origins[repo]

    async def _fetch(self, url: str) -> _Origin:
        folder = self._folder / "fetched" / _name(url)
        if not folder.exists():
            remove_tree(draft := folder.with_suffix(".tmp"))
            await git(self._folder, "clone", "-q", "--bare", "--template=", "--", url, draft)
            await git(draft, "--git-dir=.", "remote", "remove", "origin")  # It may hold a token.
            draft.rename(folder)
        return _Origin(folder, {"GIT_DIR": str(folder)}, folder, url=url)

    async def _open(self, repo: str) -> _Origin:
        path = Path(repo)
        if not path.is_dir():
            raise GitError("there is no such folder")
        if Path.home().resolve().is_relative_to(path):
            raise GitError("it holds your home folder; name a project's own folder")
        own = self._folder / "snapshots" / _name(repo)
        is_bare = (path / "HEAD").is_file() and (path / "objects").is_dir()
        if not (is_bare or (path / ".git").exists()):
            await git(self._folder, "init", "-q", "--bare", "--template=", own)
            env = {"GIT_DIR": str(own), "GIT_WORK_TREE": repo}
            return _Origin(path, env, own, path)
        git_dir = (path / await git_word(path, "rev-parse", "--git-common-dir")).resolve()
        (own / "info").mkdir(parents=True, exist_ok=True)
        (own / "info" / "alternates").write_bytes(os.fsencode(git_dir / "objects") + b"\n")
        env = {"GIT_OBJECT_DIRECTORY": str(own)}
        return _Origin(path, env, git_dir, None if is_bare else path)


async def _resolved(origin: _Origin, ref: str) -> str:
    for name in (ref, f"refs/remotes/origin/{ref}"):
        with suppress(GitError):
            words = "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"
            return await git_word(origin.cwd, *words, env=origin.env)
        if ref == "HEAD":
            break
    return ""


def _name(thing: object) -> str:
    return hashlib.sha256(ascii(thing).encode()).hexdigest()[:16]
