"""Keeps the head and tail of a command's output in memory, and saves long output to disk."""

import os
from collections import deque
from contextlib import suppress
from pathlib import Path

from oceancode.paths import private_dir
from oceancode.redaction import Secrets

SHOWN = 20_000
SAVED_PER_COMMAND = 16 * 2**20
SAVED_IN_ALL = 256 * 2**20

_END = SHOWN // 2 - 250  # This leaves room for the note between the head and the tail.


class OutputFolder:
    """The folder in which long output is saved. The oldest files make room for new ones."""

    def __init__(self, path: Path, secrets: Secrets) -> None:
        self.secrets = secrets
        self._path = path
        self._finished: deque[tuple[Path, int]] = deque()
        self._size = 0

    def new_file(self) -> Path:
        path = private_dir(self._path) / f"output-{os.urandom(5).hex()}.log"
        path.touch(mode=0o600, exist_ok=False)
        return path

    def keep(self, path: Path, size: int) -> None:
        self._finished.append((path, size))
        self._size += size
        while self._size > SAVED_IN_ALL:
            oldest, freed = self._finished.popleft()
            self._size -= freed
            with suppress(OSError):
                oldest.unlink()


class Capture:
    def __init__(self, folder: OutputFolder) -> None:
        self.size = 0
        self._folder = folder
        self._head = b""
        self._tail = b""
        self._path: Path | None = None
        self._saved = 0
        self._failure = ""

    def add(self, chunk: bytes) -> None:
        if self.size + len(chunk) > SHOWN:
            self._save(chunk if self.size > SHOWN else self._head + chunk)
        self.size += len(chunk)
        self._head += chunk[: SHOWN - len(self._head)]
        self._tail = (self._tail + chunk[-_END:])[-_END:]

    def close(self) -> None:
        if self._path:
            self._folder.keep(self._path, self._saved)

    def text(self) -> str:
        if self.size <= SHOWN:
            return self._head.decode(errors="replace")
        # Cut at a line's end where one is near.
        head = self._head[: self._head.rfind(b"\n", _END // 2, _END) + 1 or _END]
        tail = self._tail[self._tail.find(b"\n", 0, _END // 2) + 1 :]
        note = f"[… {self.size - len(head) - len(tail):,} bytes left out; {self._where_saved()} …]"
        start = head.decode(errors="replace").removesuffix("\n")
        return f"{start}\n{note}\n{tail.decode(errors='replace')}"

    def _where_saved(self) -> str:
        if self._saved == self.size:
            return f"the whole output is in {self._path}"
        if self._saved:
            return f"the first {self._saved:,} bytes are in {self._path}"
        return f"they could not be saved: {self._failure}"

    def _save(self, data: bytes) -> None:
        if self._failure or self._saved == SAVED_PER_COMMAND:
            return
        try:
            self._path = self._path or self._folder.new_file()
            data = data[: SAVED_PER_COMMAND - self._saved]
            _append_masked(self._path, self._saved, data, self._folder.secrets)
            self._saved += len(data)
        except OSError as error:
            self._failure = error.strerror or str(error)


def _append_masked(path: Path, size: int, data: bytes, secrets: Secrets) -> None:
    """Append `data` to the file with its secrets masked.

    A secret may be split across two chunks, so the end of the file is masked again too.
    """
    with path.open("r+b") as file:
        start = file.seek(max(0, size - secrets.longest))
        data = secrets.mask(file.read() + data)
        file.seek(start)
        file.write(data)
