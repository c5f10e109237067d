"""Makes ripgrep see the files that git sees. Left to itself, it differs in two ways.

It heeds ignore files above the project, and it skips ignored files that are tracked all the same.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from oceancode.workspace.local.git import GitError, Repository, split

_IGNORE_FILES = (".gitignore", ".ignore", ".rgignore")


class Scope(NamedTuple):
    top: Path
    """The folder in which to run ripgrep, since that is where an `--ignore-file` applies from."""
    options: list[str]
    tracked: list[str]
    """The absolute paths of the files that are ignored but tracked."""


async def scope_of(path: Path, root: Path) -> Scope:
    """Return how to search `path`, for the project at `root`."""
    if not path.is_dir():
        return Scope(path.parent, [], [])
    inside = path.is_relative_to(root)
    folders = [each for each in (path, *path.parents) if not inside or each.is_relative_to(root)]
    repository = next(filter(None, map(Repository.at, folders)), None)
    if repository and not inside and repository.root == Path.home():
        repository = None  # A repository of dotfiles ignores all else in the home folder.
    top = repository.root if repository else root if inside else path
    # In a repository, ripgrep itself reads no `.gitignore` above the top.
    options = [] if repository else ["--no-require-git"]
    heeded = _IGNORE_FILES[1:] if repository else (*_IGNORE_FILES, ".git/info/exclude")
    if any(os.path.lexists(folder / name) for folder in top.parents for name in heeded):
        between = [folder for folder in reversed(path.parents) if folder.is_relative_to(top)]
        own = [folder / name for folder in between for name in _IGNORE_FILES]
        options += ["--no-ignore-parent", *(f"--ignore-file={f}" for f in own if f.is_file())]
    return Scope(top, options, await _tracked(repository, path) if repository else [])


async def _tracked(repository: Repository, folder: Path) -> list[str]:
    with suppress(GitError):
        arguments = ("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        below = f":(literal){folder.relative_to(repository.root)}"
        names = split(await repository.git(*arguments, "--", below, user_settings=True))
        files = (repository.root / name for name in dict.fromkeys(names))
        # ripgrep would follow a link that it is given by name.
        return [str(file) for file in files if os.path.isfile(file) and file == file.resolve()]  # noqa: PTH113
    return []
