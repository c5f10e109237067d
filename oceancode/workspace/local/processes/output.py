"""Keeps an excerpt of a command's output in memory, and saves long output to disk."""

import codecs
import os
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from oceancode.excerpts import Excerpt
from oceancode.paths import private_dir, replace_file
from oceancode.redaction import RedactedStream, Secrets
from oceancode.terminal import Screen

SHOWN = 20_000
SAVED_PER_COMMAND = 16 * 2**20
SAVED_IN_ALL = 256 * 2**20

_REFRESH_SECONDS = 0.05
"""During a flood of output, new secrets are looked for only this often."""


def with_remarks(output: str, remarks: str) -> str:
    return f"{output}\n{remarks}" if remarks and output[-1:] not in ("", "\n") else output + remarks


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
    """A command's output, as a terminal would show it, but without its secrets."""

    def __init__(self, folder: OutputFolder) -> None:
        self.size = 0
        """How many bytes the command has printed."""
        self._folder = folder
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._screen = Screen()
        self._secrets, self._stream = folder.secrets, RedactedStream(folder.secrets)
        self._known = 0
        """How many secrets were known when the file was begun."""
        self._refresh_at = 0.0
        self._excerpt = Excerpt(SHOWN)
        self._path: Path | None = None
        self._saved = 0
        self._failure = ""
        self._text: str | None = ""

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._text = None
        if settled := self._screen.write(self._decoder.decode(chunk)):
            if time.monotonic() >= self._refresh_at:
                self._refresh(settled)
            self._settle(self._stream.add(settled))

    def close(self) -> None:
        rest = self._screen.write(self._decoder.decode(b"", final=True)) + self._screen.text()
        if self._path or self._excerpt.size + len(rest) > SHOWN:
            self._refresh(rest)
        self._settle(self._stream.end(rest))
        self._screen = Screen()
        if self._path:
            if self._secrets.count > self._known:
                self._redact_again(self._path)
            self._folder.keep(self._path, self._saved)

    def text(self) -> str:
        if self._text is None:
            if ending := self._screen.text():
                self._refresh(ending)
            ending, remark = self._stream.glimpse(ending), ""
            if self._excerpt.size + len(ending) > SHOWN:
                # The file gets the rows that may still change too, until they are saved for good.
                remark = self._where_saved(self._save(ending))
            self._text = self._excerpt.text(ending, remark)
        return self._text

    def _refresh(self, text: str) -> None:
        self._secrets.source.refresh(text)
        self._refresh_at = time.monotonic() + _REFRESH_SECONDS

    def _redact_again(self, path: Path) -> None:
        """Hide the secrets that became known only after they were saved."""
        with suppress(OSError):
            saved = path.read_bytes().decode(errors="surrogateescape")
            if (shown := self._secrets.redact(saved)) != saved:
                replace_file(path, shown.encode(errors="surrogateescape"))

    def _settle(self, text: str) -> None:
        self._text = None
        if text and (self._path or self._excerpt.size + len(text) > SHOWN):
            self._saved = self._save(text)
        self._excerpt.add(text)

    def _where_saved(self, size: int) -> str:
        if size and not self._failure and size < SAVED_PER_COMMAND:
            return f"[{self._path} has the whole output.]"
        if size:
            return f"[{self._path} has the first {size:,} bytes.]"
        return f"[They could not be saved: {self._failure}]"

    def _save(self, text: str) -> int:
        """Write `text` after what is saved for good, and return the size of the file."""
        if self._failure or self._saved == SAVED_PER_COMMAND:
            return self._saved
        try:
            if self._path is None:
                self._path, self._known = self._folder.new_file(), self._secrets.count
            data = (text if self._saved else self._head() + text).encode()
            data = data[: SAVED_PER_COMMAND - self._saved]
            with self._path.open("r+b") as file:
                file.seek(self._saved)
                file.write(data)
                file.truncate()
            return self._saved + len(data)
        except OSError as error:
            self._failure = error.strerror or str(error)
            return self._saved

    def _head(self) -> str:
        """Return what came before the file was begun."""
        return self._secrets.redact(self._excerpt.text())
