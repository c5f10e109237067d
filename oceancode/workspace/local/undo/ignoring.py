"""Finds out which paths git ignores. A nested repository has rules of its own."""

from collections import defaultdict
from collections.abc import Collection

from oceancode.workspace.generated import DEPENDENCY_FOLDERS
from oceancode.workspace.local.git import GitFailed, Repository, join, split
from oceancode.workspace.local.snapshots.store import SnapshotStore, folders_above

_CHECK = ("check-ignore", "--no-index", "-z", "--stdin")
_SURELY_GENERATED = DEPENDENCY_FOLDERS - {"target"}
_MOST_ARGUMENTS = 500
_ANY_FILE = "/any-file"
"""A folder is tested through a made-up file inside it.

Some tools leave a folder that no rule names, with a `.gitignore` that covers all its contents.
"""


async def ignored(
    store: SnapshotStore, paths: Collection[str], *, folders: bool = False
) -> set[str]:
    """Return the `paths` that an ignore rule matches, and at or below which nothing is tracked."""
    root, above = store.root.resolve(), folders_above(paths)
    nested = {folder for folder in above if Repository.at(root / folder)}
    links = {folder for folder in above if (root / folder).is_symlink()}
    by_repository = defaultdict(list)
    for path in {*paths, *nested}:
        if not _nearest(path, links):  # git refuses to judge what is behind a link.
            by_repository[_nearest(path, nested)].append(path)
    found: set[str] = set()
    for top, inside in sorted(by_repository.items()):
        prefix = f"{top}/" if top else ""
        if top not in found:
            relative = [path.removeprefix(prefix) for path in inside]
            matched = await _ignored_in(store, top, relative, _ANY_FILE if folders else "")
            inside = [prefix + path for path in matched]
        found.update(inside)
    return found.intersection(paths)


async def _ignored_in(store: SnapshotStore, top: str, paths: list[str], suffix: str) -> set[str]:
    # Without the `./`, git would read a leading colon as the start of a pattern.
    names = join(f"./{path}{suffix}" for path in paths)
    repository = Repository.at(store.root / top)
    try:
        if repository:
            output = await repository.git(*_CHECK, stdin=names, ok=(0, 1), user_settings=True)
        else:
            output = await store.git(*_CHECK, stdin=names, files=store.root, ok=(0, 1))
        matched = {path.removeprefix("./").removesuffix(suffix) for path in split(output)}
        if not repository:
            return matched.union(p for p in paths if _SURELY_GENERATED.intersection(p.split("/")))
        tracked = split(await repository.git("ls-files", "-z")) if matched else []
        tracked += await _exceptions_in(repository, matched) if suffix else []
    except GitFailed:  # The repository is broken. Following too many files loses nothing.
        return set()
    return matched.difference(tracked, folders_above(tracked))


async def _exceptions_in(repository: Repository, folders: set[str]) -> list[str]:
    """List the new files that a rule such as `!dist/keep.js` takes out of these folders."""
    names = sorted(each for each in folders if _SURELY_GENERATED.isdisjoint(each.split("/")))
    found = []
    for start in range(0, len(names), _MOST_ARGUMENTS):
        paths = (f":(literal){name}" for name in names[start : start + _MOST_ARGUMENTS])
        listing = ("ls-files", "-z", "--others", "--exclude-standard", "--", *paths)
        found += split(await repository.git(*listing, user_settings=True))
    return [path.removesuffix("/") for path in found]


def _nearest(path: str, folders: set[str]) -> str:
    return max(folders_above([path]) & folders, default="") if folders else ""
