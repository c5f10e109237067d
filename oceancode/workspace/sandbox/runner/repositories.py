"""Tells the user's repositories below the root from those that are nobody's work."""

import os
from contextlib import suppress

from oceancode.workspace.sandbox.runner.orders import Orders

_MARK = "user.oceancode.made"
"""This attribute goes with a `.git` through moves, and outlasts the sandbox."""


class Repositories:
    def __init__(self, orders: Orders) -> None:
        self._root, self._generated = f"{orders.root}/", frozenset(orders.generated_folders)
        self._is_on = orders.closed
        self._made: set[str] = set()
        """This serves on a disk that has no attributes."""
        self._unmarked: list[str] = []

    def note_new(self, path: str) -> None:
        """A command is about to make this path."""
        if self._is_on and path.endswith("/.git") and not os.path.lexists(path):
            self._made.add(path)
            self._unmarked.append(path)

    def mark_new(self) -> None:
        """Call this before each verdict, by when what was allowed earlier has been made."""
        while self._unmarked:
            with suppress(OSError):
                os.setxattr(self._unmarked.pop(), _MARK, b"", follow_symlinks=False)

    def guards(self, path: str) -> bool:
        """Whether this is in a `.git` of the user's."""
        folder, found, _ = f"{path}/".partition("/.git/")
        if not (found and self.watches(folder)) or f"{folder}/.git" in self._made:
            return False
        with suppress(OSError):
            os.getxattr(f"{folder}/.git", _MARK, follow_symlinks=False)
            return False
        return True

    def watches(self, folder: str) -> bool:
        """Whether a repository in this folder may be the user's."""
        names = folder.removeprefix(self._root).split("/")
        return self._is_on and folder.startswith(self._root) and self._generated.isdisjoint(names)
