"""Compares the working tree with a commit, as the user's own git would.

Snapshots hold raw bytes, so against a commit every file with converted line ends would differ.
Here git reads the user's settings instead. It writes to a scratch index and scratch objects, and
starts no program that a setting names: plumbing uses no external diff or textconv, and filters are
switched off.
"""

import asyncio
import os
import re
import shutil
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path

from oceancode.paths import temporary_folder
from oceancode.workspace.backend import ChangedFile, Fate, GitChange
from oceancode.workspace.local.git import GitError, Repository, disk_errors, git, join, split

LARGEST_FILE = 2_000_000
MOST_BYTES = 100_000_000
_SETTINGS = {"core.splitIndex": "false", "core.safecrlf": "false"}
_NO_FILTER = {"clean": "", "smudge": "", "process": "", "required": "false"}
_SHALLOW_SUBMODULES = "--ignore-submodules=dirty"
"""To look inside a submodule, git would obey its settings. So each is compared by itself."""
_FATES: dict[str, Fate] = {"A": "added", "D": "deleted"}


async def git_change(root: Path, base: str | None) -> GitChange:
    if not (repository := Repository.at(root)):
        raise GitError(f"{root} is not a git project; run `git init` there")
    commit = await _starting_point(repository, base)
    with disk_errors(), temporary_folder() as folder:
        scratch = _Scratch(repository, folder)
        await scratch.prepare()
        staged = await scratch.compare(await _starting_point(repository, None) if base else commit)
        submodules = await scratch.submodules()
        left_out = await scratch.stage_everything()
        files = {file.path: file for file in await scratch.compare(commit)}
        # A commit would take what is staged, even if the file has been put back since.
        shown = {*files, *(file.old_path for file in files.values())}
        files |= {f.path: f._replace(is_only_staged=True) for f in staged if f.path not in shown}
        for path in await scratch.filtered([*files]):
            files[path] = files[path]._replace(hunks="", not_shown="stored through a git filter")
    files |= {file.path: file for file in left_out}
    for path in submodules:
        files |= {file.path: file for file in await _uncommitted_in(root, path)}
    return GitChange(commit, [files[path] for path in sorted(files)])


async def _uncommitted_in(root: Path, submodule: str) -> list[ChangedFile]:
    folder = root.resolve() / submodule
    if Path(os.path.realpath(folder)) != folder or not Repository.at(folder):
        return []
    return [
        file._replace(
            path=f"{submodule}/{file.path}",
            old_path=file.old_path and f"{submodule}/{file.old_path}",
        )
        for file in (await git_change(folder, None)).files
    ]


async def _starting_point(repository: Repository, base: str | None) -> str:
    async def ask(*arguments: str) -> str:
        return (await repository.git(*arguments, ok=(0, 1, 128))).decode().strip()

    head = await repository.head()
    if base is None:
        return head or await ask("hash-object", "-t", "tree", os.devnull)
    if not head:
        raise GitError(f"there is no commit yet, so nothing to compare with {base}; give no base")
    is_a_name = base.isprintable() and not base.startswith(("-", "^"))
    if not (tip := is_a_name and await ask("rev-parse", "-q", "--verify", f"{base}^{{commit}}")):
        raise GitError(
            f'git knows no branch, tag or commit "{base}"; see `git branch -a`, or fetch it first'
        )
    if fork := await ask("merge-base", tip, head):
        return fork
    if (repository.common / "shallow").exists():
        raise GitError(
            f"this shallow clone lacks the merge base with {base}; run `git fetch --unshallow`"
        )
    raise GitError(f"{base} shares no history with HEAD; name the branch that yours came from")


