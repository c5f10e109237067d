"""Keeps a copy's `sitecustomize` in force for a command that sets its own PYTHONPATH.

An environment outside the project is shared with the original, and its editable install leads
there. So each of its Python programs gets a launcher, which comes just before it on PATH.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from shlex import quote

from oceancode.paths import replace_file

EDITABLE_INSTALLS = (
    "lib/*/site-packages/*.pth",
    "lib/*/site-packages/*.egg-link",
    "lib/*/site-packages/_*editable*.py",
)
_FOLDER = "oceancode-launchers-"
_LAUNCHER = """#!/bin/sh
case :$PYTHONPATH: in
  *:{startup}:*) ;;
  *) PYTHONPATH={startup}${{PYTHONPATH:+:$PYTHONPATH}}; export PYTHONPATH ;;
esac
exec {program} "$@"
"""


def with_launchers(path: str, originals: Sequence[str], root: Path, startup: Path) -> str:
    """Write the launchers for the copy at `root`, and return PATH with their folders in it."""
    entries = []
    for number, entry in enumerate(path.split(os.pathsep)):
        folder = Path(entry)
        if folder.name.startswith(_FOLDER):  # It belongs to the copy of which this is a copy.
            continue
        is_shared = folder.is_absolute() and not folder.is_relative_to(root)
        if is_shared and _leads_to(folder.parent, originals):
            entries.append(str(own := startup / f"{_FOLDER}{number}"))
            for program in _python_programs(folder):
                script = _LAUNCHER.format(startup=quote(str(startup)), program=quote(str(program)))
                replace_file(own / program.name, os.fsencode(script))
                (own / program.name).chmod(0o700)
        entries.append(entry)
    return os.pathsep.join(entries)


def _leads_to(environment: Path, originals: Iterable[str]) -> bool:
    for pattern in EDITABLE_INSTALLS:
        with suppress(OSError):
            for file in environment.glob(pattern):
                text = os.fsdecode(file.read_bytes())
                if any(original in text for original in originals):
                    return True
    return False


def _python_programs(folder: Path) -> Iterator[Path]:
    for program in folder.glob("*"):
        with suppress(OSError):
            if program.is_file() and os.access(program, os.X_OK):
                with program.open("rb") as opened:
                    head = opened.read(500)
                if program.name.startswith("python") or (head[:2] == b"#!" and b"python" in head):
                    yield program
