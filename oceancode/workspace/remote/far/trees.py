"""The far side's working trees: a copy, and the throwaway copies of it."""

import asyncio
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from oceancode.redaction import Secrets
from oceancode.workspace.backend import Backend, FileInfo, FileKind
from oceancode.workspace.generated import has_generated_marker, is_generated
from oceancode.workspace.local import bytecode
from oceancode.workspace.local.backend import LocalBackend
from oceancode.workspace.local.copies import preparing
from oceancode.workspace.local.copies.copy import discard
from oceancode.workspace.local.copies.ignored_work import has_changed
from oceancode.workspace.local.processes import Processes
from oceancode.workspace.local.snapshots.store import folders_above
from oceancode.workspace.place import Place
from oceancode.workspace.remote.mirror_rules import Unmirrored
from oceancode.workspace.remote.tree import Tree


class _FarTree:
    def __init__(self, place: Place) -> None:
        self.place = place
        self.files, self.history = Tree(place.root), Tree(place.root / ".git")
        self.passed_over: list[str] = []
        self.outgoing: Iterator[bytes] = iter(())


class Trees:
    def __init__(self, folder: Path, processes: Processes, secrets: Secrets) -> None:
        self._folder, self._secrets = folder, secrets
        self._trees: dict[int, _FarTree] = {}
        self._disk: Backend = LocalBackend.for_project(Place(folder, folder), processes)
        self.handlers: dict[str, Any] = {
            "open": self._open,
            "prepare": self._prepare,
            "discard": self._discard,
            "store": self._store,
            "scan": self._scan,
            "fetch": self._fetch,
            "now": time.time_ns,
            "untouched": self._untouched,
            "drop_bytecode": self._drop_bytecode,
            "stat": self._stat,
            "read": self._read,
            "replace": self._replace,
            "entries": lambda path, limit: self._disk.entries(Path(path), limit),
        }

    def place(self, tree: int, cwd: str) -> Place:
        return replace(self._trees[tree].place, cwd=Path(cwd))

    # The mirror

    def _open(self, tree: int, name: str, original: str) -> str:
        root = self._folder / str(tree) / "tree" / name
        root.mkdir(parents=True)
        # The user's own tree is guarded here too, since two machines can share a disk.
        self._trees[tree] = _FarTree(Place(root, root, Path(original)))
        return str(root)

    async def _prepare(self, tree: int, origin: int | None) -> None:
        """Make tests see the tree's own code. A copy of another tree gets its dependencies."""
        target = self._trees[tree]
        new, original = target.place.root, target.place.original
        assert original
        source = Place(original, original)
        if origin:
            known, source = self._trees[origin], self._trees[origin].place
            paths = [*known.passed_over, *known.files.paths]
            dependencies = await asyncio.to_thread(preparing.dependency_folders, source.root, paths)
            await preparing.FileCopier(source.root, new).copy_all(dependencies)
        env = preparing.environment(source, new, new.parents[1] / "startup")
        target.place = replace(target.place, env=env)

    async def _discard(self, tree: int) -> None:
        await asyncio.to_thread(discard, self._trees.pop(tree).place.root.parents[1])

    async def _store(self, tree: int, data: bytes, is_history: bool) -> None:
        target = self._trees[tree].history if is_history else self._trees[tree].files
        target.root.mkdir(exist_ok=True)
        await asyncio.to_thread(target.apply, data)

    async def _scan(self, tree: int, entered: list[str]) -> dict[str, Any]:
        own, wanted = self._trees[tree], set(entered)
        root = own.place.root

        def looks_generated(path: str) -> bool:
            is_below_such = not wanted.isdisjoint(folders_above([path]))
            is_such = is_generated(f"{path}/") or has_generated_marker(root / path)
            return (is_such or is_below_such) and path not in wanted

        changed, own.passed_over = await asyncio.to_thread(own.files.scan, looks_generated)
        facts = {path: _facts_of(root / path) for path in own.passed_over if path != ".git"}
        return {"changed": changed, "passed_over": facts}

    async def _fetch(self, tree: int, paths: list[str] | None) -> bytes:
        """Return the first batch of these paths or, without any, the next. The last is empty."""
        own = self._trees[tree]
        if paths is not None:
            own.outgoing = own.files.batches(paths)
        return await asyncio.to_thread(next, own.outgoing, b"")

    async def _untouched(self, tree: int, paths: list[str], since: int) -> list[str]:
        def is_untouched(path: str) -> bool:
            with suppress(OSError):
                file = self._trees[tree].place.root / path
                is_folder = file.is_dir()
                return not (
                    has_changed(file, since) if is_folder else file.stat().st_ctime_ns > since
                )
            return False

        return await asyncio.to_thread(lambda: list(filter(is_untouched, paths)))

    async def _drop_bytecode(self, tree: int) -> None:
        files = self._trees[tree].files
        await asyncio.to_thread(bytecode.drop_stale, files.root, list(files.paths))

    # The files that are not mirrored

    async def _stat(self, path: str) -> tuple[str, FileKind, int]:
        real, kind, size = await self._disk.stat(Path(path))
        return str(real), kind, size

    async def _read(self, path: str, start: int, limit: int) -> bytes:
        self._secrets.source.refresh(path)
        return await self._disk.read(Path(path), start, limit)

    async def _replace(self, path: str, via: str, data: bytes, size_before: int | None) -> bool:
        """`data` is the content before, if there was any, and then the content after."""
        before = None if size_before is None else data[:size_before]
        file = FileInfo(Path(path), "missing" if before is None else "file")
        return await self._disk.replace(file, Path(via), before, data[size_before or 0 :])


def _facts_of(path: Path) -> Unmirrored:
    has_rule = False
    with suppress(OSError):
        if (path / ".gitignore").is_file():
            rules = (path / ".gitignore").read_bytes()
            has_rule = b"*" in rules.splitlines() and b"!" not in rules
    is_dependencies = path.name == "node_modules" or os.path.lexists(path / "pyvenv.cfg")
    return Unmirrored(is_dependencies, has_generated_marker(path), has_rule)
