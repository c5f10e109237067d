"""Lists a project's files: the tracked ones, and all others that are not ignored."""

import asyncio
import os
from pathlib import Path

from oceancode.workspace.generated import DEPENDENCY_FOLDERS
from oceancode.workspace.local.git import GitError, GitFailed, Repository, git, split
from oceancode.workspace.local.snapshots.store import SnapshotStore
from oceancode.workspace.local.spelling import Speller

MOST_FILES = 200_000
LISTING_SECONDS = 20.0
REMEDY = "start in the project's own folder, or list what is not source in .gitignore"

_OUTSIDE_GIT = [f"--exclude={name}/" for name in sorted(DEPENDENCY_FOLDERS)]
_EXCLUDED = ("--exclude-standard", "--exclude=.oceancode-*.tmp")
"""A kill in the middle of a save can leave a `.oceancode-*.tmp` file, which is nobody's work."""


class FileLister:
    """Lists files, treating a submodule or nested repository as a folder with its own rules."""

    def __init__(self, store: SnapshotStore) -> None:
        self._store = store
        self._options: list[str] | None = None

    async def files(self) -> tuple[set[str], list[str]]:
        """Return the project's files, some of which may be gone, and its nested repositories."""
        root = self._store.root
        if Path.home().is_relative_to(root) and not Repository.at(root):
            raise GitError(f"{root} holds your whole home folder; {REMEDY}")
        files: set[str] = set()
        folders = [""]
        try:
            async with asyncio.timeout(LISTING_SECONDS):
                for folder in folders:
                    output = await self._list(folder, "-t", "--stage")
                    folders += await asyncio.to_thread(self._add_listed, output, folder, files)
                    if len(files) > MOST_FILES:
                        raise GitError(f"{root} has more than {MOST_FILES:,} files; {REMEDY}")
        except TimeoutError:
            raise GitError(f"listing {root} took over {LISTING_SECONDS:g} s; {REMEDY}") from None
        return files, folders[1:]

    def _add_listed(self, output: bytes, folder: str, files: set[str]) -> list[str]:
        nested = set()
        # The user's index may still have a name in its old letter case.
        speller = Speller(self._store.root)
        for line in split(output):
            path = folder + (line[2:] if line[0] == "?" else line.partition("\t")[2])
            if path.endswith("/") or (line[0] != "?" and line.startswith("160000", 2)):
                nested.add(path.removesuffix("/"))
            else:
                files.add(speller.spell(path))
        root = self._store.root.resolve()
        real = {path for path in nested if (root / path).resolve() == root / path}
        folders = {path for path in real if (root / path).is_dir()}
        files.update(nested - folders)
        return [f"{path}/" for path in folders]

    async def ignored(self, nested: list[str]) -> set[str]:
        """Return the ignored files and folders. A folder's path ends in a slash."""
        found: set[str] = set()
        for folder in ("", *nested):
            output = await self._list(folder, "--ignored", "--directory")
            found.update(folder + path for path in split(output))
        # git also names a folder that no rule ignores, if it holds only ignored files.
        return found - {path.removesuffix("/").rpartition("/")[0] + "/" for path in found}

    async def _list(self, folder: str, *flags: str) -> bytes:
        top = self._store.root / folder
        command = (*await self._global_ignores(), "ls-files", "-z", "-o", *_EXCLUDED)
        if repository := Repository.at(top):
            return await repository.git(*command, *flags)
        usual = [] if Repository.at(self._store.root) else _OUTSIDE_GIT
        no_index = self._store.folder / "no-index"
        return await self._store.git(*command, *usual, *flags, files=top, index=no_index)

    async def _global_ignores(self) -> list[str]:
        """Return the git options that apply the user's global ignore file.

        `core.excludesFile` is the only one of the user's settings that snapshots obey.
        """
        if self._options is None:
            query = ("config", "-z", "--path", "core.excludesFile")
            repository = Repository.at(self._store.root)
            env = {"GIT_DIR": str(repository.folder if repository else self._store.folder)}
            try:
                file = await git(*query, cwd=self._store.root, env=env, user_settings=True)
                self._options = ["-c", f"core.excludesFile={os.fsdecode(file[:-1])}"]
            except GitFailed:
                self._options = []
        return self._options
