"""Keeps a copy's folder here in step with its folder on the far side."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from oceancode.errors import ToolError
from oceancode.paths import temporary_folder
from oceancode.text import format_size
from oceancode.workspace.local.git import GitError, Repository
from oceancode.workspace.local.snapshots import MOST_NEW_BYTES
from oceancode.workspace.remote import history
from oceancode.workspace.remote.line import Line, LineDropped
from oceancode.workspace.remote.mirror_rules import (
    MirrorRules,
    Unmirrored,
    described,
    is_ignore_file,
)
from oceancode.workspace.remote.tree import Tree


class Mirror:
    """If a transfer fails, the two ends no longer agree, and so the line is dropped."""

    def __init__(self, line: Line, number: int, root: Path, only_here: Collection[str]) -> None:
        """`only_here` are the folders that are not to be sent."""
        self.number = number
        self.steady = asyncio.Lock()
        """Hold this to change a file here, so that no transfer overwrites the change."""
        self._line, self._tree, self._only_here = line, Tree(root), only_here
        self._rules = MirrorRules(self._tree)
        self._only_there: dict[str, Unmirrored] = {}
        self._sent: set[str] = set()
        self._of_the_setup: set[str] = set()
        self._keeps_ours = self._is_closed = False

    def has(self, path: Path) -> bool:
        """Whether this path, whose links are resolved, is the same file at both ends."""
        if not path.is_relative_to(self._tree.root):
            return False
        inside = path.relative_to(self._tree.root)
        return not any(map(self._is_apart, map(str, (inside, *inside.parents))))

    def left_there(self) -> dict[str, bool]:
        found = self._only_there.items()
        return described({path: facts for path, facts in found if path not in self._of_the_setup})

    @contextmanager
    def keeping_ours(self) -> Iterator[None]:
        """Within this block, a pull takes back what was done to the mirrored files there."""
        self._keeps_ours = True
        yield
        self._keeps_ours = False

    @asynccontextmanager
    async def after_the_setup(self) -> AsyncIterator[None]:
        """What stays there is no loss if it was there before this block, and is still the same."""
        before, since = list(self._only_there), await self._line.call("now")
        try:
            yield
        finally:
            if before and not ((task := asyncio.current_task()) and task.cancelling()):
                with suppress(ToolError):
                    asked = {"tree": self.number, "paths": before, "since": since}
                    self._of_the_setup = set(await self._line.call("untouched", **asked))

    async def fill(self) -> None:
        await self._transfer(self._send_history)
        await self.push()

    async def push(self) -> None:
        await self._transfer(self._push)

    async def pull(self) -> None:
        await self._transfer(self._pull)

    async def close(self) -> None:
        """Have the far side discard its folder. Nothing is written here after this."""
        self._is_closed = True
        async with self.steady:
            with suppress(ToolError):
                await self._line.call("discard", tree=self.number)

    def _is_apart(self, path: str) -> bool:
        return path == ".git" or path in self._only_there or path in self._only_here

    async def _transfer(self, work: Callable[[], Awaitable[None]]) -> None:
        async def whole() -> None:
            async with self.steady:
                try:
                    if not self._is_closed:
                        await work()
                except (OSError, GitError, ToolError) as error:
                    cause = getattr(error, "strerror", None) or error
                    self._line.drop(f"the files could not be kept in step ({cause})")
                    raise LineDropped(self._line.dropped.result()) from None

        # Half a transfer would leave the ends at odds, so it goes on if its caller is stopped.
        task = asyncio.create_task(whole())
        task.add_done_callback(lambda _: task.cancelled() or task.exception())  # Nobody may wait.
        await asyncio.shield(task)

    async def _send_history(self) -> None:
        if repository := Repository.at(self._tree.root):
            with temporary_folder(self._tree.root.parents[1]) as folder:
                packed = Tree(await history.pack(repository, folder))
                await self._send(packed, packed.scan().changed)

    async def _push(self) -> None:
        changed, _ = await asyncio.to_thread(self._tree.scan, self._is_apart)
        self._rules.forget_rules_in(changed)
        self._sent.update(changed)
        await self._send(self._tree, changed)

    async def _send(self, tree: Tree, paths: Iterable[str]) -> None:
        batches, is_history = tree.batches(paths), tree is not self._tree
        while batch := await asyncio.to_thread(next, batches, b""):
            await self._line.call("store", batch, tree=self.number, is_history=is_history)

    async def _pull(self) -> None:
        rules = self._rules
        while True:
            scan = await self._line.call("scan", tree=self.number, entered=list(rules.entered))
            sizes: dict[str, int] = scan["changed"]
            folders = {path: Unmirrored(*facts) for path, facts in scan["passed_over"].items()}
            if not self._keeps_ours:  # The ignore files say what else is to come.
                await self._receive(
                    {path: sizes.pop(path) for path in [*filter(is_ignore_file, sizes)]}
                )
            if not await rules.enter_some_of(folders):
                break
        files = await rules.files_among({p: sizes[p] for p in sizes.keys() - self._sent})
        self._only_there = folders | dict.fromkeys(files, Unmirrored())
        mirrored = {path: sizes[path] for path in sizes.keys() - files}
        await (self._send(self._tree, mirrored) if self._keeps_ours else self._receive(mirrored))
        for outgrown in files.intersection(self._tree.paths):
            self._tree.remove(outgrown)

    async def _receive(self, sizes: dict[str, int]) -> None:
        if not sizes:
            return
        if sum(sizes.values()) > MOST_NEW_BYTES:
            largest = max(sizes, key=sizes.__getitem__)
            raise ToolError(f"over {format_size(MOST_NEW_BYTES)} is new there, such as {largest}")
        self._rules.forget_rules_in(sizes)
        # Nothing is applied until all is here, or a dropped line could leave half of a move.
        with tempfile.TemporaryFile(dir=self._tree.root.parent) as spool:
            lengths = []
            batch = await self._line.call("fetch", tree=self.number, paths=list(sizes))
            while batch:
                lengths.append(spool.write(batch))
                batch = await self._line.call("fetch", tree=self.number, paths=None)
            spool.seek(0)
            for length in lengths:
                await asyncio.to_thread(self._tree.apply, spool.read(length))
