"""Finds the plugins' entry points: those installed by themselves, and those in our own wheel.

The entry points are read here, and not by `importlib.metadata`. That module would slow every start
and stay in memory, so it is loaded only to tell a package's name or version.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from oceancode.records import record
from oceancode.targets import load

if TYPE_CHECKING:
    from importlib.metadata import Distribution

BUNDLED = str(Path(__file__).parents[1] / "_bundled")


@record
class Installed:
    name: str
    target: str
    metadata_folder: Path
    bundled: bool
    replaces_bundled: bool = False
    """Whether this is a separate install of a bundled plugin, which it overrides."""

    @property
    def package(self) -> str:
        return self._distribution().name

    @property
    def version(self) -> str:
        return self._distribution().version

    def load(self) -> object:
        if not self.replaces_bundled:
            return load(self.target)
        # Python finds an editable install only after `sys.path`, where the bundled copy would win.
        sys.path.remove(BUNDLED)
        try:
            return load(self.target)
        finally:
            sys.path.append(BUNDLED)

    def _distribution(self) -> Distribution:
        from importlib.metadata import Distribution

        return Distribution.at(self.metadata_folder)


def find_installed() -> list[Installed]:
    """Returns the bundled plugins or their replacements first, and then the rest by name."""
    if BUNDLED not in sys.path:
        sys.path.append(BUNDLED)
    separate = _scan([entry for entry in sys.path if entry != BUNDLED], bundled=False)
    by_name: dict[str, list[Installed]] = {}
    for found in (*separate, *_scan([BUNDLED], bundled=True)):
        same_id = by_name.setdefault(found.name, [])
        # Reading a package's name is slow, so only plugins with the same id are compared.
        if same := next((each for each in same_id if each.package == found.package), None):
            same.replaces_bundled |= found.bundled
        else:
            same_id.append(found)
    return sorted(
        (found for same_id in by_name.values() for found in same_id),
        key=lambda found: (not (found.bundled or found.replaces_bundled), found.name),
    )


def _scan(path: list[str], *, bundled: bool) -> Iterator[Installed]:
    for folder in path:
        with suppress(OSError):
            names = os.listdir(folder or ".")  # noqa: PTH208 (Most names need no `Path`.)
            for name in sorted(
                each for each in names if each.endswith((".dist-info", ".egg-info"))
            ):
                yield from _entry_points(Path(folder, name), bundled=bundled)


def _entry_points(metadata_folder: Path, *, bundled: bool) -> Iterator[Installed]:
    with suppress(OSError, ValueError):  # Any package's metadata may be missing or damaged.
        text = (metadata_folder / "entry_points.txt").read_text(encoding="utf-8")
        for line in text.partition("[oceancode]\n")[2].partition("\n[")[0].splitlines():
            name, _, target = map(str.strip, line.partition("="))
            if target and not name.startswith(("#", ";")):
                yield Installed(name, target.partition("[")[0].strip(), metadata_folder, bundled)
