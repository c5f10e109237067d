"""Finds a project's secrets: in the environment, its files, its history and the home folder.

Unless its prompt may hold a secret, the first request waits only for what is near at hand. The rest
is read while the model thinks, and before any tool runs.
"""

from __future__ import annotations

import asyncio
import json
import os
import re
import time
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from oceancode.paths import SETTINGS_FILE, config_dir, main_tree
from oceancode.protocol.live import Event
from oceancode.redaction import Secrets, SecretSource
from oceancode.redaction.judging import secrets_of_variables
from oceancode.workspace.local.secret_files import names
from oceancode.workspace.local.secret_files.files import Files
from oceancode.workspace.local.secret_files.home import credential_files
from oceancode.workspace.local.secret_files.tree import Tree

_READ_AT_ONCE = 32_000
"""The start waits for this many bytes of the home folder's files."""
_REQUEST_HEAD_START = 0.5
_SEARCH_SECONDS = 3
_MOST_EXPECTED = 20
_MOST_NAMED = 50
_MAY_BE_PASTED = r"[\n=]|(?=\S{8})\S{0,7}\d|\S{7}\d|\S{20}"
"""Plain words hold no secret, so they do not wait for the search."""
_FOLDER_CHANGE = r"""(?:\bcd|\s-C) +["']?([\w./~@+-]+)"""


class SecretFinder(SecretSource):
    """Makes itself the source of `secrets`, and teaches them what is near at hand."""

    def __init__(self, secrets: Secrets, root: Path, cwd: Path) -> None:
        secrets.source = self
        self._root, self._cwd, self._files = root, cwd, Files(secrets)
        self._trees: dict[Path, Tree] = {}
        self._folders = [str(cwd), str(root)]
        """A path in a text may start from one of these."""
        self._expected: deque[str] = deque(maxlen=_MOST_EXPECTED)
        """The files that recent acts have named, and so may make."""
        self._timer: asyncio.TimerHandle | None = None
        self._search: asyncio.Task[None] | None = None
        self._history: asyncio.Task[None] | None = None
        self._home_is_due = False

        secrets.placeholders.update(cwd.parts)  # Hiding one of these would break every path.
        self._searched = [self._tree(root, cwd)]
        """The trees that are searched to their end."""
        self._files.follow(str(config_dir() / SETTINGS_FILE), "settings")
        if main := main_tree(root):  # Secrets stay behind there, where a command may read them.
            self._searched.append(self._tree(main, main))
        for folder in (main or root).parents:  # The dotenv libraries look there too.
            self._files.follow(f"{folder}/.env", "env")
        secrets.learn(secrets_of_variables(os.environ.items()))
        self._read_home(_READ_AT_ONCE)

    def refresh(self, text: str = "") -> None:
        self._files.check()
        for root, tree in list(self._trees.items()):
            if tree in self._searched:
                tree.check()
            elif root.is_dir():
                tree.give_up()  # A copy began with the project's own files, which are known.
                tree.check()
            else:
                del self._trees[root]
        self._read({*self._expected, *self._paths_in(text, self._folders)})
        for name, lines in names.diffs_in(text):
            if kind := names.kind_of(name):
                self._files.learn(kind, name, lines)

    async def prepare(self, act: str, root: Path | None = None, cwd: Path | None = None) -> None:
        root, cwd = root or self._root, cwd or self._cwd
        self._tree(root, cwd)
        self._folders = [str(cwd), str(root)]
        entered = [_joined(str(cwd), each) for each in re.findall(_FOLDER_CHANGE, act)[:3]]
        named = self._paths_in(act, [*self._folders, *entered])
        self._expected += (path for path in named if path not in self._expected)
        if self._home_is_due or self._unsearched():
            await asyncio.shield(self._searching())
        if "git" in act and re.search(r"\bgit\b", act):
            await asyncio.shield(self._reading_history())
        self._files.check()  # The act may print a file and then remove it.
        self._read(named)

    def learn_from_files(self, paths: Iterable[str]) -> None:
        self._read({f"{self._root}/{path}" for path in paths})

    def before_words(self, text: str) -> None:
        if re.search(_MAY_BE_PASTED, text):
            self.refresh(text)
            self.search_now()

    def learn_from_command(self, command: str) -> None:
        if command:
            self._files.learn("settings", SETTINGS_FILE, json.dumps({"test_command": command}))

    def follow(self, event: Event) -> None:
        """Search anew at the start of each run, since the user may have changed anything."""
        if event["type"] != "run_started":
            return
        if self._timer:
            self._timer.cancel()
            for tree in self._searched:
                tree.search_again()
            self._home_is_due = True
        self._timer = asyncio.get_running_loop().call_later(_REQUEST_HEAD_START, self._look_ahead)

    def search_now(self) -> None:
        """Finish the search, for a program that has no other work to do meanwhile."""
        deadline = time.monotonic() + _SEARCH_SECONDS
        self._read_home()
        while (tree := self._unsearched()) and time.monotonic() < deadline:
            tree.search_on()

    async def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        if tasks := [task for task in (self._search, self._history) if task and task.cancel()]:
            await asyncio.wait(tasks)

    def _tree(self, root: Path, cwd: Path) -> Tree:
        if root not in self._trees:
            self._trees[root] = Tree(str(root), str(cwd), self._files)
            self._trees[root].search_on()
        return self._trees[root]

    def _unsearched(self) -> Tree | None:
        return next((tree for tree in self._searched if not tree.is_searched), None)

    def _look_ahead(self) -> None:
        self._searching()
        self._reading_history()

    def _searching(self) -> asyncio.Task[None]:
        if self._search is None or self._search.done():
            self._search = asyncio.create_task(self._search_the_rest())
        return self._search

    async def _search_the_rest(self) -> None:
        deadline = time.monotonic() + _SEARCH_SECONDS
        if self._home_is_due:
            self._read_home()
            self._files.check(everything=True)
        while (tree := self._unsearched()) and time.monotonic() < deadline:
            tree.search_on()
            await asyncio.sleep(0)
        for tree in self._searched:
            tree.give_up()

    def _reading_history(self) -> asyncio.Task[None]:
        from oceancode.workspace.local.secret_files.history import learn_history

        self._history = self._history or asyncio.create_task(learn_history(self._root, self._files))
        return self._history

    def _read(self, paths: set[str]) -> None:
        for path in paths:
            if kind := names.kind_of(path.rpartition("/")[2]):
                self._files.follow(path, kind)

    def _read_home(self, most: float = float("inf")) -> None:
        self._home_is_due = False
        for path, size in credential_files():
            if size <= most:
                most -= self._files.follow(path, "credentials")
            else:
                self._home_is_due = True

    def _paths_in(self, text: str, folders: list[str]) -> set[str]:
        # A word with no slash is often code, such as `process.env`.
        named = sorted(names.paths_in(text), key=lambda each: "/" not in each)[:_MOST_NAMED]
        return {_joined(folder, path) for path in named for folder in folders}


def secrets_of_project(root: Path) -> Secrets:
    """Return a project's secrets, for a command that opens no session."""
    SecretFinder(secrets := Secrets(), root, root).search_now()
    return secrets


def _joined(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path)))  # noqa: PTH111, PTH118
