"""A workflow's part of the log. A resume walks the tree again and finds its results here."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NotRequired, TypedDict, cast

from oceancode.errors import Reason
from oceancode.model.messages import Json
from oceancode.protocol.events import WorkflowNoted
from oceancode.session.records import WorkflowState
from oceancode.session.session import Session
from oceancode.workflow.scope import Handoff

PREFLIGHT = "preflight"
"""The key of the note that is made once a workflow is ready for its first request."""


class FixedFacts(TypedDict):
    """What is fixed when a workflow begins, whatever happens to files and settings afterwards."""

    diagram: Json
    caller: str
    test_command: str | None
    gist: str
    """The conversation before the task."""
    prompt_at: int | None
    """The offset in the log of the prompt, if it has images."""
    began_at: NotRequired[int]
    """The log's length at that time."""
    badge: str | None
    chosen_mode: str


class Journal:
    def __init__(self, session: Session, record: WorkflowState) -> None:
        self._session, self._record = session, record
        self.id, self.task, self.mode = record.id, record.task, record.mode
        self.facts = cast(FixedFacts, record.data)
        self._in_full: dict[str, str] = {}

    @property
    def test_command(self) -> str | None:
        """The command from when the workflow began, or the one that the user has given since."""
        chosen: str | None = (self.get(PREFLIGHT) or {}).get("test_command")
        stored = chosen or (self.facts["test_command"] or "").strip() or None
        return stored and self._in_full.get(stored, stored)

    def recognise(self, *commands: str | None) -> None:
        """The log hides a command's secrets, so only the command itself can give them back."""
        redact = self._session.secrets.redact
        self._in_full |= {redact(each): each for each in commands if each}

    @property
    def race_models(self) -> list[str]:
        """The models that the user chose on the workflow's card, for its attempts in turn."""
        return list((self.get(PREFLIGHT) or {}).get("models", ()))

    @property
    def tests_failed_at(self) -> int | None:
        """When the tests failed their trial at the start, in nanoseconds, if they did."""
        moment: int | None = (self.get(PREFLIGHT) or {}).get("failed_at")
        return moment

    @classmethod
    def begin(cls, session: Session, task: str, mode: str, facts: FixedFacts) -> Journal:
        id = session.next_id("w", "workflow_started")
        session.record(
            {"type": "workflow_started", "id": id, "task": task, "mode": mode, "data": {**facts}}
        )
        return cls(session, session.state.workflows[id])

    def reopen(self) -> None:
        self._session.record(
            {
                "type": "workflow_started",
                "id": self.id,
                "task": self.task,
                "mode": self.mode,
                "data": {},
            }
        )

    def end(self, reason: Reason, *, resumable: bool) -> None:
        self._session.record(
            {"type": "workflow_ended", "id": self.id, "reason": reason, "resumable": resumable}
        )

    def get(self, key: str) -> Json | None:
        return self._record.notes.get(key)

    def note(self, key: str, line: str = "", /, **data: Any) -> Json:
        event: WorkflowNoted = {
            "type": "workflow_step",
            "id": self.id,
            "position": key,
            "data": data,
        }
        if line:
            event["line"] = line
        self._session.record(event)
        return self._record.notes[key]

    def collect(self, name: str, under: str = "") -> Iterator[Any]:
        """Yield the values of this name, in the notes whose keys start with `under`."""
        return (value for _, value in self.keyed(name, under))

    def keyed(self, name: str, under: str = "") -> list[tuple[str, Any]]:
        """List what `collect` yields, each value with its note's key."""
        notes = self._record.notes.items()
        return [(key, data[name]) for key, data in notes if name in data and key.startswith(under)]

    def forget(self, key: str) -> None:
        """Forget a step and all that was done within it, so that it is done again."""
        for each in [each for each in self._record.notes if f"{each}/".startswith(f"{key}/")]:
            self.note(each)

    def guide(self, guidance: str) -> None:
        self.note(f"guidance{len(self._record.notes)}", guidance=guidance)

    @property
    def guidance(self) -> list[str]:
        """All that the user has said since the workflow began."""
        return list(self.collect("guidance"))

    def warn(self, subject: str, warnings: Sequence[str], branch: str = "") -> None:
        """Keep warnings until the workflow ends, since a later pass may fix their cause."""
        key = f"warnings/{subject}@{branch}" if branch else f"warnings/{subject}"
        if warnings or self.get(key):
            self.note(key, warnings=list(warnings))

    def drop_warnings_of(self, branch: str) -> None:
        """Forget the warnings about a branch whose work does not come back."""
        for key, warnings in self.keyed("warnings"):
            if warnings and f"@{branch}." in f"{key}.":
                self.note(key, warnings=[])

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(each for some in self.collect("warnings") for each in some))


def stored(handoffs: Iterable[Handoff]) -> list[list[str]]:
    return [list(each) for each in handoffs]


def restored(data: Iterable[Sequence[Any]]) -> list[Handoff]:
    return [Handoff(*each) for each in data]
