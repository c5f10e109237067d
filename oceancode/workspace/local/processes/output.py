"""Keeps an excerpt of a command's output in memory, and saves long output to disk."""

import codecs
import os
from collections import deque
from contextlib import suppress
from pathlib import Path

from oceancode.excerpts import Excerpt
from oceancode.paths import private_dir
from oceancode.redaction import Secrets
from oceancode.terminal import Screen

SHOWN = 20_000
SAVED_PER_COMMAND = 16 * 2**20
SAVED_IN_ALL = 256 * 2**20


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
    """A command's output, as a terminal would show it."""

    def __init__(self, folder: OutputFolder) -> None:
        self.size = 0
        """How many bytes the command has printed."""
        self._folder = folder
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._screen = Screen()
        self._excerpt = Excerpt(SHOWN)
        self._path: Path | None = None
        self._saved = 0
        self._failure = ""
        self._text: str | None = ""

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._settle(self._screen.write(self._decoder.decode(chunk)))

    def close(self) -> None:
        self._settle(
            self._screen.write(self._decoder.decode(b"", final=True)) + self._screen.text()
        )
        self._screen = Screen()
        if self._path:
            self._folder.keep(self._path, self._saved)

    def text(self) -> str:
        if self._text is None:
            ending, remark = self._screen.text(), ""
            if self._excerpt.size + len(ending) > SHOWN:
                # The file gets the rows that may still change too, until they are saved for good.
                remark = self._where_saved(self._save(ending, for_good=False))
            self._text = self._excerpt.text(ending, remark)
        return self._text

    def _settle(self, text: str) -> None:
        self._text = None
        if text and (self._path or self._excerpt.size + len(text) > SHOWN):
            self._saved = self._save(text, for_good=True)
        self._excerpt.add(text)

    def _where_saved(self, size: int) -> str:
        if size and not self._failure and size < SAVED_PER_COMMAND:
            return f"[{self._path} has the whole output.]"
        if size:
            return f"[{self._path} has the first {size:,} bytes.]"
        return f"[They could not be saved: {self._failure}]"

    def _save(self, text: str, *, for_good: bool) -> int:
        """Write `text` after what is saved for good, and return the size of the file."""
        if self._failure or self._saved == SAVED_PER_COMMAND:
            return self._saved
        try:
            self._path = self._path or self._folder.new_file()
            data = (text if self._saved else self._excerpt.text() + text).encode()
            data = data[: SAVED_PER_COMMAND - self._saved]
            _write_masked(self._path, self._saved, data, self._folder.secrets, for_good)
            return self._saved + len(data)
        except OSError as error:
            self._failure = error.strerror or str(error)
            return self._saved


def _write_masked(path: Path, at: int, data: bytes, secrets: Secrets, for_good: bool) -> None:
    """Make `data` the end of the file from `at` on, with its secrets masked.

    A secret may be split across two pieces, so what comes just before is masked again too.
    """
    with path.open("r+b") as file:
        start = file.seek(max(0, at - secrets.longest))
        data = secrets.mask(file.read(at - start) + data)
        # Its first half must stay as it is for as long as the second may be written again.
        file.write(data[file.seek(start if for_good else at) - start :])
        file.truncate()
