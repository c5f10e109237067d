"""Decides what is not mirrored: what git ignores, if it is large or a tool can make it again."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from oceancode.workspace.generated import DEPENDENCY_FOLDERS, is_generated, is_test_output
from oceancode.workspace.local.copies.ignored_work import NESTED_HISTORY
from oceancode.workspace.local.git import GitFailed, Repository, join, split
from oceancode.workspace.local.snapshots import LARGEST_FILE
from oceancode.workspace.local.snapshots.store import folders_above
from oceancode.workspace.remote.tree import NO_CONTENT, Tree


class Unmirrored(NamedTuple):
    """What the far side knows of a path that it has passed over."""

    is_dependencies: bool = False
    is_marked: bool = False
    """It holds a file such as `CACHEDIR.TAG`."""
    ignores_itself: bool = False


class MirrorRules:
    def __init__(self, tree: Tree) -> None:
        self.entered: set[str] = set()
        """The folders that look generated, but may hold work."""
        self._tree, self._repository = tree, Repository.at(tree.root)
        self._ignored: dict[str, bool] = {}

    def forget_rules_in(self, changed: Iterable[str]) -> None:
        if any(map(is_ignore_file, changed)):
            self._ignored.clear()

    async def enter_some_of(self, folders: Mapping[str, Unmirrored]) -> bool:
        """Enter the folders that git does not ignore as a whole. Return whether there are any."""
        # With a slash, git also counts a rule for all of a folder's content, such as `dist/*`.
        # That may have exceptions, which only dependencies are not searched for.
        names = {
            f"{path}/" if facts.is_dependencies else path: path
            for path, facts in folders.items()
            if not (facts.ignores_itself or path in self.entered or path.endswith("/.git"))
        }
        with self._tree.having_folders([names[name] for name in names.keys() - self._ignored]):
            ignored = await self._ignored_among(names)
        self.entered.update(names[name] for name in names.keys() - ignored)
        return len(ignored) < len(names)

    async def files_among(self, sizes: Mapping[str, int]) -> set[str]:
        """Choose among the files that only the far side has made."""

        def is_suspect(path: str) -> bool:
            in_suspect_folder = not self.entered.isdisjoint(folders_above([path]))
            return sizes[path] > LARGEST_FILE or is_generated(path) or in_suspect_folder

        files = (path for path in sizes if sizes[path] != NO_CONTENT and not is_ignore_file(path))
        return await self._ignored_among(list(filter(is_suspect, files)))

    async def _ignored_among(self, paths: Collection[str]) -> set[str]:
        if not self._repository:
            return {path for path in paths if DEPENDENCY_FOLDERS.intersection(path.split("/"))}
        if new := [path for path in paths if path not in self._ignored]:
            asking = ("check-ignore", "--no-index", "-z", "--stdin")
            with suppress(GitFailed):  # To mirror too much loses nothing.
                names = join(f"./{path}" for path in new)
                found = set(split(await self._repository.git(*asking, stdin=names, ok=(0, 1))))
                self._ignored |= {path: f"./{path}" in found for path in new}
        return {path for path in paths if self._ignored.get(path)}


def is_ignore_file(path: str) -> bool:
    return path.rpartition("/")[2] == ".gitignore"


def described(unmirrored: Mapping[str, Unmirrored]) -> dict[str, bool]:
    """Describe what stays there, but for caches, and tell whether tests may rest on each."""
    left = {}
    for path, facts in unmirrored.items():
        *above, name = names = path.split("/")
        is_cache = facts.is_marked or not DEPENDENCY_FOLDERS.isdisjoint(names)
        if name == ".git":
            left[f"{NESTED_HISTORY} in {'/'.join(above)}/"] = False
        elif facts.is_dependencies or "node_modules" in above:
            left[f"{path}/"] = True
        elif not (is_cache or is_test_output(path) or is_test_output(f"{path}/")):
            left[path] = not (is_generated(f"{path}/") or path.endswith(".log"))
    return left
