"""Reads TASKS.jsonl. A broken line is refused by its number, before anything has begun."""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from difflib import get_close_matches
from pathlib import Path
from typing import IO, Any, NamedTuple

from oceancode import CannotRun

LONGEST_LINE = 4_000_000
MOST_TASKS = 100_000
_MOST_FAULTS = 10
_WORDS = {"id", "repo", "ref", "mode", "model"}
"""A space around the value of one of these is a slip."""
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,199}")
_URL = re.compile(r"(?i)(https?|ssh|git|file)://[^-\s]\S*|([\w.][\w.-]*@)?\w[\w.-]+:(?!:|//)\S+")


@dataclass(frozen=True)
class Task:
    id: str
    prompt: str
    repo: str | None = None
    ref: str | None = None
    test_command: str | None = None
    verify: str | None = None
    mode: str | None = None
    model: str | None = None


class Entry(NamedTuple):
    """The little that is kept in memory for a task."""

    id: str
    digest: str
    """A result counts only for the task that has this digest."""
    offset: int

    @property
    def key(self) -> str:
        """The task's name in the ledger. What it cost before a change is not held against it."""
        return f"{self.id}@{self.digest}"


_KEYS = [each.name for each in fields(Task)]


def is_url(repo: str) -> bool:
    return bool(_URL.fullmatch(repo))


class Tasks:
    """The tasks as they were at the start. They wait in a file with no name, and not in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: list[Entry] = []
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            with path.open("rb") as file:
                self._read(file)
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise CannotRun(f"cannot read {path}: {error.strerror}; check its name") from None
            raise

    def load(self, entry: Entry) -> Task:
        self._spool.seek(entry.offset)
        return Task(**json.loads(self._spool.readline()))

    def folder(self, repo: str) -> Path:
        """Return the folder that a `repo` names, if it is no URL."""
        home = self.path.absolute().parent if self.path.is_file() else Path.cwd()
        return Path(os.path.realpath(home / os.path.expanduser(repo)))  # noqa: PTH111

    def close(self) -> None:
        self._spool.close()

    def _read(self, file: IO[bytes]) -> None:
        faults: list[str] = []
        first_at: dict[str, int] = {}
        for number, line in self._lines(file):
            try:
                task = _parsed(line)
                if (first := first_at.setdefault(task.id.lower(), number)) != number:
                    raise ValueError(f'line {first} has the id "{task.id}" too; give it another')
                self._keep(task)
            except ValueError as fault:
                faults.append(f"{self.path}: line {number}: {fault}")
            if len(faults) == _MOST_FAULTS:
                break
        if faults:
            raise CannotRun("\n".join(faults))
        if not self.entries:
            raise CannotRun(f'{self.path} has no task; a line is {{"id": "a", "prompt": "…"}}')

    def _lines(self, file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
        pieces = iter(lambda: file.readline(LONGEST_LINE + 1), b"")
        lines = (line for piece in pieces for line in _split_at_returns(piece))
        for number, raw in enumerate(lines, 1):
            if len(raw) > LONGEST_LINE:
                raise CannotRun(f"{self.path}: line {number}: it is over 4 MB; shorten it")
            if raw.startswith((b"\xff\xfe", b"\xfe\xff")):
                raise CannotRun(f"{self.path}: line {number}: it is UTF-16; save it as UTF-8")
            line = raw.removeprefix(b"\xef\xbb\xbf").strip()
            if line and not line.startswith((b"#", b"//")):
                if len(self.entries) == MOST_TASKS:
                    raise CannotRun(f"{self.path} has over {MOST_TASKS:,} tasks; split it")
                yield number, line

    def _keep(self, task: Task) -> None:
        line = json.dumps({key: value for key, value in asdict(task).items() if value}).encode()
        digest = hashlib.sha256(line).hexdigest()[:16]
        self.entries.append(Entry(task.id, digest, self._spool.tell()))
        self._spool.write(line + b"\n")


def _split_at_returns(piece: bytes) -> list[bytes]:
    """A piece that is too long may end in the middle of a line, so it stays whole."""
    return [piece] if len(piece) > LONGEST_LINE else piece.splitlines()


def _parsed(line: bytes) -> Task:
    line = re.sub(rb"(?:,\s*+)?\},?\Z", b"}", line)  # A comma after the last item is a slip.
    try:
        raw = json.loads(line.decode(), object_pairs_hook=_without_repeats, parse_int=_number)
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise ValueError(f"it is not JSON ({cause}); write each task on one line") from None
    except RecursionError:
        raw = None
    if not isinstance(raw, dict):
        raise ValueError('it is not a task; write it like {"id": "a", "prompt": "…"}')
    if type(raw.get("id")) is int:
        raw["id"] = str(raw["id"])
    for key in raw.keys() & _WORDS:
        raw[key] = raw[key].strip(" \t") if isinstance(raw[key], str) else raw[key]
    for key, value in raw.items():
        _check(key, value)
    for key in ("id", "prompt"):
        if raw.get(key) is None:
            raise ValueError(f'"{key}" is missing; every task needs an id and a prompt')
    return Task(**raw)


def _number(digits: str) -> int:
    """Only an id may be a number, and one this long is refused all the same."""
    return int(digits[:300])


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is there twice; remove one")
    return found


def _check(key: str, value: object) -> None:
    if key not in _KEYS:
        near = get_close_matches(key[:50].lower(), _KEYS, 1)
        hint = f'did you mean "{near[0]}"?' if near else f"the keys are {', '.join(_KEYS)}"
        raise ValueError(f"unknown key {json.dumps(key[:50])}; {hint}")
    if value is None:
        return
    if not isinstance(value, str):
        raise ValueError(f'"{key}" is not text; put it in quotes')
    if not value.strip():
        raise ValueError(f'"{key}" is blank; fill it in')
    if re.search("[\0\ud800-\udfff]", value):
        raise ValueError(f'"{key}" holds a NUL or half of a character; remove that')
    if key == "id" and not _ID.fullmatch(value):
        raise ValueError(
            f"the id {json.dumps(value[:60])} cannot name a file; use up to 200 letters, digits "
            "and . _ -, and begin with a letter or digit"
        )
    if key == "repo" and not is_url(value) and re.match(r"-|[\w+.-]*:(:|//)", value):
        raise ValueError('"repo" is neither a path nor an https, ssh, git or file URL; mend it')
    if key == "ref" and re.search(r"^[-^]|[\s:]|\.\.", value):
        raise ValueError('"ref" is not a branch, a tag or a commit; name one')
