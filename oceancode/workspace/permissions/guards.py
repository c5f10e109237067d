"""The kinds of path that need consent even inside the project."""

import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from oceancode.paths import PROJECT_FOLDER
from oceancode.workspace.permissions.private_keys import KEY_WORD
from oceancode.workspace.sensitive import CREDENTIALS, HOOK_FILES

_STARTED_AT_LOGIN = "library/launchagents"


class Guard(NamedTuple):
    """`word` is the regex that finds this kind of path named in a rule's pattern."""

    reason: str
    word: str

    def is_named_by(self, pattern: str) -> bool:
        return bool(re.search(rf"(?:{self.word})(?![a-z])", pattern.lower()))


GIT = Guard("inside .git", r"\.git")
ENV = Guard("a .env file", r"\.env(rc)?")
OWN = Guard(
    "one of Ocean Code's own files", r"oceancode(\.json|/modes)|\.(config|local/share)/oceancode"
)
KEY = Guard("a private key", KEY_WORD)


def credential(path: Path, root: Path) -> Guard | None:
    """Return the guard of a path among the user's credentials, unless the project lies in those."""
    subject = _start(str(path))
    for start, name in _credentials(_home()):
        if subject.startswith(start) and not str(root).lower().startswith(start):
            return Guard("one of your credentials", re.escape(name.lower()))
    return None


def credentials_beneath(folder: Path) -> list[Path]:
    inside, home = _start(str(folder)), _home()
    found = (Path(home, name) for start, name in _credentials(home) if start.startswith(inside))
    return list(filter(os.path.lexists, found))


def home_setting(path: Path, root: Path) -> Guard | None:
    """Return the guard of a dotfile, if the project is the home folder or holds it."""
    home = _real_home(_home())
    if not (lies_in(home, root) and lies_in(path, home)):
        return None
    name = str(path.relative_to(home)).lower()
    top = (
        _STARTED_AT_LOGIN if f"{name}/".startswith(f"{_STARTED_AT_LOGIN}/") else name.split("/")[0]
    )
    if top in (".", PROJECT_FOLDER) or not top.startswith((".", _STARTED_AT_LOGIN)):
        return None
    return Guard("a setting in your home folder, which other programs obey", re.escape(top))


def hook_file(path: Path, folders: Iterable[Path]) -> Guard | None:
    """Return the guard of a hook file in one of `folders`, or of the place where its link leads."""
    for folder in folders:
        for name in HOOK_FILES:
            hook = f"{folder}/{name}"
            real = os.path.realpath(hook) if os.path.islink(hook) else hook  # noqa: PTH114
            if not _is_at(folder, _start(real)) and any(
                _is_at(path, _start(each)) for each in (hook, real)
            ):
                return Guard("a file that other programs take commands from", re.escape(name))
    return None


def lies_in(path: Path | str, folder: Path | str) -> bool:
    """`Path.is_relative_to` for absolute paths, which is slow for the dozens of calls in a step."""
    return f"{path}/".startswith(f"{str(folder).rstrip('/')}/")


def _home() -> str:
    return os.path.expanduser("~")  # noqa: PTH111 (never raises)


@functools.cache
def _real_home(home: str) -> Path:
    return Path(os.path.realpath(home))


@functools.cache
def _credentials(home: str) -> list[tuple[str, str]]:
    """Return each place of a credential, as named and with its links resolved, and its name."""
    places = [
        (_start(each), name)
        for name in CREDENTIALS
        for each in (f"{_real_home(home)}/{name}", os.path.realpath(f"{home}/{name}"))
    ]
    return list(dict.fromkeys(places))


def _start(path: str) -> str:
    return f"{path.lower().rstrip('/')}/"


def _is_at(path: Path, start: str) -> bool:
    """Return whether `path` is at or beneath `start`, in any case, since macOS ignores case."""
    return f"{path}/".lower().startswith(start)
