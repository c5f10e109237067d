"""Gives each agent that writes in parallel its own working tree, and brings the work back."""

import asyncio
import json
import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from oceancode.paths import private_dir, project_data_dir, replace_file
from oceancode.workspace.local.copies import cloning, preparing
from oceancode.workspace.local.copies.copy import Copy, LocalCopy, Patch, digest, discard, slug
from oceancode.workspace.local.copies.filling import fill, load_baseline, save_baseline
from oceancode.workspace.local.copies.landing import gather
from oceancode.workspace.local.git import GitError, Repository, disk_errors, is_git_project
from oceancode.workspace.local.locks import landing_lock, lock, locked, try_lock
from oceancode.workspace.local.snapshots import MOST_NEW_BYTES, Baseline, Snapshots
from oceancode.workspace.local.snapshots.write_back import Conflict, merge_and_write
from oceancode.workspace.place import Place

__all__ = ["Conflict", "Copies", "Copy", "Patch", "clear_stale_copies", "is_git_project"]

COPY_DAYS = 7
PATCH_DAYS = 30


class Copies:
    """The copies of one fan-out, which all start from the same snapshot.

    After a killed run, passing the same `key` finds the same copies again.
    """

    def __init__(self, origin: Place, key: str, include: Sequence[str] = ()) -> None:
        self._origin = origin
        self._key = key
        self._include = include
        self._original = origin.original or origin.root
        self._data = project_data_dir(self._original)
        self._folder = self._data / "copies" / digest(os.fsencode(f"{origin.root}\0") + _raw(key))
        self._snapshots = Snapshots(
            origin.root, self._folder / "snapshots", largest_file=MOST_NEW_BYTES
        )
        self._held_lock: BinaryIO | None = None
        self._starting = asyncio.Lock()

    async def open(self, name: str) -> Copy:
        """Make the copy called `name`, or reopen it if a killed run left a complete one."""
        with disk_errors():
            base = await self._base()
            folder = self._folder.resolve() / f"{slug(name) or 'copy'}-{digest(_raw(name))[:6]}"
            root = folder / "tree" / (self._original.name.replace(os.pathsep, "-") or "project")
            base_store = self._snapshots.store
            alternates = [base_store.objects, *base_store.alternates()]
            snapshots = Snapshots(
                root, folder / "snapshots", alternates=alternates, largest_file=MOST_NEW_BYTES
            )
            async with locked(folder.with_suffix(".lock")):
                baseline = load_baseline(folder / "whole.json") if root.is_dir() else None
                fresh = baseline is None
                if baseline is None:
                    await asyncio.to_thread(discard, folder)
                    baseline = await self._make(snapshots, base, folder)
                    save_baseline(folder / "whole.json", baseline)
                place = await asyncio.to_thread(self._place, root, folder)
        patches = self._data / "patches"
        return LocalCopy(
            place, snapshots, fresh, folder, self._origin.root, baseline, patches, self._held_lock
        )

    async def bring_back(self, copies: Sequence[Copy], warn: Callable[[str], None]) -> list[str]:
        """Apply all of the copies' work to the origin, or none of it, and return the changed files.

        Work that cannot come back is reported through `warn`. Undo treats this call like any other
        command.
        """
        patches = [await copy.patch() for copy in copies]
        paths = [patch.path for patch in patches if patch.files]
        chosen = os.fsencode(repr(sorted(str(copy.place.root) for copy in copies)))
        receipt = self._folder / f"{digest(chosen)}.applied"
        try:
            with disk_errors():
                base = (await self._base()).tree
                work = zip(copies, patches, strict=True)
                trees, modes = await gather(self._snapshots.store, base, work, warn)
                async with locked(landing_lock(self._data)) as held:
                    if receipt.exists():
                        return list(json.loads(receipt.read_bytes()))
                    if not trees:
                        return []
                    return await merge_and_write(self._snapshots, base, trees, modes, receipt, held)
        except Conflict as conflict:
            raise Conflict(conflict.files, paths) from None
        except GitError as error:
            raise GitError(f"{error}. The work is kept in {', '.join(map(str, paths))}") from error

    async def remove(self) -> None:
        await asyncio.to_thread(discard, self._folder)
        self.release()

    def release(self) -> None:
        """Release the lock on the copies, so that `clear_stale_copies` may remove them."""
        if self._held_lock:
            self._held_lock.close()
            self._held_lock = None

    async def _base(self) -> Baseline:
        async with self._starting:
            if not self._held_lock:
                self._held_lock = await lock(self._folder / "held", shared=True)
                replace_file(self._folder / "key", _raw(self._key))
            if not (base := load_baseline(self._folder / "base.json")):
                base = await self._snapshots.baseline()
                save_baseline(self._folder / "base.json", base)
            return base

    async def _make(self, snapshots: Snapshots, base: Baseline, folder: Path) -> Baseline:
        origin, root = self._origin.root.resolve(), private_dir(snapshots.root)
        if repository := Repository.at(origin):
            await cloning.clone(repository, root)
        return await fill(origin, snapshots, base, folder, self._include)

    def _place(self, root: Path, folder: Path) -> Place:
        origin = self._origin
        inside = origin.cwd.is_relative_to(origin.root)
        cwd = root / origin.cwd.relative_to(origin.root) if inside else root
        cwd.mkdir(parents=True, exist_ok=True)
        env = preparing.environment(origin, root, folder / "startup")
        # A copy of a copy borrows that one's git objects.
        objects = [own.common / "objects"] if (own := Repository.at(origin.root)) else []
        needs = (folder / "startup", *objects, *origin.needs)
        return Place(root, cwd, self._original, env, needs, origin.main)


async def clear_stale_copies(
    root: Path, keep: Callable[[str], bool], *, old_too: bool = True
) -> None:
    """Remove copies that are old or whose key `keep` rejects, unless a live process holds them."""
    data = project_data_dir(root)
    for folder in await asyncio.to_thread(lambda: list(data.glob("copies/*/"))):
        with suppress(OSError):
            if folder.is_dir() and (held_lock := try_lock(folder / "held")):
                with held_lock:
                    key = folder / "key"
                    wanted = (
                        not folder.suffix
                        and key.exists()
                        and not (old_too and _days_old(key) >= COPY_DAYS)
                        and keep(key.read_bytes().decode(errors="surrogatepass"))
                    )
                    if not wanted:
                        await asyncio.to_thread(discard, folder)
    await asyncio.to_thread(_clear_old_patches, data)


def _clear_old_patches(data: Path) -> None:
    for patch in data.glob("patches/*"):
        with suppress(OSError):
            if _days_old(patch) > PATCH_DAYS:
                shutil.rmtree(patch) if patch.is_dir() else patch.unlink()


def _days_old(file: Path) -> float:
    return (time.time() - file.stat().st_mtime) / 86400


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
