"""Tells which files no ignore rule can match, without starting git for each command."""

import asyncio
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from oceancode.workspace.local.git import GitError, Repository, join
from oceancode.workspace.local.snapshots.store import folders_above
from oceancode.workspace.local.undo.seen_files import stamp

_CHECK = ("check-ignore", "--no-index", "-z", "--stdin", "--verbose", "--non-matching")
_FIELDS_AN_ANSWER = 4
_MOST_PATHS = 100
_MOST_WATCHED = 1000


class IgnoreScreen:
    """Keeps one git waiting for questions, and replaces it when a file of rules changes."""

    def __init__(self, root: Path) -> None:
        self._root, self._repository = root, Repository.at(root)
        self._git: asyncio.subprocess.Process | None = None
        self._stamps: dict[str, int] = {}
        self._asking = asyncio.Lock()

    async def surely_not_ignored(self, paths: Collection[str]) -> set[str]:
        """The rest of `paths` may or may not be ignored: `ignoring.ignored` settles that."""
        async with self._asking:
            if not (self._repository and 0 < len(paths) <= _MOST_PATHS):
                return set()
            folders = [f"{self._root}/{each}" for each in folders_above(paths)]
            if any(os.path.lexists(f"{each}/.git") for each in folders):  # It has its own rules.
                return set()
            rules = [f"{each}/.gitignore" for each in (self._root, *folders)]
            rules += [f"{self._repository.common}/{name}" for name in ("info/exclude", "config")]
            try:
                if self._have_changed(rules):
                    await self._stop_git()
                self._git = self._git or await self._repository.start(*_CHECK, user_settings=True)
                return await _unmatched(self._git, paths)
            except (GitError, OSError, EOFError):  # git gives up on a path behind a link.
                await self._stop_git()
                return set()
            except asyncio.CancelledError:  # The next question must not get this one's answer.
                await self._stop_git()
                raise

    async def close(self) -> None:
        self._repository = None  # A late question must not start a git that nobody would end.
        async with self._asking:
            await self._stop_git()

    async def _stop_git(self) -> None:
        git, self._git = self._git, None
        if git:
            with suppress(ProcessLookupError):
                git.kill()
            await git.communicate()

    def _have_changed(self, rules: list[str]) -> bool:
        now = {file: _stamp(file) for file in rules}
        is_same = all(self._stamps.get(file, now[file]) == now[file] for file in now)
        is_kept = is_same and len(self._stamps) < _MOST_WATCHED
        self._stamps = self._stamps | now if is_kept else now
        return not is_kept


async def _unmatched(git: asyncio.subprocess.Process, paths: Collection[str]) -> set[str]:
    assert git.stdin and git.stdout
    # Without the `./`, git would read a leading colon as the start of a pattern.
    git.stdin.write(join(f"./{path}" for path in paths))
    found = set()
    for path in paths:
        source, *_ = [await git.stdout.readuntil(b"\0") for _ in range(_FIELDS_AN_ANSWER)]
        if source == b"\0":
            found.add(path)
    return found


def _stamp(file: str) -> int:
    try:
        return stamp(os.stat(file))  # noqa: PTH116 (This runs for every command that writes.)
    except OSError:
        return 0
