"""Works out the files with which a clone begins: those that a checkout has, and not git's own."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from oceancode_batch.conversions import converted
from oceancode_batch.git import GitError, without_login
from oceancode_batch.indexes import SUBMODULE, add_working_files, entries_of, own_index, tree_with
from oceancode_batch.origins import Origin, Origins
from oceancode_batch.tasks import is_url

_AUTHOR = {
    f"GIT_{who}_{key}": value
    for who in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Ocean Code"), ("EMAIL", "oceancode@localhost"))
}


class Start(NamedTuple):
    commit: str
    """The commit that was asked for, with any uncommitted work."""
    checked_out: str
    """The clone's commit. It has submodules as plain folders, and files as a checkout has them."""
    patched: str
    """What a patch is against. `git apply` sees a filtered file as git stores it."""
    warnings: list[str]


class Trees:
    def __init__(self, origins: Origins, private: list[Path]) -> None:
        """No clone gets the `private` paths."""
        self._origins, self._private = origins, private

    async def start(self, origin: Origin, ref: str | None) -> Start:
        head, names = await origin.commit(ref), self._private_in(origin)
        stored = await self._stored(origin, head if ref or not origin.files else None)
        # History that holds the tasks would show `verify`, so such a clone gets none.
        if head and names and await origin.git("rev-list", "-1", head, "--", *names):
            head = ""
        head = await _on_top(origin, head, stored, "Uncommitted work" if head else "Start")
        warnings: list[str] = []
        patched, seen = await self._checked_out(origin, stored, not ref, warnings)
        top = await _on_top(origin, head, seen, "Files and submodules as they are checked out")
        return Start(head, top, top if patched == seen else patched, warnings)

    def _private_in(self, origin: Origin) -> list[str]:
        files = origin.files
        inside = [
            each.relative_to(files) for each in self._private if files and files in each.parents
        ]
        return [f":(literal){each}" for each in inside]

    async def _stored(self, origin: Origin, commit: str | None) -> str:
        """Return the tree of a commit, or else of the working files, less the private paths."""
        with own_index(origin) as env:
            if commit:
                await origin.word("read-tree", commit, **env)
            else:
                await add_working_files(origin, env)
            if names := self._private_in(origin):
                await origin.word("rm", "-rqf", "--cached", "--ignore-unmatch", "--", *names, **env)
            return await origin.word("write-tree", **env)

    async def _checked_out(
        self, origin: Origin, tree: str, is_on_disk: bool, warnings: list[str]
    ) -> tuple[str, str]:
        """Return the tree for patches, and the tree for the clone."""
        entries = await entries_of(origin, tree)
        patched, seen = await converted(origin, tree, entries, is_on_disk)
        for path, (mode, commit) in entries.items():
            if mode != SUBMODULE:
                continue
            try:
                if inner := await self._submodule(origin, tree, os.fsdecode(path)):
                    is_dirty = is_on_disk and bool(inner.files)
                    at = None if is_dirty else await inner.commit(commit.decode())
                    stored = await self._stored(inner, at)
                    trees = await self._checked_out(inner, stored, is_dirty, warnings)
                    await inner.pack([*trees], origin.objects / "pack")
                    patched |= await entries_of(inner, trees[0], path + b"/")
                    seen |= await entries_of(inner, trees[1], path + b"/")
            except GitError as error:  # Many a project works without one that is private or gone.
                warnings.append(f"the submodule {os.fsdecode(path)} is empty: {error}")
        return await tree_with(origin, tree, patched), await tree_with(origin, tree, seen)

    async def _submodule(self, origin: Origin, tree: str, path: str) -> Origin | None:
        """A folder has the submodules that are checked out in it, and a URL has all."""
        if origin.files:
            is_there = (origin.files / path / ".git").exists()
            return await self._origins.at(str(origin.files / path)) if is_there else None
        listed = await origin.word("config", "-z", "--list", f"--blob={tree}:.gitmodules")
        stated = dict(each.partition("\n")[::2] for each in listed.split("\0"))
        keys = (key for key in stated if key.endswith(".path") and stated[key] == path)
        section = next(keys, "").removesuffix("path")
        if stated.get(f"{section}update") == "none" or not (url := stated.get(f"{section}url")):
            return None
        outer = origin.url or str(origin.git_dir)
        url = _beside(outer, url)
        if _is_local(url) and not _is_local(outer):
            raise GitError(f"{without_login(url)} is on this machine, and its project is not")
        return await self._origins.at(f"file://{url}" if url.startswith("/") else url)


async def _on_top(origin: Origin, parent: str, tree: str, message: str) -> str:
    """Return a commit that has the tree, which is the parent if that has it already."""
    if parent and tree == await origin.word("rev-parse", f"{parent}^{{tree}}"):
        return parent
    words = "commit-tree", "--no-gpg-sign", "-m", message, *["-p", parent] * bool(parent)
    return await origin.word(*words, tree, **_AUTHOR)


def _beside(outer: str, url: str) -> str:
    """Return the whole URL of a submodule, which may be given relative to its project's."""
    if not (steps := re.match(r"(\.\.?/)+", url)):
        return url
    outer = outer.rstrip("/") + "/"
    for _ in range(steps[0].count("..")):
        outer = re.sub(r"[^/:]+/$", "", outer)
    return outer + url[steps.end() :]


def _is_local(url: str) -> bool:
    return not is_url(url) or url.lower().startswith("file:")
