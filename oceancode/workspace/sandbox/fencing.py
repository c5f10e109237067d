"""Works out the fence for a command's rights in one working tree."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from oceancode.paths import PROJECT_FOLDER, SETTINGS_FILE, cache_dir, config_dir, data_dir, resolved
from oceancode.workspace.backend import Rights
from oceancode.workspace.place import Place
from oceancode.workspace.sandbox.fence import EVERYWHERE, Fence, literal
from oceancode.workspace.sandbox.tool_files import git_says
from oceancode.workspace.sensitive import CREDENTIALS, HOOK_FILES, xdg_locations


class OwnFolders(NamedTuple):
    """The folders that a session keeps for its confined commands."""

    temp: Path
    cache: Path
    output: Path


def fence_for(place: Place, rights: Rights, own: OwnFolders) -> Fence:
    root = place.root.resolve()
    read_only, hidden = [*rights.unwritable], [*rights.unreadable]
    if place.original:
        read_only += _patterns(filter(None, [place.original, place.main]))
    if not (rights.sandboxed or rights.read_only):
        writable = (EVERYWHERE, root) if place.original else (EVERYWHERE,)
        return Fence(root, writable, tuple(read_only), tuple(hidden))

    more = [resolved(each) for each in also_writable(place, rights)]
    if place.main and any(map(place.main.is_relative_to, more)):
        read_only += _patterns([place.main])
    if rights.read_only:
        more = [each for each in more if not each.is_relative_to(root)]
        read_only += _patterns([root]) if any(map(root.is_relative_to, more)) else []
        more += _vite_scratch(root, resolved(place.cwd))
    else:
        more.append(root)
        read_only += _patterns(_obeyed(root, place.cwd))
    visible = []
    if rights.sandboxed:
        read_only += _patterns([config_dir(), cache_dir()])
        private = sorted(map(literal, {*map(resolved, _private())}))
        hidden, read_only = hidden + private, read_only + private
        needed = (root, own.output, *place.needs)
        visible = [
            each for each in map(resolved, needed) if each.is_relative_to(resolved(data_dir()))
        ]
    return Fence(
        root,
        (own.temp, own.cache, *more),
        tuple(read_only),
        tuple(hidden),
        tuple(each for each in visible if each not in more),
        rights.sandboxed,
    )


def also_writable(place: Place, rights: Rights) -> Iterator[Path]:
    """Yield the folders of `sandbox.writable`, which a worktree reads as the project would."""
    root, main = place.root, place.main
    for folder in rights.also_writable:
        if main:
            named = main / folder.relative_to(root) if folder.is_relative_to(root) else folder
            folder = Path(os.path.normpath(named))
            folder = root / folder.relative_to(main) if folder.is_relative_to(main) else folder
        yield folder


def _vite_scratch(root: Path, cwd: Path) -> Iterator[Path]:
    """Vite loads its settings through a file that it makes here, and no variable moves that."""
    for modules in {root / "node_modules", cwd / "node_modules"}:
        scratch = modules / ".vite-temp"
        if (
            any((modules / name).exists() for name in ("vite", "vitest"))
            and resolved(scratch) == scratch
        ):
            with suppress(OSError):
                scratch.mkdir(exist_ok=True)
                yield scratch


def _private() -> Iterator[Path]:
    yield from (data_dir(), config_dir() / SETTINGS_FILE)
    for name in CREDENTIALS:
        yield from (Path.home() / name, *map(Path, xdg_locations(name)))


def _obeyed(root: Path, cwd: Path) -> Iterator[Path]:
    """Yield the paths whose content makes some program run commands, outside any sandbox."""
    below_root = resolved(cwd).relative_to(root) if resolved(cwd).is_relative_to(root) else Path()
    for folder in (below_root, *below_root.parents):
        for name in (".git", SETTINGS_FILE, PROJECT_FOLDER, *HOOK_FILES):
            yield root / folder / name
            yield from _links_in(root / folder / name)
    for folder in _git_folders(root):
        yield from (folder, *_links_in(folder))


def _links_in(folder: Path) -> list[Path]:
    with suppress(OSError):
        return [each for each in folder.iterdir() if each.is_symlink()]
    return []


def _git_folders(root: Path) -> list[Path]:
    """Ask git where its data and hooks are, since either may be a folder of the project."""
    if not (root / ".git").exists():
        return []
    names = git_says(root, "rev-parse", "--git-dir", "--git-common-dir", "--git-path", "hooks")
    found = (Path(os.path.normpath(root / name)) for name in names.split("\n"))
    return [each for each in found if not root.is_relative_to(each)]


def _patterns(paths: Iterable[Path]) -> list[str]:
    """Name each path both as it is spelt and as its links lead."""
    return list(dict.fromkeys(literal(each) for path in paths for each in (path, resolved(path))))
