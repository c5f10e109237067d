"""Describes a working tree for a model: its branch, its uncommitted work and its top level.

This blocks, so it is called in a thread. It may meet a stranger's repository, so git is kept from
running any program that the repository's settings name.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from oceancode.records import record
from oceancode.text import headline
from oceancode.workspace.local.git import Repository, git_environment

GIT_SECONDS = 1.0
"""All of git's work for one survey gets this long."""

_MOST_CHANGES = 20
_MOST_ENTRIES = 40
_MOST_JUDGED = 100
_MOST_SCANNED = 5000
_LONGEST_NAME = 100
_NO_PROGRAMS = ("core.fsmonitor=false", f"core.hooksPath={os.devnull}")
_NO_FILTER = ("clean=", "process=", "required=false")
_STATUS = (
    "status --porcelain=v1 -z --branch --no-ahead-behind --no-renames --untracked-files=normal "
    # To look inside a submodule, git would obey that one's own settings.
    "--ignore-submodules=dirty"
)
_UNDER_WAY = {
    "rebase-merge": "A rebase",
    "rebase-apply": "A rebase or `git am`",
    "MERGE_HEAD": "A merge",
    "CHERRY_PICK_HEAD": "A cherry-pick",
    "REVERT_HEAD": "A revert",
    "BISECT_LOG": "A bisection",
}


@record
class Survey:
    root: Path
    head: str
    """What `head_of` said."""
    entries: list[str]
    """The names at the top level. A folder's ends in a slash."""
    status: bytes | None
    """What `git status` printed, or None if it failed or took too long."""

    def text(self, may_name: Callable[[Path], bool]) -> str:
        def listed(lines: Sequence[tuple[str, str]], total: int, most: int) -> list[str]:
            allowed = (each for each in lines[:_MOST_JUDGED] if may_name(self.root / each[1]))
            shown = [mark + _quoted(name) for mark, name in islice(allowed, most)]
            return shown + ([f"({total - len(shown):,} not shown)"] if total > len(shown) else [])

        git = [self.head]
        if self.status is not None:
            header, *fields = self.status.split(b"\0", _MOST_JUDGED + 1)[:-1]
            changes = [(each[:3], each[3:]) for each in map(os.fsdecode, fields)]
            lines = listed(changes, self.status.count(b"\0") - 1, _MOST_CHANGES)
            git += ["No commits yet."] * header.startswith(b"## No commits yet")
            git.append("\n".join(["Uncommitted:", *lines]) if lines else "Nothing uncommitted.")
        elif self.head != _NO_GIT:
            git.append("Uncommitted work is unknown: `git status` failed or was slow.")
        top = listed([("", name) for name in self.entries], len(self.entries), _MOST_ENTRIES)
        more = " or more" * (len(self.entries) >= _MOST_SCANNED)
        return f"{' '.join(git)}\nTop level: {' '.join(top) or '(empty)'}{more}"


_NO_GIT = "Not a git repository."


def survey(root: Path) -> Survey:
    status = None
    if repository := Repository.at(root):
        with suppress(OSError, subprocess.SubprocessError):
            status = _status(repository)
    return Survey(root, head_of(root), _entries(root), status)


def branch_of(root: Path) -> str | None:
    """Name the branch that is checked out, or else the commit."""
    head = (repository := Repository.at(root)) and _read_head(repository)
    return (_branch_in(head) or head[:10]) if head else None


def head_of(root: Path) -> str:
    """Say what is checked out."""
    if (repository := Repository.at(root)) is None:
        return _NO_GIT
    if (head := _read_head(repository)) is None:
        return "The git branch is unknown."
    if branch := _branch_in(head):
        words = f"Git branch: {_quoted(branch)}."
    else:
        words = f"Git HEAD is detached{head and f' at {_quoted(head[:10])}'}."
    begun = (what for name, what in _UNDER_WAY.items() if os.path.lexists(repository.folder / name))
    return f"{words} {what} is in progress." if (what := next(begun, "")) else words


def _read_head(repository: Repository) -> str | None:
    """This is quick, since it usually reads one file."""
    try:
        with (repository.folder / "HEAD").open("rb") as file:
            head = os.fsdecode(file.read(1000)).strip()
        if head == "ref: refs/heads/.invalid":  # The refs are in a reftable.
            name = _git(repository, time.monotonic() + GIT_SECONDS, "branch", "--show-current")
            head = f"ref: {os.fsdecode(name).strip()}" if name else ""
    except (OSError, subprocess.SubprocessError):
        return None
    return head


def _branch_in(head: str) -> str:
    return head[4:].strip().removeprefix("refs/heads/") if head.startswith("ref:") else ""


def _status(repository: Repository) -> bytes | None:
    deadline = time.monotonic() + GIT_SECONDS
    # Git runs a file's filter to compare it with the index, and no one option turns them all off.
    keys = _git(repository, deadline, "config", "--list", "--name-only", "-z").split(b"\0")
    filters = {os.fsdecode(key).rpartition(".")[0] for key in keys if key.startswith(b"filter.")}
    if any("=" in name for name in filters):  # `-c` cannot name such a filter.
        return None
    off = [word for name in filters for each in _NO_FILTER for word in ("-c", f"{name}.{each}")]
    return _git(repository, deadline, *off, *_STATUS.split())


def _git(repository: Repository, deadline: float, *arguments: str) -> bytes:
    options = [word for each in _NO_PROGRAMS for word in ("-c", each)]
    return subprocess.run(
        ["git", f"--git-dir={repository.folder}", "--work-tree=.", *options, *arguments],
        cwd=repository.root,
        # The user's settings say what is ignored. A partial clone must not fetch what it lacks.
        env=git_environment(user_settings=True) | {"GIT_ALLOW_PROTOCOL": "none"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        timeout=deadline - time.monotonic(),
        check=True,
    ).stdout


def _entries(root: Path) -> list[str]:
    names = []
    with suppress(OSError), os.scandir(root) as entries:
        for each in islice((each for each in entries if each.name != ".git"), _MOST_SCANNED):
            names.append(each.name + "/" * each.is_dir(follow_symlinks=False))
    # If some must go, visible folders say the most about a project, and hidden files the least.
    return sorted(names, key=lambda name: (name[0] == ".", name[-1] != "/", name))


def _quoted(name: str) -> str:
    """Spell a name so that it stays one word, and cannot pass for a line of the prompt."""
    if re.fullmatch(r"[\w./@+-]+", name) and len(name) <= _LONGEST_NAME:
        return name
    return headline(json.dumps(name, ensure_ascii=not name.isprintable()), _LONGEST_NAME)
