"""Saves the state at some offset in the log, so that opening replays only the later events.

A checkpoint is only a short cut. The state is rebuilt from the whole log if the checkpoint is
missing, damaged or from another version, or if the log has since lost lines, as after a power cut.
"""

import pickle
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from oceancode.errors import CannotRun
from oceancode.paths import replace_file
from oceancode.protocol.events import FORMAT_VERSION
from oceancode.session.log import Log
from oceancode.session.state import State

_CHECKSUM_BYTES = 4


def save(log: Log, state: State) -> None:
    if log.error is None:
        with suppress(OSError):
            saved = pickle.dumps((log.end, log.fingerprint(log.end), state))
            replace_file(_path(log), _checksum(saved) + saved)


def load(log: Log) -> State:
    start, state = 0, State()
    with suppress(Exception):
        content = _path(log).read_bytes()
        if content[:_CHECKSUM_BYTES] == _checksum(content[_CHECKSUM_BYTES:]):
            end, fingerprint, saved = pickle.loads(content[_CHECKSUM_BYTES:])
            if end <= log.end and fingerprint == log.fingerprint(end):
                start, state = end, saved
    for event in log.forward(start):
        with suppress(LookupError):  # The event may refer to a line that was damaged.
            state.apply(event)
    if state.version > FORMAT_VERSION:
        name = log.path.parent.name
        raise CannotRun(f"session {name} was written by a newer Ocean Code; upgrade to open it")
    return state


def _path(log: Log) -> Path:
    return log.path.with_name("checkpoint")


def _checksum(saved: bytes) -> bytes:
    return zlib.crc32(saved, _state_version()).to_bytes(_CHECKSUM_BYTES)


@cache
def _state_version() -> int:
    """Return a checksum of the state's code. Its date would not do: some installers keep that."""
    files = (Path(__file__).with_name(name) for name in ("state.py", "records.py"))
    return zlib.crc32(b"".join(map(Path.read_bytes, files)))
