"""One end of a mirror: what has changed in a folder, and those changes as bytes.

Neither end trusts what lies in the folder, or what the other sends. No link is followed, and
nothing is written outside the folder, or into a `.git`.
"""

import errno
import hashlib
import os
import stat
import struct
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from oceancode.workspace.local.snapshots.store import folders_above
from oceancode.workspace.remote import beneath

BATCH = 1 << 20
NO_CONTENT = -1
_PIECE = struct.Struct("!HII?")
"""The length of the path, the mode, the length of the content, and whether that is its end."""
_REMOVED = 0
_TOP = b"\0"
"""In a link's target, this stands for the top of the folder, which differs at each end."""
_SETTLED_NS = 2 * 10**9
"""Some disks keep coarse times, so a file as new as this can change and keep its stamp."""


class Scan(NamedTuple):
    changed: dict[str, int]
    """The size of each path that is new or changed. A folder, or what is gone, has `NO_CONTENT`."""
    passed_over: list[str]


class _Known(NamedTuple):
    mode: int
    size: int
    digest: bytes
    stamp: tuple[int, ...] | None


class Tree:
    """Remembers each path as it last went out or came in."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._known: dict[str, _Known] = {}
        self._arriving = root.parent / ".oceancode-arriving"
        self._digest: hashlib.blake2b | None = None

    @property
    def paths(self) -> Iterable[str]:
        return self._known.keys()

    def scan(self, passes_over: Callable[[str], bool] = lambda _: False) -> Scan:
        """`passes_over` is asked about each new folder. What cannot be read is passed over too."""
        found, seen, folders = Scan({}, []), set[str](), [""]
        for folder in folders:
            try:
                entries = list(os.scandir(f"{self.root}/{folder}"))
            except PermissionError:
                found.passed_over.append(folder.removesuffix("/"))
                seen.update(path for path in self._known if path.startswith(folder))
                continue
            except (FileNotFoundError, NotADirectoryError):
                continue
            for entry in entries:
                path = folder + entry.name
                with suppress(FileNotFoundError):
                    status = entry.stat(follow_symlinks=False)
                    is_folder, is_new = stat.S_ISDIR(status.st_mode), path not in self._known
                    if beneath.is_git(entry.name) or (is_folder and is_new and passes_over(path)):
                        found.passed_over.append(path)
                    elif _mode_of(status):
                        seen.add(path)
                        folders += [f"{path}/"] * is_folder
                        self._compare(path, status, found)
        found.changed.update(dict.fromkeys(self._known.keys() - seen, NO_CONTENT))
        return found

    def batches(self, paths: Iterable[str]) -> Iterator[bytes]:
        """Yield these paths as they now are, for the other end's `apply`."""
        batch = bytearray()
        # Removals go first, since a disk may take a new name for an old one in another case.
        for path in sorted(paths, key=lambda each: (os.path.lexists(self.root / each), each)):
            name = os.fsencode(path)
            for mode, content, is_last in self._pieces(path):
                batch += _PIECE.pack(len(name), mode, len(content), is_last) + name + content
                if len(batch) >= BATCH:
                    yield bytes(batch)
                    batch.clear()
        if batch:
            yield bytes(batch)

    def apply(self, batch: bytes) -> None:
        at = 0
        while at < len(batch):
            head = batch[at : at + _PIECE.size].ljust(_PIECE.size, b"\0")
            length, mode, size, is_last = _PIECE.unpack(head)
            start = at + _PIECE.size + length
            path, at = os.fsdecode(batch[start - length : start]), start + size
            if at > len(batch):  # Half of a file must not take the place of a whole one.
                raise OSError(errno.EIO, "a transfer was cut short")
            try:
                self._write(path, mode, batch[start:at], is_last)
            except OSError as error:
                raise OSError(error.errno, f"{path}: {error.strerror}") from None

    def remove(self, path: str) -> None:
        self._known.pop(path, None)
        with (
            beneath.unless_gone(),
            beneath.folder_of(self.root, path) as (folder, name),
            beneath.writable(folder),
        ):
            beneath.remove(folder, name)

    @contextmanager
    def having_folders(self, paths: Collection[str]) -> Iterator[None]:
        """Make those of these folders that are missing, for the length of a block."""
        made = []
        for path in sorted({*paths, *folders_above(paths)}):
            with suppress(OSError), beneath.folder_of(self.root, path) as (folder, name):
                os.mkdir(name, dir_fd=folder)
                made.append(path)
        try:
            yield
        finally:
            for path in reversed(made):
                with suppress(OSError), beneath.folder_of(self.root, path) as (folder, name):
                    os.rmdir(name, dir_fd=folder)

    def _compare(self, path: str, status: os.stat_result, found: Scan) -> None:
        known, mode, size = self._known.get(path), _mode_of(status), status.st_size
        if known and known.mode == mode and (stat.S_ISDIR(mode) or known.stamp == _stamp(status)):
            return
        if stat.S_ISREG(mode) and not os.access(self.root / path, os.R_OK):
            found.passed_over.append(path)
        elif known and known[:2] == (mode, size) and known.digest == self._digest_of(path):
            self._note(path, status, known.digest)
        else:
            found.changed[path] = NO_CONTENT if stat.S_ISDIR(mode) else size

    def _digest_of(self, path: str) -> bytes:
        digest = hashlib.blake2b()
        with self._opened(path) as (_, chunks):
            for chunk in chunks:
                digest.update(chunk)
        return digest.digest()

    def _pieces(self, path: str) -> Iterator[tuple[int, bytes, bool]]:
        with self._opened(path) as (status, chunks):
            if not status:
                self._known.pop(path, None)
                yield _REMOVED, b"", True
                return
            mode, digest, chunk = _mode_of(status), hashlib.blake2b(), next(chunks, b"")
            for following in chunks:
                digest.update(chunk)
                yield mode, chunk, False
                chunk = following
            digest.update(chunk)
            self._note(path, status, digest.digest())
            yield mode, chunk, True

    @contextmanager
    def _opened(self, path: str) -> Iterator[tuple[os.stat_result | None, Iterator[bytes]]]:
        status, content, file = None, list[bytes](), None
        with beneath.unless_gone(), beneath.folder_of(self.root, path) as (folder, name):
            found = os.lstat(name, dir_fd=folder)
            if stat.S_ISLNK(found.st_mode):
                target, top = os.readlink(os.fsencode(name), dir_fd=folder), os.fsencode(self.root)
                is_inside = (target + b"/").startswith(top + b"/")
                content = [_TOP + target.removeprefix(top) if is_inside else target]
            elif stat.S_ISREG(found.st_mode):
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                file = os.open(name, flags, dir_fd=folder)
            status = found if _mode_of(found) else None
        try:
            yield status, iter(content) if file is None else _chunks(file, found.st_size)
        finally:
            if file is not None:
                os.close(file)

    def _write(self, path: str, mode: int, content: bytes, is_last: bool) -> None:
        if mode == _REMOVED:
            self.remove(path)
            return
        if self._digest is None:
            self._arriving.unlink(missing_ok=True)
            self._digest = hashlib.blake2b()
        self._digest.update(content)
        if stat.S_ISREG(mode):
            with self._arriving.open("ab") as file:
                file.write(content)
        if is_last:
            digest, self._digest = self._digest.digest(), None
            self._note(path, self._put_in_place(path, mode, content), digest)

    def _put_in_place(self, path: str, mode: int, content: bytes) -> os.stat_result:
        with (
            beneath.folder_of(self.root, path, makes=True) as (folder, name),
            beneath.writable(folder),
        ):
            if stat.S_ISDIR(mode):
                beneath.make_folder(folder, name)
                return os.lstat(name, dir_fd=folder)
            if stat.S_ISLNK(mode):
                self._arriving.symlink_to(os.fsdecode(content.replace(_TOP, bytes(self.root))))
            else:
                self._arriving.chmod(mode & 0o777)
            with suppress(FileNotFoundError):
                if stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
                    beneath.remove(folder, name)
            os.replace(self._arriving, name, dst_dir_fd=folder)
            return os.lstat(name, dir_fd=folder)

    def _note(self, path: str, status: os.stat_result, digest: bytes) -> None:
        is_settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
        stamp = _stamp(status) if is_settled else None
        self._known[path] = _Known(_mode_of(status), status.st_size, digest, stamp)


def _mode_of(status: os.stat_result) -> int:
    """Return the kind, and a file's permissions. A socket, pipe or device gives 0."""
    kind = stat.S_IFMT(status.st_mode)
    if kind == stat.S_IFREG:
        return kind | status.st_mode & 0o777
    return kind if kind in (stat.S_IFDIR, stat.S_IFLNK) else 0


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _chunks(file: int, size: int) -> Iterator[bytes]:
    """Read no further than `size`, since a log may grow for ever."""
    while size > 0 and (chunk := os.read(file, min(size, BATCH))):
        size -= len(chunk)
        yield chunk
