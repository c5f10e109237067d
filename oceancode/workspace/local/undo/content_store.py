"""Stores the content of files, so that it can be put back whatever a command does to them.

Source code and other small files are git blobs. A bulky file is kept whole, as a reflink or a copy.
If there is no room for that, it is kept as a hard link, which survives everything except a write
into the file.
"""

import asyncio
import filecmp
import hashlib
import os
import shutil
import stat
import subprocess
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from oceancode.paths import private_dir, temporary
from oceancode.workspace.local.git import GitError, git_environment
from oceancode.workspace.local.reflinks import reflink
from oceancode.workspace.local.snapshots.applying import LINKED, Version, blob_id, size_and_time
from oceancode.workspace.local.snapshots.store import SnapshotStore, content_of

LARGEST_TEXT = 20 << 20
LARGEST_BINARY = 1 << 20
"""Above these sizes a file is bulky: it is neither merged nor shown in a diff."""
FEW = 16
_QUICK_BYTES = 256 << 10
_SAMPLE = 4096
_MANY = 100
"""More blobs than this go into one pack, which is far quicker than a file each."""
_MOST_PACKS = 20
_PADDED_HEAP = {"MALLOC_TOP_PAD_": str(4 << 20)}
"""Without this, glibc resizes git's heap for each blob, which takes three times as long."""


