"""A quick look at a project's files. Whatever cannot be read counts as absent."""

import json
import os
import re
import shutil
from collections import deque
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from oceancode import Json

LONGEST_READ = 500_000
MOST_ENTRIES = 20_000
_MOST_IN_A_FOLDER = 2000
_NOT_THE_PROJECTS_OWN = re.compile(
    r"\..*|node_modules|vendor|third[_-]party|target|build|_build|deps|dist|venv|site-packages"
    r"|__pycache__|examples?|fixtures|testdata"
)


def text_of(file: Path) -> str:
    """Return the start of a regular file. Opening a pipe would block."""
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open(encoding="utf-8-sig", errors="replace") as opened:
                return opened.read(LONGEST_READ)
    return ""


def program(name: str | Path) -> Path | None:
    found = shutil.which(name)
    return Path(found) if found else None


class ProjectFiles:
    def __init__(self, root: Path) -> None:
        self.root = root

    def has(self, *names: str) -> bool:
        return any(os.path.exists(self.root / name) for name in names)  # noqa: PTH110 (no raise)

    def text(self, *names: str) -> str:
        return "\n".join(text_of(self.root / name) for name in names)

    def json(self, name: str) -> Json:
        with suppress(ValueError, RecursionError):
            if isinstance(data := json.loads(self.text(name)), dict):
                return data
        return {}

    def like(self, pattern: str) -> list[str]:
        """List the files whose paths end in a match that begins a name."""
        wanted = re.compile(f"(?:^|/)(?:{pattern})$")
        return [path for path in self._paths if wanted.search(path)]

    @cached_property
    def _paths(self) -> list[str]:
        """The files nearest to the top, with folders of tests first, since the walk is bounded."""
        paths: list[str] = []
        folders, room = deque([""]), MOST_ENTRIES
        while folders and room > 0:
            folder = folders.popleft()
            if folder and self.has(f"{folder}pyvenv.cfg", f"{folder}conda-meta"):
                continue
            with suppress(OSError), os.scandir(self.root / folder) as entries:
                for entry in islice(entries, _MOST_IN_A_FOLDER):
                    room -= 1
                    if not entry.is_dir(follow_symlinks=False):
                        paths.append(folder + entry.name)
                    elif entry.name in ("test", "tests", "testing", "spec"):
                        folders.appendleft(f"{folder}{entry.name}/")
                    elif not _NOT_THE_PROJECTS_OWN.fullmatch(entry.name):
                        folders.append(f"{folder}{entry.name}/")
        return paths
