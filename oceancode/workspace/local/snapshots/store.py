"""A private git object store that keeps the raw bytes of files.

Objects that the user's git already has are read from there, through git's alternates.
"""

import asyncio
import os
import shutil
import stat
import time
import zlib
from collections.abc import AsyncIterator, Collection, Container, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from oceancode.paths import private_dir, remove_tree, temporary, temporary_folder
from oceancode.workspace.backend import StoredFile, StoredFiles
from oceancode.workspace.local.git import GitError, Repository, git, join, split
from oceancode.workspace.local.snapshots.applying import blob_id
from oceancode.workspace.local.spelling import Speller

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
FILE, PROGRAM, LINK = "100644", "100755", "120000"
GRACE_DAYS = 14
"""A snapshot stays readable for this many days."""

_LAYOUT = {
    "HEAD": "ref: refs/heads/none\n",
    "config": (
        "[core]\nrepositoryformatversion = 0\nbare = true\nquotepath = false\nfsync = none\n"
        "protectNTFS = false\n"
    ),
    "info/attributes": "* -text -filter -ident -working-tree-encoding !diff\n",
}


class FileEntry(NamedTuple):
    mode: str
    blob: str


class Edit(NamedTuple):
    """The entries for one path in two trees. None means that the tree has no such file."""

    old: FileEntry | None
    new: FileEntry | None


Entries = Mapping[str, FileEntry | None]


def git_mode(mode: int) -> str:
    return LINK if stat.S_ISLNK(mode) else PROGRAM if mode & stat.S_IXUSR else FILE


def content_of(file: str | Path, status: os.stat_result) -> bytes:
    """Return the bytes that git would store for `file`. For a symlink, those are its target."""
    if stat.S_ISLNK(status.st_mode):
        return os.readlink(os.fsencode(file))  # noqa: PTH115
    with open(file, "rb", buffering=0) as opened:  # noqa: PTH123 (a Path would double the time)
        return opened.readall()


