"""The folder `--out`: its lock, the results and patches, and the attempts that await a choice."""

import fcntl
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from oceancode import CannotRun, Json, remove_tree
from oceancode_batch.files import append, save
from oceancode_batch.tasks import Entry

OWN = ".batch"
_NEEDED = ("id", "task", "reason", "verified")


class Folder:
    """An id cannot begin with a dot and gets `.patch` added, so it never names a file of ours."""

    def __init__(self, path: Path) -> None:
        self.shown, self.path = path, Path(os.path.realpath(path))
        self.own, self.results = self.path / OWN, self.path / "results.jsonl"
        self._index: dict[str, tuple[int, str]] = {}
        """The offset of each final result, and the digest of its task."""
        try:
            self._lock = self._claim()
        except OSError as error:
            raise CannotRun(f"cannot use {path}: {error.strerror}; choose another --out") from None

    def close(self) -> None:
        self._lock.close()

    def take_stock(self) -> None:
        """Read the results so far."""
        self.results.touch()
        with self.results.open("rb") as file:
            offset = 0
            for number, line in enumerate(file, 1):
                if (result := self._parsed(line, number)) and not result.get("left"):
                    self._index[result["id"].lower()] = offset, result["task"]
                offset += len(line)

    def is_done(self, entry: Entry) -> bool:
        return self._index.get(entry.id.lower(), (0, ""))[1] == entry.digest

    def set_aside_outdated(self, entries: Iterable[Entry]) -> list[str]:
        """Move what a task produced before it was changed to `earlier/`, and return those ids."""
        outdated = [e.id for e in entries if e.id.lower() in self._index and not self.is_done(e)]
        for id in outdated:
            line = self._line_at(self._index.pop(id.lower())[0])
            old = json.loads(line)
            (earlier := self.path / "earlier").mkdir(exist_ok=True)
            patch, name = self.patch(old["id"]), f"{old['id']}.{os.urandom(4).hex()}.patch"
            if patch.exists():
                patch.replace(earlier / name)
            append(earlier / "results.jsonl", json.dumps(old | {"patch": name}).encode())
        return outdated

    def add_result(self, entry: Entry, result: Json, patch: bytes) -> None:
        save(self.patch(entry.id), [patch])
        offset = append(self.results, json.dumps(result).encode())
        self._index[entry.id.lower()] = offset, entry.digest
        remove_tree(self._attempts(entry))

    def rewrite(self, entries: Iterable[Entry], left: Iterable[Json] = ()) -> None:
        """Put the results in the tasks' order. `left` has one for each task that is not done.

        Those of tasks that are no longer in the file are kept, at the end.
        """
        index: dict[str, tuple[int, str]] = {}
        stand_ins = iter(left)

        def lines() -> Iterator[bytes]:
            offset = 0
            for id in dict.fromkeys([*(entry.id.lower() for entry in entries), *self._index]):
                if id in self._index:
                    line = self._line_at(self._index[id][0]) + b"\n"
                    index[id] = offset, self._index[id][1]
                elif result := next(stand_ins, None):
                    line = json.dumps(result).encode() + b"\n"
                else:
                    continue
                offset += len(line)
                yield line

        save(self.results, lines())
        self._index = index

    def all_results(self) -> Iterator[Json]:
        with self.results.open("rb") as file:
            yield from map(json.loads, file)

    def patch(self, id: str) -> Path:
        return self.path / f"{id}.patch"

    def log(self, name: str) -> Path:
        (self.path / "logs").mkdir(exist_ok=True)
        return self.path / "logs" / name

    def keep_attempt(self, entry: Entry, number: int, outcome: Json) -> None:
        self._attempts(entry).mkdir(parents=True, exist_ok=True)
        save(self._attempts(entry) / f"{number}.json", [json.dumps(outcome).encode()])

    def has_attempt(self, entry: Entry, number: int) -> bool:
        return (self._attempts(entry) / f"{number}.json").exists()

    def attempt(self, entry: Entry, number: int) -> Json:
        outcome: Json = json.loads((self._attempts(entry) / f"{number}.json").read_bytes())
        return outcome

    def _attempts(self, entry: Entry) -> Path:
        return self.own / "attempts" / entry.digest

    def _line_at(self, offset: int) -> bytes:
        with self.results.open("rb") as file:
            file.seek(offset)
            return file.readline().removeprefix(b"\xef\xbb\xbf").strip()

    def _parsed(self, line: bytes, number: int) -> Json | None:
        try:
            result = json.loads(line)
            if isinstance(result["id"], str) and all(key in result for key in _NEEDED):
                return dict(result)
        except (ValueError, LookupError, TypeError, RecursionError):
            if not (line.strip() and line.endswith(b"\n")):  # A kill may tear the last line.
                return None
        raise CannotRun(
            f"{self.shown / 'results.jsonl'}: line {number} is not a result; mend it, or delete "
            "it to have its task done again"
        )

    def _claim(self) -> IO[bytes]:
        self.path.mkdir(parents=True, exist_ok=True)
        if not self.own.is_dir() and {*os.listdir(self.path)} - {".DS_Store"}:  # noqa: PTH208
            raise CannotRun(
                f"{self.shown} holds other files, and is not a batch's; give --out a new or empty "
                "folder"
            )
        self.own.mkdir(mode=0o700, exist_ok=True)
        lock = (self.own / "lock").open("ab")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            raise CannotRun(
                f"another batch is running in {self.shown}; wait for it, or choose another --out"
            ) from None
        if not (ignore := self.path / ".gitignore").exists():
            ignore.write_text("*\n")  # So no later batch's clone has these patches in it.
        return lock