class _Scratch:
    """The user's repository, with an index and new objects that are thrown away."""

    def __init__(self, repository: Repository, folder: Path) -> None:
        self._repository, self._folder = repository, folder
        self._filters: set[str] = set()
        self._env = {
            "GIT_DIR": str(repository.folder),
            "GIT_WORK_TREE": str(repository.root),
            "GIT_INDEX_FILE": str(folder / "index"),
            "GIT_OBJECT_DIRECTORY": str(folder),
            "GIT_ALLOW_PROTOCOL": "none",  # An older git would fetch what a partial clone lacks.
        }

    async def prepare(self) -> None:
        (self._folder / "info").mkdir()
        objects = os.fsencode(self._repository.common / "objects")
        (self._folder / "info" / "alternates").write_bytes(objects + b"\n")
        with suppress(FileNotFoundError):
            await asyncio.to_thread(shutil.copy2, self._repository.folder / "index", self._folder)
        query = ("config", "-z", "--name-only", "--get-regexp", r"^filter\.")
        keys = split(await self._git(*query, ok=(0, 1)))
        self._filters = {key.removeprefix("filter.").rpartition(".")[0] for key in keys}
        settings = _SETTINGS | {
            f"filter.{name}.{key}": value
            for name in self._filters
            for key, value in _NO_FILTER.items()
        }
        self._env["GIT_CONFIG_COUNT"] = str(len(settings))
        for n, (key, value) in enumerate(settings.items()):
            self._env |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}

    async def submodules(self) -> set[str]:
        entries = split(await self._git("ls-files", "-z", "--stage"))
        return {entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")}

    async def stage_everything(self) -> list[ChangedFile]:
        """Stage all that is not ignored, and return the files that had to be left out."""
        touched = split(await self._git("diff-files", "--name-only", "-z", _SHALLOW_SUBMODULES))
        others = ("ls-files", "-z", "-o", "--exclude-standard", "--exclude=.oceancode-*.tmp")
        new = split(await self._git(*others))
        fates: dict[str, Fate] = dict.fromkeys(touched, "changed")
        fates.update((path, "added") for path in new)
        obstacles = await asyncio.to_thread(_obstacles, self._repository.root, [*fates])
        # A path that is gone is dropped by name, since a link may now stand for its folder.
        gone = ("diff-files", "--name-only", "-z", "--diff-filter=D", _SHALLOW_SUBMODULES)
        deleted = set(split(await self._git(*gone)))
        await self._git("update-index", "--force-remove", "-z", "--stdin", stdin=join(deleted))
        wanted = [path for path in fates if path not in obstacles and path not in deleted]
        update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        await self._git(*update, stdin=join(wanted))
        return [ChangedFile(path, fates[path], not_shown=why) for path, why in obstacles.items()]

    async def compare(self, commit: str) -> list[ChangedFile]:
        output = await self._git(
            *("-c", f"core.bigFileThreshold={LARGEST_FILE}", "diff-index", "--cached", "-M"),
            *("--raw", "-z", "-p", "--no-ext-diff", "--no-textconv", _SHALLOW_SUBMODULES),
            *("--diff-filter=u", commit, "--"),  # A path in conflict has no patch.
        )
        return await asyncio.to_thread(lambda: list(changed_files_in(output)))

    async def filtered(self, paths: list[str]) -> list[str]:
        """Name the paths whose stored content is a filter's work, such as a pointer or a cipher."""
        if not (paths and self._filters):
            return []
        fields = split(await self._git("check-attr", "-z", "--stdin", "filter", stdin=join(paths)))
        pairs = zip(fields[::3], fields[2::3], strict=True)
        return [path for path, name in pairs if name in self._filters]

    async def _git(self, *arguments: str, stdin: bytes = b"", ok: Container[int] = (0,)) -> bytes:
        root = self._repository.root
        return await git(
            *arguments, cwd=root, stdin=stdin, env=self._env, ok=ok, user_settings=True
        )


def _obstacles(root: Path, paths: list[str]) -> dict[str, str]:
    """Say why each path that cannot be staged cannot."""
    found, total = {}, 0
    for path in paths:
        with suppress(OSError):
            size = (file := root / path).lstat().st_size
            if path.endswith("/"):
                found[path] = "a repository of its own"
            elif size > LARGEST_FILE:
                found[path] = f"over {LARGEST_FILE // 10**6} MB"
            elif not (file.is_symlink() or os.access(file, os.R_OK)):
                found[path] = "unreadable"
            else:
                total += size
    if total > MOST_BYTES:
        raise GitError(
            f"the uncommitted files hold over {MOST_BYTES // 10**6} MB;"
            " list what is not source in .gitignore"
        )
    return found


def changed_files_in(output: bytes) -> Iterator[ChangedFile]:
    """Read git's list of files, and the patches that follow it in the same order."""
    listing, _, rest = output.partition(b"\0\0")
    fields = iter(os.fsdecode(listing).split("\0") if listing else ())
    patches = iter(re.split(r"(?m)^diff --git ", rest.decode(errors="replace"))[1:])
    for header in fields:
        old_mode, new_mode, _, _, status = header[1:].split()
        old_path = next(fields) if status[0] == "R" else ""
        # A file that became a link, or the reverse, has one patch to remove and one to add.
        own = [next(patches, "") for _ in range(2 if status == "T" else 1)]
        is_binary = any(re.search(r"(?m)^Binary files ", each) for each in own)
        has_new_mode = old_mode != new_mode and status not in _FATES
        yield ChangedFile(
            next(fields),
            _FATES.get(status, "changed"),
            "".join("".join(each.partition("\n@@")[1:])[1:] for each in own),
            old_path,
            f"mode {old_mode} to {new_mode}" if has_new_mode else "",
            "binary" if is_binary else "",
        )
