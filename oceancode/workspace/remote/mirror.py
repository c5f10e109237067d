"""Keeps a copy's folder here in step with its folder on the far side.

All that is here goes there. All that appears there comes here, except what git ignores and a tool
can make again, such as `node_modules`, and large ignored files.
"""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from oceancode.errors import ToolError
from oceancode.text import format_size
from oceancode.workspace.generated import DEPENDENCY_FOLDERS, is_generated, is_test_output
from oceancode.workspace.local.copies.ignored_work import NESTED_HISTORY
from oceancode.workspace.local.git import GitError, Repository, join, split
from oceancode.workspace.local.snapshots import LARGEST_FILE, MOST_NEW_BYTES
from oceancode.workspace.remote import history
from oceancode.workspace.remote.line import Line, LineDropped
from oceancode.workspace.remote.tree import Tree


class Unmirrored(NamedTuple):
    """What the far side knows of a path that it has passed over."""

    is_dependencies: bool = False
    is_marked: bool = False
    """It holds a file such as `CACHEDIR.TAG`."""
    ignores_itself: bool = False


class Mirror:
    """If a transfer fails, the two ends no longer agree, and so the line is dropped."""

    def __init__(self, line: Line, number: int, root: Path) -> None:
        self.number = number
        self.steady = asyncio.Lock()
        """Hold this to change a file here, so that no transfer overwrites the change."""
        self._line, self._tree = line, Tree(root)
        self._repository = Repository.at(root)
        self._unmirrored: dict[str, Unmirrored] = {}
        self._ignored: dict[str, bool] = {}
        self._is_closed = False
        self._of_the_setup: set[str] = set()

    def has(self, path: Path) -> bool:
        """Whether this path, whose links are resolved, is the same file at both ends."""
        if not path.is_relative_to(self._tree.root):
            return False
        inside = path.relative_to(self._tree.root)
        names = map(str, (inside, *inside.parents))
        return not any(each == ".git" or each in self._unmirrored for each in names)

    def left_there(self) -> dict[str, bool]:
        """Describe what stays there, but for caches, and tell whether tests may rest on each."""
        left = {}
        for path, found in self._unmirrored.items():
            above, _, name = path.rpartition("/")
            if path in self._of_the_setup:
                continue
            if name == ".git":
                left[f"{NESTED_HISTORY} in {above}/"] = False
            elif found.is_dependencies:
                left[f"{path}/"] = True
            elif not (found.is_marked or name in DEPENDENCY_FOLDERS or is_test_output(f"{path}/")):
                left[path] = not (is_generated(f"{path}/") or path.endswith(".log"))
        return left

    @asynccontextmanager
    async def after_the_setup(self) -> AsyncIterator[None]:
        """What stays there is no loss if it was there before this block, and is still the same."""
        before, since = list(self._unmirrored), await self._line.call("now")
        try:
            yield
        finally:
            if before and not ((task := asyncio.current_task()) and task.cancelling()):
                with suppress(ToolError):
                    asking = self._line.call(
                        "untouched", tree=self.number, paths=before, since=since
                    )
                    self._of_the_setup = set(await asking)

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
        await asyncio.shield(whole())

    async def _send_history(self) -> None:
        if self._repository:
            with tempfile.TemporaryDirectory(dir=self._tree.root.parents[1]) as folder:
                packed = Tree(await history.pack(self._repository, Path(folder)))
                await self._send(packed, packed.scan().changed, is_history=True)

    async def _push(self) -> None:
        changed, _ = await asyncio.to_thread(self._tree.scan, self._unmirrored.__contains__)
        self._forget_rules_in(changed)
        await self._send(self._tree, changed, is_history=False)

    async def _send(self, tree: Tree, paths: Iterable[str], *, is_history: bool) -> None:
        batches = tree.batches(paths)
        while batch := await asyncio.to_thread(next, batches, b""):
            await self._line.call("store", batch, tree=self.number, is_history=is_history)

    async def _pull(self) -> None:
        wanted: list[str] = []
        while True:
            scan = await self._line.call("scan", tree=self.number, wanted=wanted)
            sizes: dict[str, int] = scan["changed"]
            known = self._tree.paths
            large = {p for p, size in sizes.items() if size > LARGEST_FILE and p not in known}
            # The small ones come first, since one of them may be a `.gitignore`.
            await self._receive({path: sizes[path] for path in sizes.keys() - large})
            found = {path: Unmirrored(*facts) for path, facts in scan["unmirrored"].items()}
            folders = [p for p, each in found.items() if not (each.ignores_itself or p in wanted)]
            folders = [path for path in folders if not path.lower().endswith("/.git")]
            work = await self._not_ignored([*large, *(f"{path}/" for path in folders)])
            await self._receive({path: sizes[path] for path in large & work})
            self._unmirrored = found | dict.fromkeys(large - work, Unmirrored())
            if not (more := [path for path in folders if f"{path}/" in work]):
                return
            wanted += more

    async def _receive(self, sizes: dict[str, int]) -> None:
        if sum(sizes.values()) > MOST_NEW_BYTES:
            largest = max(sizes, key=sizes.__getitem__)
            raise ToolError(f"over {format_size(MOST_NEW_BYTES)} is new there, such as {largest}")
        self._forget_rules_in(sizes)
        paths: list[str] | None = list(sizes)
        while sizes and (batch := await self._line.call("fetch", tree=self.number, paths=paths)):
            await asyncio.to_thread(self._tree.apply, batch)
            paths = None

    async def _not_ignored(self, paths: Collection[str]) -> set[str]:
        if self._repository and (new := [path for path in paths if path not in self._ignored]):
            asking = ("check-ignore", "--no-index", "-z", "--stdin")
            names = join(f"./{path}" for path in new)
            ignored = set(split(await self._repository.git(*asking, stdin=names, ok=(0, 1))))
            self._ignored |= {path: f"./{path}" in ignored for path in new}
        return {path for path in paths if not self._ignored.get(path, True)}

    def _forget_rules_in(self, changed: Iterable[str]) -> None:
        if any(path.endswith(".gitignore") for path in changed):
            self._ignored.clear()
