"""Finds the plugins' entry points: those installed by themselves, and those in our own wheel."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import EntryPoint, distributions
from pathlib import Path

from oceancode.records import record

BUNDLED = str(Path(__file__).parents[1] / "_bundled")


@record
class Installed:
    point: EntryPoint
    bundled: bool
    replaces_bundled: bool = False
    """Whether this is a separate install of a bundled plugin, which it overrides."""

    @property
    def package(self) -> str:
        return self.point.dist.name if self.point.dist else ""

    @property
    def version(self) -> str:
        return self.point.dist.version if self.point.dist else ""

    def load(self) -> object:
        if not self.replaces_bundled:
            return self.point.load()
        # Python finds an editable install only after `sys.path`, where the bundled copy would win.
        sys.path.remove(BUNDLED)
        try:
            return self.point.load()
        finally:
            sys.path.append(BUNDLED)


def find_installed() -> list[Installed]:
    """Returns the bundled plugins or their replacements first, and then the rest by name."""
    if BUNDLED not in sys.path:
        sys.path.append(BUNDLED)
    separate = _scan([entry for entry in sys.path if entry != BUNDLED], bundled=False)
    by_name: dict[str, list[Installed]] = {}
    for found in (*separate, *_scan([BUNDLED], bundled=True)):
        same_id = by_name.setdefault(found.point.name, [])
        # Reading a package's name is slow, so only plugins with the same id are compared.
        if same := next((each for each in same_id if each.package == found.package), None):
            same.replaces_bundled |= found.bundled
        else:
            same_id.append(found)
    return sorted(
        (found for same_id in by_name.values() for found in same_id),
        key=lambda found: (not (found.bundled or found.replaces_bundled), found.point.name),
    )


def _scan(path: list[str], *, bundled: bool) -> Iterator[Installed]:
    for package in distributions(path=path):
        with suppress(TypeError, ValueError):  # Any package's metadata may be damaged.
            if "[oceancode]" in (package.read_text("entry_points.txt") or ""):
                for point in package.entry_points.select(group="oceancode"):
                    yield Installed(point, bundled)
