"""The state as of some place in the log, so that opening replays only what came after.

It is only a short cut. One that is missing, damaged, from another version or made from a log
that has since lost lines, as after a power cut, is rebuilt.
"""

import pickle
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from oceancode.errors import CannotRun
from oceancode.paths import replace_file
from oceancode.protocol.events import FORMAT_VERSION
from oceancode.session import state as state_module
from oceancode.session.log import Log
from oceancode.session.state import State

_SEAL = 4


def save(log: Log, state: State) -> None:
    if log.error is None:
        with suppress(OSError):
            saved = pickle.dumps((log.end, log.fingerprint(log.end), state))
            replace_file(_path(log), _seal(saved) + saved)


def load(log: Log) -> State:
    start, state = 0, State()
    with suppress(Exception):
        content = _path(log).read_bytes()
        if content[:_SEAL] == _seal(content[_SEAL:]):
            end, fingerprint, saved = pickle.loads(content[_SEAL:])
            if end <= log.end and fingerprint == log.fingerprint(end):
                start, state = end, saved
    for event in log.forward(start):
        with suppress(LookupError):  # it refers to a line that was damaged
            state.apply(event)
    if state.version > FORMAT_VERSION:
        name = log.path.parent.name
        raise CannotRun(f"session {name} was written by a newer Ocean Code; upgrade to open it")
    return state


def _path(log: Log) -> Path:
    return log.path.with_name("checkpoint")


def _seal(saved: bytes) -> bytes:
    return zlib.crc32(saved, _stamp()).to_bytes(_SEAL)


@cache
def _stamp() -> int:
    """By content: some installers give every version's files the same date."""
    return zlib.crc32(Path(state_module.__file__).read_bytes())
