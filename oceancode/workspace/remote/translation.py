"""Paths as the far side spells them. Agents and the rules see only those of this machine."""

import glob
import os
from pathlib import Path

from oceancode.workspace.backend import Rights


class Translation:
    def __init__(self, root: Path, far_root: Path, far_home: Path) -> None:
        # Both roots end in the project's name, which a shell may spell in several ways.
        self._copy, self._far_copy = str(root.parent), str(far_root.parent)
        # The second pair keeps our own folder there from being taken for part of the home folder.
        self._pairs = [(self._copy, self._far_copy), (str(far_root.parents[2]),) * 2]
        homes = dict.fromkeys([str(Path.home()), os.path.realpath(Path.home())])
        self._pairs += [(home, str(far_home)) for home in homes if "/" not in (home, str(far_home))]

    def there(self, path: Path | str) -> str:
        return _moved(str(path), self._pairs)

    def here(self, path: str) -> Path:
        return Path(_moved(path, [(far, near) for near, far in self._pairs]))

    def command(self, line: str) -> str:
        return in_command(line, self._copy, self._far_copy)

    def rights(self, rights: Rights) -> dict[str, object]:
        pairs = [(glob.escape(near), glob.escape(far)) for near, far in self._pairs]
        # A pattern stays as well, since it may name a path of that machine, or of a shared disk.
        unreadable, unwritable = (
            list(dict.fromkeys([*(_moved(each, pairs) for each in patterns), *patterns]))
            for patterns in (rights.unreadable, rights.unwritable)
        )
        writable = list(map(self.there, rights.also_writable))
        moved = {"unreadable": unreadable, "unwritable": unwritable, "also_writable": writable}
        return rights._asdict() | moved

    def output(self) -> "Replacing":
        return Replacing(os.fsencode(self._far_copy), os.fsencode(self._copy))


class Replacing:
    """Replaces one text with another in a stream, whose chunks may end in the middle of it."""

    def __init__(self, old: bytes, new: bytes) -> None:
        self._old, self._new, self._held = old, new, b""

    def add(self, chunk: bytes) -> bytes:
        *whole, rest = (self._held + chunk).split(self._old)
        sizes = range(min(len(rest), len(self._old) - 1), 0, -1)
        cut = len(rest) - next((size for size in sizes if rest.endswith(self._old[:size])), 0)
        self._held = rest[cut:]
        return self._new.join([*whole, rest[:cut]])

    def within(self, text: str) -> str:
        return text.replace(os.fsdecode(self._old), os.fsdecode(self._new))

    def end(self) -> bytes:
        held, self._held = self._held, b""
        return held


def in_command(line: str, path: str, far_path: str) -> str:
    """Replace a path, whether it is quoted or has its spaces escaped."""
    return line.replace(path, far_path).replace(path.replace(" ", "\\ "), far_path)


def _moved(path: str, pairs: list[tuple[str, str]]) -> str:
    for old, new in pairs:
        if f"{path}/".startswith(f"{old}/"):
            return new + path.removeprefix(old)
    return path