def folders_above(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders


def _damaged(files: Mapping[str, Path]) -> list[str]:
    return [blob for blob, file in files.items() if blob_id(file.read_bytes()) != blob]


class SnapshotStore:
    def __init__(self, root: Path, folder: Path, alternates: Sequence[Path] = ()) -> None:
        self.root = root
        self.folder = folder
        self.objects = folder / "objects"
        self.index = folder / "index"
        """The index remembers each file's stat data, so that only changed files are hashed."""
        self._alternates = alternates
        self._written: set[str] = set()

    def create(self) -> None:
        """Create the store if it is missing. The store appears complete or not at all."""
        if self.objects.is_dir():
            return
        try:
            with temporary_folder(private_dir(self.folder.parent), "tmp") as draft:
                for name in ("objects", "refs", "info", "scratch"):
                    (draft / name).mkdir()
                for name, text in _LAYOUT.items():
                    (draft / name).write_text(text)
                draft.rename(self.folder)
        except OSError:
            if not self.objects.is_dir():
                raise

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[Path]:
        """Yield a temporary folder for one operation.

        Each operation keeps its own index there, so operations need no lock.
        """
        self.create()
        with temporary_folder(self.folder / "scratch", "") as folder:
            try:
                yield folder
            finally:
                await asyncio.to_thread(remove_tree, folder)  # It may hold many files.

    async def git(
        self,
        *args: str | Path,
        stdin: bytes = b"",
        index: Path | None = None,
        files: Path | None = None,
        use_alternates: bool = True,
        ok: Container[int] = (0,),
    ) -> bytes:
        """Run git on the store, with `files` as the working tree.

        Without `use_alternates`, git stores an object here even if an alternate already has it.
        """
        env = {"GIT_DIR": str(self.folder)}
        if index:
            env["GIT_INDEX_FILE"] = str(index)
        if files:
            env["GIT_WORK_TREE"] = str(files)
        if use_alternates:
            env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = self._alternates_variable()
        return await git(*args, cwd=files or self.folder, stdin=stdin, env=env, ok=ok)

    async def git_in_project(self, index: Path, *args: str, stdin: bytes = b"") -> bytes:
        """Run git on `index` with the project as the working tree.

        git needs the working tree to catch edits made in the same second as it rewrites the index.
        """
        return await self.git(
            *args, stdin=stdin, index=index, files=self.root, use_alternates=False
        )

    def alternates(self) -> list[Path]:
        """Return the other object folders that this store may read from."""
        repository = Repository.at(self.root)
        return [*self._alternates, *([repository.common / "objects"] if repository else [])]

    def _alternates_variable(self) -> str:
        folders = self.alternates()
        quoted = (str(folder).replace("\\", "\\\\").replace('"', '\\"') for folder in folders)
        return ":".join(f'"{folder}"' for folder in quoted)

    def put(self, content: bytes) -> str:
        """Store a blob and return its id. Every edit calls this, so it starts no process."""
        if (blob := blob_id(content)) in self._written and self.freshen(blob):
            return blob
        # A blob that we did not write ourselves is written again, since a power cut may have
        # damaged it.
        compressed = zlib.compress(b"blob %d\0%b" % (len(content), content), 1)
        if not self._written:
            self.create()
        with temporary(self.folder / "scratch") as draft:
            draft.write_bytes(compressed)
            try:
                draft.replace(f"{self.objects}/{blob[:2]}/{blob[2:]}")
            except FileNotFoundError:
                draft.replace(private_dir(self.objects / blob[:2]) / blob[2:])
        self._written.add(blob)
        return blob

    def freshen(self, name: str) -> bool:
        """Restart an object's `GRACE_DAYS`. Return False if the store has no loose copy of it."""
        try:
            os.utime(f"{self.objects}/{name[:2]}/{name[2:]}")
        except FileNotFoundError:
            return False
        return True

    @cached_property
    def _real_root(self) -> Path:
        return self.root.resolve()

    def statuses(
        self, paths: Iterable[str], *, folders: bool = False
    ) -> dict[str, os.stat_result | None]:
        """Return the status of the file or symlink at each path, or None if there is none.

        A path counts only if it is spelled as on disk and does not lead through a symlink. Paths
        that cannot be examined are omitted.
        """
        root, speller = self._real_root, Speller(self.root)
        kinds = (stat.S_IFREG, stat.S_IFLNK, *[stat.S_IFDIR] * folders)
        is_real = cache(lambda folder: not folder or (root / folder).resolve() == root / folder)
        found: dict[str, os.stat_result | None] = {}
        for path in paths:
            try:
                status = os.lstat(f"{root}/{path}")
            except (FileNotFoundError, NotADirectoryError):
                found[path] = None
            except OSError:
                continue
            else:
                exact = is_real(path.rpartition("/")[0]) and speller.spell(path) == path
                found[path] = status if exact and stat.S_IFMT(status.st_mode) in kinds else None
        return found

    def capture(self, paths: Iterable[str], largest: float) -> dict[str, FileEntry | None]:
        """Store these files as they are, even if ignored. Huge and unreadable files are omitted."""
        entries: dict[str, FileEntry | None] = {}
        for path, status in self.statuses(paths).items():
            if status is None:
                entries[path] = None
            elif stat.S_ISLNK(status.st_mode) or status.st_size <= largest:
                try:
                    content = content_of(self.root / path, status)
                except OSError:
                    continue
                entries[path] = FileEntry(git_mode(status.st_mode), self.put(content))
        return entries

    async def present(self, blobs: Iterable[str], *, use_alternates: bool = True) -> set[str]:
        """Return the blobs among `blobs` that can be read."""
        if not (names := "".join(f"{blob}\n" for blob in blobs).encode()):
            return set()
        check = ("cat-file", "--buffer", "--batch-check=%(objectname)")
        lines = (
            (await self.git(*check, stdin=names, use_alternates=use_alternates))
            .decode()
            .splitlines()
        )
        return {line for line in lines if " " not in line}

    async def write_out(self, blobs: Iterable[str], scratch: Path) -> dict[str, Path]:
        """Write each blob to a file under `scratch`, and check the file against the blob's id."""
        folder, index = scratch / "blobs", scratch / "blobs-index"
        files = {blob: folder / blob for blob in blobs}
        if files:
            folder.mkdir()
            await self.set_entries(index, {blob: FileEntry(FILE, blob) for blob in files})
            await self.git("checkout-index", "--all", index=index, files=folder)
        if damaged := await asyncio.to_thread(_damaged, files):
            raise GitError(f"the object {damaged[0]} is not what was stored")
        return files

    async def load(self, entries: Entries) -> StoredFiles:
        """Read the content of all these entries at once."""
        async with self.scratch() as scratch:
            files = await self.write_out({each.blob for each in entries.values() if each}, scratch)
            return await asyncio.to_thread(
                lambda: {
                    path: each and StoredFile(files[each.blob].read_bytes(), int(each.mode, 8))
                    for path, each in entries.items()
                }
            )

    async def write_tree(self, index: Path) -> str:
        written = await self.git_in_project(index, "write-tree", "--missing-ok")
        tree = written.decode().strip()
        self.freshen(tree)
        return tree

    async def set_entries(self, index: Path, entries: Entries) -> None:
        gone = [f"0 {'0' * 40}\t{path}" for path, entry in entries.items() if not entry]
        there = [f"{entry.mode} {entry.blob}\t{path}" for path, entry in entries.items() if entry]
        await self.git_in_project(
            index, "update-index", "-z", "--index-info", stdin=join(gone + there)
        )

    async def overlay(self, tree: str, entries: Entries) -> str:
        """Return the tree that results from setting `entries` in `tree`."""
        if not entries:
            return tree
        async with self.scratch() as scratch:
            if tree != EMPTY_TREE:
                await self.git("read-tree", tree, index=scratch / "index")
            await self.set_entries(scratch / "index", entries)
            return await self.write_tree(scratch / "index")

    async def edits(self, before: str, after: str) -> dict[str, Edit]:
        if before == after:
            return {}
        fields = split(await self.git("diff-tree", "-r", "-z", "--no-renames", before, after))
        edits = {}
        for header, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old, new, _ = header[1:].split()
            edits[path] = Edit(
                FileEntry(old_mode, old) if int(old_mode) else None,
                FileEntry(new_mode, new) if int(new_mode) else None,
            )
        return edits

    async def files(self, tree: str) -> set[str]:
        return set(split(await self.git("ls-tree", "-r", "-z", "--name-only", tree)))

    async def copy_from_alternates(self, blobs: Iterable[str]) -> None:
        """Copy in the blobs that only an alternate holds, so that `git gc` cannot drop them."""
        doubtful = await asyncio.to_thread(lambda: {b for b in blobs if not self.freshen(b)})
        doubtful -= await self.present(doubtful, use_alternates=False)
        await self.pack(await self.present(doubtful))

    async def pack(self, blobs: Collection[str]) -> str:
        """Write `blobs` into a new pack in the store, and return the pack's name."""
        if not blobs:
            return ""
        names = "".join(f"{blob}\n" for blob in blobs).encode()
        prefix = private_dir(self.objects / "pack") / "pack"
        packed = await self.git("pack-objects", "-q", "--window=0", prefix, stdin=names)
        return f"pack-{packed.decode().strip()}"

    async def prune(self) -> None:
        """Drop old objects that the newest snapshot does not need."""
        await self.git("prune", f"--expire={GRACE_DAYS}.days.ago", use_alternates=False)
        await asyncio.to_thread(self.clear_scratch)

    def clear_scratch(self) -> None:
        for leftover in (self.folder / "scratch").iterdir():
            with suppress(OSError):
                if time.time() - leftover.stat().st_mtime > 86400:
                    shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