class ContentStore:
    def __init__(self, root: Path, folder: Path) -> None:
        self.root, self.folder = root, folder
        self.store = SnapshotStore(root, folder)
        self._bulky = folder / "bulky"

    def create(self) -> None:
        self.store.create()
        for name in ("runs", "scratch"):
            private_dir(self.folder / name)

    def journal_file(self, run_id: str) -> Path:
        return self.folder / "runs" / f"{run_id}.journal"

    def work_folder(self, run_id: str) -> Path:
        """Return the folder that exists from a run's start until its end is recorded."""
        return self.folder / "work" / run_id

    def recorded_runs(self) -> list[str]:
        return [file.stem for file in self.folder.glob("runs/[0-9]*-*.journal")]

    def read(
        self,
        path: str,
        status: os.stat_result,
        like: Iterable[Version | None] = (),
        *,
        bulky: bool = False,
    ) -> tuple[Version, bytes | None]:
        """Return a file's version and, if that is a blob, its bytes. Raises if the file is gone.

        The same content can have a blob id or a bulky name. If a version in `like` matches the
        file, its kind of name is used.
        """
        file, mode, size = f"{self.root}/{path}", status.st_mode, status.st_size
        if stat.S_ISDIR(mode):
            return Version(mode), None
        known = {version.content for version in like if version}
        if stat.S_ISREG(mode):
            was_bulky = any(name.startswith(size_and_time(status)) for name in known)
            if bulky or was_bulky or size > LARGEST_TEXT:
                return Version(mode, _bulky_name(file, path, status)), None
        try:
            content = content_of(file, status)
        except PermissionError:
            return Version(mode, _bulky_name(file, path, status)), None
        blob = blob_id(content)
        if size <= LARGEST_BINARY or blob in known or b"\0" not in content[:8000]:
            return Version(mode, blob), content
        return Version(mode, _bulky_name(file, path, status)), None

    async def capture(
        self, paths: Collection[str], like: Callable[[str], Iterable[Version | None]] = lambda _: ()
    ) -> dict[str, Version | None]:
        """Return the version at each path now. Blobs are stored, but bulky files are only named."""
        versions: dict[str, Version | None] = dict.fromkeys(paths)
        find = partial(self.store.statuses, paths, folders=True)
        found = find() if len(paths) <= FEW else await asyncio.to_thread(find)
        statuses = {path: status for path, status in found.items() if status}

        def read_all() -> None:
            with self.adding(len(statuses)) as add:
                for path, status in statuses.items():
                    versions[path], content = self.read(path, status, like(path))
                    if content is not None:
                        add(content)

        read_all() if is_quick_to_read(statuses.values()) else await asyncio.to_thread(read_all)
        return versions

    @contextmanager
    def adding(self, expected: int) -> Iterator[Callable[[bytes], object]]:
        """Yield a function that stores a blob. The blobs are readable once the block ends."""
        if expected <= _MANY:
            yield self.store.put
            return
        command = ["git", "-c", "pack.compression=0", "fast-import", "--quiet", "--depth=0"]
        env = git_environment() | {"GIT_DIR": str(self.folder), **_PADDED_HEAP}
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, bufsize=1 << 16, stdin=pipe, stderr=pipe, env=env, process_group=0
        ) as git:
            assert git.stdin
            write = git.stdin.write
            with suppress(BrokenPipeError):  # If git has quit, its stderr says why.
                yield lambda content: write(b"blob\ndata %d\n%b\n" % (len(content), content))
            complaint = git.communicate()[1].decode(errors="replace").partition("\n")[0]
        if git.returncode:
            raise GitError(f"git could not write to {self.folder} ({complaint}); check the space")

    def copy(self, path: str, version: Version, room: float) -> int | None:
        """Store a copy of a bulky file. Return the bytes used, or None if no copy was made."""
        file, kept = self.root / path, private_dir(self._bulky) / version.content
        if self.source(version) == kept:
            return size_of(version)
        size = size_of(version)
        with (
            temporary(self.folder / "scratch") as draft,
            suppress(FileNotFoundError, PermissionError),
        ):
            if reflink(file, draft):
                size = 0
            elif size <= room:
                shutil.copyfile(file, draft)
            else:
                return None
            if not version.content.startswith(size_and_time(file.lstat())):
                return None  # The file was being written while we copied it.
            draft.replace(kept)
            return size
        return None

    def differs(self, path: str, version: Version) -> bool:
        """Compare a bulky file with the copy of it, if there is one, in all their bytes."""
        with suppress(OSError):
            filecmp.clear_cache()  # It, too, would go by the size and the time.
            return not filecmp.cmp(self._bulky / version.content, self.root / path, shallow=False)
        return False

    def link(self, path: str, version: Version, folder: Path | None = None) -> bool:
        """Keep a bulky file as a hard link. A link made in `folder` counts only after `claim`."""
        link = private_dir(folder or self._bulky) / (version.content + LINKED)
        try:
            link.unlink(missing_ok=True)
            link.hardlink_to(self.root / path)
        except OSError:
            return False
        return True

    def claim(self, version: Version, folder: Path) -> None:
        name = version.content + LINKED
        with suppress(FileNotFoundError):
            (folder / name).replace(private_dir(self._bulky) / name)

    def drop_link(self, path: str, version: Version) -> None:
        """Remove our hard link to a file that is in the project. Some tools refuse linked files."""
        with suppress(OSError):
            if (link := self._bulky / (version.content + LINKED)).samefile(self.root / path):
                link.unlink()

    def source(self, version: Version) -> Path | None:
        """Return the stored file that has a bulky version's content, if one still does."""
        copy, link = self._bulky / version.content, self._bulky / (version.content + LINKED)
        with suppress(OSError):
            size = copy.stat().st_size
            if size == size_of(version) and _sample(copy, size) == version.content.split("_")[2]:
                return copy
        with suppress(OSError):
            if version.content.startswith(size_and_time(link.stat())):
                return link
        return None

    async def missing(self, versions: Iterable[Version | None]) -> set[str]:
        """Return the content ids of the `versions` that cannot be restored."""
        known = {version for version in versions if version}
        blobs = {version.content for version in known if version.is_blob}
        gone = await asyncio.to_thread(
            lambda: {each.content for each in known if each.is_bulky and not self.source(each)}
        )
        return gone | (blobs - await self.store.present(blobs))

    async def keep_only(self, wanted: Collection[str]) -> None:
        """Drop all content that is not `wanted`. Nothing else may be using the store meanwhile."""
        store = self.store
        every = ("cat-file", "--buffer", "--batch-all-objects", "--batch-check=%(objectname)")
        for file in await asyncio.to_thread(lambda: list(store.objects.glob("??/*"))):
            if file.parent.name + file.name not in wanted:
                file.unlink()
        for file in self._bulky.glob("*"):
            if file.name.removesuffix(LINKED) not in wanted:
                file.unlink()
        own = set((await store.git(*every, use_alternates=False)).decode().split())
        packs = list(store.objects.glob("pack/*"))
        if len(packs) > 2 * _MOST_PACKS or not all(blob in wanted for blob in own):
            fresh = await store.pack([blob for blob in own if blob in wanted])
            for file in packs:
                if file.stem != fresh:
                    file.unlink()
        await asyncio.to_thread(store.clear_scratch)


def is_quick_to_read(files: Collection[os.stat_result]) -> bool:
    """Return whether reading `files` costs less than handing the work to a thread."""
    return len(files) <= FEW and sum(status.st_size for status in files) <= _QUICK_BYTES


def size_of(bulky: Version) -> int:
    return int(bulky.content.partition("_")[0])


def _bulky_name(file: str, path: str, status: os.stat_result) -> str:
    """Return a content id made of the file's size, time, sampled bytes and path.

    Hashing gigabytes would take too long, and size and time alone are not enough, because files
    unpacked together can share both.
    """
    try:
        sample = _sample(file, status.st_size)
    except PermissionError:
        sample = "unread"
    path_hash = hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    return f"{size_and_time(status)}{sample}_{path_hash}"


def _sample(file: str | Path, size: int) -> str:
    with open(file, "rb") as opened:  # noqa: PTH123
        positions = (0, size // 2, max(0, size - _SAMPLE))
        pieces = b"".join(os.pread(opened.fileno(), _SAMPLE, position) for position in positions)
    return hashlib.sha256(pieces).hexdigest()[:16]
