"""Writes in the private cache. Commands write there too, so no link in it is ever followed."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from oceancode.workspace.sandbox.tool_files import names_in

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class Seeds:
    """Each `place` is a path from the cache's top. What cannot be written is left out."""

    def __init__(self, cache: Path) -> None:
        self.cache = cache
        self.watched: set[str] = set()
        """The paths whose change calls for seeding again."""

    def watch(self, *paths: Path) -> None:
        self.watched.update(map(str, paths))

    def folder(self, place: str) -> str:
        """Make a folder, and return its absolute path."""
        with suppress(OSError), self._opened(place):
            pass
        return str(self.cache / place)

    def write(self, place: str, text: str) -> None:
        parent, _, name = place.rpartition("/")
        with suppress(OSError), self._opened(parent) as folder:
            _replace(name, folder, os.fsencode(text))

    def copy(self, place: str, source: Path, names: Iterable[str]) -> None:
        """Copy those of `names` that are newer in `source` than in `place`."""
        with suppress(OSError), self._opened(place) as folder:
            for name in names:
                if _written(f"{source}/{name}", None) > _written(name, folder):
                    _replace(name, folder, (source / name).read_bytes())

    def link(self, place: str, source: Path | str, names: Iterable[str]) -> None:
        self.link_as(place, {name: f"{source}/{name}" for name in names})

    def link_as(self, place: str, targets: Mapping[str, str]) -> None:
        """Link the targets that exist by the names that are free, and drop links gone dead."""
        with suppress(OSError), self._opened(place) as folder:
            taken = set()
            for entry in list(os.scandir(folder)):
                if entry.is_symlink() and not os.access(entry.name, os.F_OK, dir_fd=folder):
                    os.unlink(entry.name, dir_fd=folder)
                else:
                    taken.add(entry.name)
            for name in targets.keys() - taken:
                if os.access(targets[name], os.F_OK):
                    os.symlink(targets[name], name, dir_fd=folder)

    def mirror(self, place: str, source: Path, depth: int = 1) -> None:
        """Link all that lies `depth` levels down, so that a tool can add its own beside it."""
        # Hidden names are locks and bookkeeping, which the tool has to write.
        names = [name for name in names_in(source) if not name.startswith(".")]
        inner = [name for name in names if depth > 1 and os.path.isdir(source / name)]  # noqa: PTH112
        self.link(place, source, () if depth > 1 else names)
        for name in inner:
            self.mirror(f"{place}/{name}", source / name, depth - 1)

    @contextmanager
    def _opened(self, place: str) -> Iterator[int]:
        try:
            folder = _enter(str(self.cache), None)
        except FileNotFoundError:
            self.cache.parent.mkdir(0o700, parents=True, exist_ok=True)
            folder = _enter(str(self.cache), None)
        try:
            for name in filter(None, place.split("/")):
                outer, folder = folder, _enter(name, folder)
                os.close(outer)
            yield folder
        finally:
            os.close(folder)


def _written(name: str, folder: int | None) -> int:
    """Return when a regular file was written, and -1 for anything else."""
    with suppress(OSError):
        if stat.S_ISREG((found := os.lstat(name, dir_fd=folder)).st_mode):
            return found.st_mtime_ns
    return -1


def _replace(name: str, folder: int, content: bytes) -> None:
    draft = f".{os.urandom(8).hex()}"
    made = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
    try:
        with os.fdopen(made, "wb") as file:
            file.write(content)
        os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    except IsADirectoryError:
        os.rename(name, f"{draft}.old", src_dir_fd=folder, dst_dir_fd=folder)
        os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError:
        os.unlink(draft, dir_fd=folder)
        raise


def _enter(name: str, parent: int | None) -> int:
    """Open a folder, which replaces any link or file of its name."""
    with suppress(OSError):
        return os.open(name, _FOLDER, dir_fd=parent)
    with suppress(FileNotFoundError):
        if not stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
            os.unlink(name, dir_fd=parent)
    with suppress(FileExistsError):
        os.mkdir(name, 0o700, dir_fd=parent)
    return os.open(name, _FOLDER, dir_fd=parent)
