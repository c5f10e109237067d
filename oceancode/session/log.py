"""A session's events, one JSON object a line, only ever appended. A line's offset is its `at`."""

from __future__ import annotations

import hashlib
import io
import json
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from oceancode.paths import replace_file
from oceancode.protocol.events import MailDelivered, StoredEvent
from oceancode.protocol.shapes import is_well_formed

LARGE = 16_000
"""A longer string is stored once, in `blobs/`, under its hash."""
_BLOCK = 65_536
_STEP = re.compile(rb'{"type":"(?:response|tool_result|reserved|spend)","agent":"(\w+)"')
encode = json.JSONEncoder(separators=(",", ":")).encode


class Log:
    """A last line that a kill tore is not part of the log, nor is a line that is not an event."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "log.jsonl"
        self.error: OSError | None = None
        """Why the last write failed. Its content is kept, and goes out with the next write."""
        self.damaged = False
        """Something that was read had to be passed over."""
        self._blobs = folder / "blobs"
        self._descriptor: int | None = None
        self._unwritten = b""
        self._written = self._last_line_end()

    @property
    def end(self) -> int:
        return self._written + len(self._unwritten)

    def open_for_writing(self) -> None:
        self._descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600)
        os.ftruncate(self._descriptor, self._written)

    def append(self, event: StoredEvent, line: str) -> int:
        """Add `event`, already encoded as `line`, and return its offset."""
        at = self.end
        if len(line) > LARGE:
            line = encode(self._spilled(event))
        self._unwritten += f"{line}\n".encode()
        self.flush()
        return at

    def flush(self) -> None:
        assert self._descriptor is not None
        try:
            done = 0
            while done < len(self._unwritten):
                done += os.pwrite(self._descriptor, self._unwritten[done:], self._written + done)
        except OSError as error:
            self.error = error
        else:
            self._written, self._unwritten, self.error = self.end, b"", None

    def force(self) -> None:
        """Make what has been written outlast a power cut."""
        assert self._descriptor is not None
        with suppress(OSError):
            os.fsync(self._descriptor)

    def close(self) -> None:
        if self._descriptor is not None:
            self.flush()
            self.force()
            os.close(self._descriptor)
            self._descriptor = None

    def read(self, offsets: list[int]) -> list[StoredEvent]:
        if not offsets:
            return []
        with self._reader() as file:
            lines = [(file.seek(at), file.readline()) for at in offsets]
        return [event for at, line in lines if (event := self._decode(line, at))]

    def messages(self, offsets: list[int]) -> list[MailDelivered]:
        return [event for event in self.read(offsets) if event["type"] == "message"]

    def forward(self, start: int = 0, agent: str | None = None) -> Iterator[StoredEvent]:
        return self.matching(lambda line: _concerns(line, agent), start)

    def matching(
        self, is_wanted: Callable[[bytes], object], start: int = 0
    ) -> Iterator[StoredEvent]:
        """Yield the events whose lines are wanted, and spare the decoding of the rest."""
        at, end = start, self.end
        with self._reader() as file:
            file.seek(start)
            while at < end and (line := file.readline()):
                if is_wanted(line) and (event := self._decode(line, at)):
                    yield event
                at += len(line)

    def backward(
        self, before: int | None = None, agent: str | None = None
    ) -> Iterator[StoredEvent]:
        with self._reader() as file:
            for at, line in _lines_backward(file, self.end if before is None else before):
                if _concerns(line, agent) and (event := self._decode(line, at)):
                    yield event

    def history(self, before: int, start: int | None, agent: str | None) -> Iterator[StoredEvent]:
        """Read forward from `start`, if that is given, and else back from `before`."""
        if start is not None:
            return self.forward(max(0, start), agent)
        return self.backward(min(before, self.end), agent)

    def fingerprint(self, end: int) -> int:
        """Hash the bytes just before `end`. The hash changes if earlier lines are lost or added."""
        with self._reader() as file:
            return zlib.crc32(file.read(end - file.seek(max(0, end - _BLOCK))))

    def _reader(self) -> IO[bytes]:
        if self._unwritten:
            return io.BytesIO(self.path.read_bytes()[: self._written] + self._unwritten)
        return self.path.open("rb") if self._written else io.BytesIO()

    def _last_line_end(self) -> int:
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            for at, line in _lines_backward(file, file.seek(0, os.SEEK_END)):
                return at + len(line) if line.endswith(b"\n") else at
        return 0

    def _decode(self, line: bytes, at: int) -> StoredEvent | None:
        with suppress(ValueError, RecursionError):
            event = json.loads(line, object_hook=self._filled if b'"$blob"' in line else None)
            if is_well_formed(event):
                return cast(StoredEvent, {"t": 0, **event, "at": at})
        self.damaged |= bool(line.strip())
        return None

    def _spilled(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._spilled(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._spilled(each) for each in value]
        if isinstance(value, str) and len(value) > LARGE:
            content = value.encode(errors="surrogatepass")
            name = hashlib.sha256(content).hexdigest()
            with suppress(OSError):  # The string then stays in the line, which waits for room.
                if self._blob(name) is None:
                    replace_file(self._blobs / name, content)
                return {"$blob": name}
        return value

    def _filled(self, value: dict[str, Any]) -> Any:
        name = value.get("$blob")
        if len(value) != 1 or not isinstance(name, str) or not name.isalnum():
            return value
        if (content := self._blob(name)) is None:
            self.damaged = True
            return "[this part of the session is missing from the disk]"
        return content.decode(errors="surrogatepass")

    def _blob(self, name: str) -> bytes | None:
        """Read a blob, or return None if it is missing or damaged, as after a power cut."""
        with suppress(OSError):
            content = (self._blobs / name).read_bytes()
            if hashlib.sha256(content).hexdigest() == name:
                return content
        return None


def _concerns(line: bytes, agent: str | None) -> bool:
    """Return False for another agent's step, which shows without the cost of decoding the line."""
    step = _STEP.match(line) if agent else None
    return step is None or step[1].decode() == agent


def _lines_backward(file: IO[bytes], end: int) -> Iterator[tuple[int, bytes]]:
    start, pending = end, b""
    while end > 0:
        line_start = pending.rfind(b"\n", 0, end - start - 1) + 1 if end > start else 0
        if line_start or start == 0:
            yield start + line_start, pending[line_start : end - start]
            end = start + line_start
        else:
            held = pending[: end - start]
            size = min(start, max(_BLOCK, len(held)))
            start = file.seek(start - size)
            pending = file.read(size) + held
