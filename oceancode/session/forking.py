"""Makes a session whose log begins with a copy of another's, so that every offset still holds."""

from __future__ import annotations

import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from oceancode.errors import CannotRun
from oceancode.paths import private_dir, temporary_folder
from oceancode.protocol.events import LEAD, StoredEvent
from oceancode.records import record
from oceancode.session import checkpoint
from oceancode.session.log import Log, encode
from oceancode.session.state import State

_BLOB = re.compile(rb'{"\$blob":"([0-9a-f]{64})"}')
_CHUNK = 2**22
_STAYING_CHOICES = ("model", "effort", "access")
"""These stay as the user last chose them. The agent and the mode go back with their prompt."""
_JOBS_STAY = "This conversation was forked. These jobs belong to the original, not to you: {}."


@record
class Fork:
    parent: Path
    root: Path
    """The root of the project in which the fork will work."""
    now: float
    back: tuple[int, State] | None = None
    """For a rewind: the offset before which the log is copied, and the parent's state as it is."""
    later_runs: Collection[str] = ()
    """The parent's recordings from after that offset whose changes stay in the files."""
    news: Sequence[str] = ()
    """What the lead is told with the next prompt."""

    def store(self, folder: Path) -> Path:
        """Make the session in `folder`, where it appears whole or not at all."""
        try:
            with temporary_folder(self.parent, "fork-") as scratch:
                draft = private_dir(scratch / folder.name)
                self._fill(draft)
                private_dir(folder.parent)
                return draft.rename(folder)
        except OSError as error:
            raise CannotRun(
                f"cannot store the fork in {folder} ({error.strerror}); make room, and try again"
            ) from None

    def _fill(self, draft: Path) -> None:
        theirs = Log(self.parent)
        end, latest = self.back or (theirs.end, None)
        state = checkpoint.load(theirs, end)
        for name in _copy_lines(theirs.path, draft / theirs.path.name, end):
            _share(self.parent / "blobs" / name, draft)
        for offset, milestone in checkpoint.milestones(theirs).items():
            if offset <= end:
                _share(milestone, draft)
        log = Log(draft)
        log.open_for_writing()
        for event in self._first_events(draft.name, state, latest or state):
            event["t"] = round(self.now, 3)
            event["at"] = log.append(event, encode(event))
            state.apply(event)
        log.close()
        if log.error:
            raise log.error
        checkpoint.save(log, state)

    def _first_events(self, own_id: str, state: State, latest: State) -> Iterator[StoredEvent]:
        """Going back never lifts a bound, widens the access or lowers what has been spent."""
        jobs = ", ".join(f'{job["id"]} "{job["title"]}"' for job in state.jobs.values())
        yield {
            "type": "forked",
            "id": own_id,
            "root": str(self.root),
            "parent": str(self.parent),
            "bounds": latest.run.bounds,
            "runs": [
                {"id": run, "failure": why, "files": latest.recorded_files.get(run, [])}
                for run, why in latest.recordings.items()
                if run in self.later_runs
            ],
            "spent_since": round(latest.totals.known_cost - state.totals.known_cost, 8),
        }
        chosen = {key: latest.choices.get(key) for key in _STAYING_CHOICES}
        if any(state.choices.get(key) != value for key, value in chosen.items()):
            yield {"type": "chosen", "choices": chosen}
        if latest.bounds != state.bounds:
            yield {"type": "bounds", "bounds": latest.bounds}
        for runs, on in (latest.undone - state.undone, True), (state.undone - latest.undone, False):
            if runs:
                yield {"type": "undone", "runs": sorted(runs), "on": on}
        if latest.given_title != state.given_title:
            yield {"type": "titled", "title": latest.given_title}
        for text in (*self.news, *([_JOBS_STAY.format(jobs)] if jobs else ())):
            yield {
                "type": "queued",
                "id": f"q{state.counts['queued'] + 1}",
                "agent": LEAD,
                "sender": "engine",
                "text": text,
                "quiet": True,
            }


def _copy_lines(source: Path, target: Path, end: int) -> set[str]:
    """Copy a log up to the offset `end`, and return the names of the blobs that this part uses."""
    blobs: set[bytes] = set()
    target.touch(mode=0o600)
    with source.open("rb") as reader, target.open("wb") as writer:
        while chunk := reader.read(min(_CHUNK, end - reader.tell())):
            chunk += reader.readline(end - reader.tell())
            blobs.update(_BLOB.findall(chunk))
            writer.write(chunk)
    return {name.decode() for name in blobs}


def _share(file: Path, session: Path) -> None:
    """Such a file is never written again, so a link does as well as a copy."""
    target = private_dir(session / file.parent.name) / file.name
    with suppress(FileNotFoundError):  # The log says of a missing blob that it is missing.
        try:
            target.hardlink_to(file)
        except OSError:  # Not every disk has links.
            shutil.copy(file, target)
