"""Settles the commit from which each task starts, and packs it for the workers."""

import asyncio
import json
import os
import shutil
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from oceancode import Json, remove_tree, trust_in
from oceancode_batch.fences import restrictions_of
from oceancode_batch.files import save
from oceancode_batch.git import GitError, git, git_word, without_login
from oceancode_batch.origins import Origins, name_for
from oceancode_batch.tasks import Task, Tasks, is_url
from oceancode_batch.trees import Start, Trees

Key = tuple[str, str | None]
"""A repository's path or URL, and a ref."""


class Sources:
    def __init__(self, tasks: Tasks, project: Path, out: Path, own: Path) -> None:
        self._tasks, self._project = tasks, project
        self._packs, self._kept_file = own / "sources/packs", own / "sources.json"
        self._origins = Origins(own / "sources")
        self._trees = Trees(self._origins, [Path(os.path.realpath(tasks.path)), out])
        self._kept: dict[str, Start] = {}
        with suppress(FileNotFoundError):
            stored = json.loads(self._kept_file.read_bytes())
            self._kept = {name: Start(*each) for name, each in stored.items()}
        self._starts = dict(self._kept)
        self._hidden: list[str] | None = None
        self._bases: dict[Key, Json] = {}
        self._faults: dict[Key, str] = {}
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._users = Counter[Key]()
        remove_tree(self._packs)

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
                await self._start(key)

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
        if (name := name_for(self.key(task))) not in self._kept:
            self._kept[name] = self._starts[name]
            save(self._kept_file, [json.dumps(self._kept).encode()])

    def release(self, task: Task) -> None:
        self._users[key := self.key(task)] -= 1
        if not self._users[key] and (base := self._bases.pop(key, None)):
            remove_tree(Path(base["pack"]))

    def close(self, *, for_good: bool) -> None:
        """Fetched repositories are kept only while a task is left. Snapshots are small."""
        remove_tree(self._packs)
        if for_good:
            self._origins.remove_fetched()

    async def _packed(self, key: Key) -> Json:
        start, origin = await self._start(key), await self._origins.at(key[0])
        await origin.pack([start.checked_out, start.patched], pack := self._packs / name_for(key))
        if (origin.git_dir / "shallow").exists():
            shutil.copy(origin.git_dir / "shallow", pack)
        is_local = not origin.url
        return {
            **start._asdict(),
            "pack": str(pack),
            "name": Path(without_login(key[0])).name.removesuffix(".git"),
            "trust": trust_in(Path(key[0])) if is_local else {},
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

    async def _start(self, key: Key) -> Start:
        if (name := name_for(key)) not in self._starts:
            self._starts[name] = await self._trees.start(await self._origins.at(key[0]), key[1])
        return self._starts[name]
