"""Saves the state at some offset in the log, so that opening replays only the later events.

A checkpoint is only a short cut. The state is rebuilt from the whole log if the checkpoint is
missing, damaged or from another version, or if the log has since lost lines, as after a power cut.
"""

import pickle
import zlib
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path

from oceancode.errors import CannotRun
from oceancode.paths import replace_file
from oceancode.protocol.events import FORMAT_VERSION
from oceancode.session.log import Log
from oceancode.session.state import State

_CHECKSUM_BYTES = 4
_MILESTONE_BYTES = 400_000


def save(log: Log, state: State) -> None:
    _save(log, state, _path(log))


def keep_milestone(log: Log, state: State) -> None:
    """Before a prompt, keep a checkpoint for good, so that a rewind has little to replay."""
    if log.end > _MILESTONE_BYTES and log.end - max([0, *milestones(log)]) > _MILESTONE_BYTES:
        _save(log, state, log.path.with_name("milestones") / str(log.end))


def milestones(log: Log) -> dict[int, Path]:
    files = log.path.parent.glob("milestones/[0-9]*")
    return {int(file.name): file for file in files if file.name.isdecimal()}


def load(log: Log, until: int | None = None) -> State:
    """Return the state after the whole log, or after what lies before the offset `until`."""
    end = log.end if until is None else until
    start, state = _saved(log, _path(log), end) or _at_a_milestone(log, end) or (0, State())
    for event in takewhile(lambda event: event["at"] < end, log.forward(start)):
        with suppress(LookupError):  # The event may refer to a line that was damaged.
            state.apply(event)
    if state.version > FORMAT_VERSION:
        name = log.path.parent.name
        raise CannotRun(f"session {name} was written by a newer Ocean Code; upgrade to open it")
    return state


def _save(log: Log, state: State, file: Path) -> None:
    if log.error is None:
        with suppress(OSError):
            saved = pickle.dumps((log.end, log.fingerprint(log.end), state))
            replace_file(file, _checksum(saved) + saved)


def _saved(log: Log, file: Path, latest: int) -> tuple[int, State] | None:
    with suppress(Exception):
        content = file.read_bytes()
        if content[:_CHECKSUM_BYTES] == _checksum(content[_CHECKSUM_BYTES:]):
            end, fingerprint, state = pickle.loads(content[_CHECKSUM_BYTES:])
            if end <= latest and fingerprint == log.fingerprint(end):
                return end, state
    return None


def _at_a_milestone(log: Log, latest: int) -> tuple[int, State] | None:
    earlier = sorted(each for each in milestones(log).items() if each[0] <= latest)
    return _saved(log, earlier[-1][1], latest) if earlier else None


def _path(log: Log) -> Path:
    return log.path.with_name("checkpoint")


def _checksum(saved: bytes) -> bytes:
    return zlib.crc32(saved, _state_version()).to_bytes(_CHECKSUM_BYTES)


@cache
def _state_version() -> int:
    """Return a checksum of the state's code. Its date would not do: some installers keep that."""
    files = (Path(__file__).with_name(name) for name in ("state.py", "records.py", "roster.py"))
    return zlib.crc32(b"".join(map(Path.read_bytes, files)))
