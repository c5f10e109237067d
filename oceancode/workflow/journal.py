"""A workflow's part of the log. A resume walks the tree again and finds its results here."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypedDict, cast

from oceancode.errors import Reason
from oceancode.model.messages import Json
from oceancode.protocol.events import WorkflowNoted
from oceancode.session.session import Session
from oceancode.session.state import WorkflowRecord
from oceancode.workflow.scope import Handoff


class Outset(TypedDict):
    """What is fixed when a workflow begins, whatever happens to files and settings afterwards."""

    diagram: Json
    caller: str
    test_command: str | None
    gist: str
    prompt_at: int | None
    """The place in the log of the prompt, if it has images."""
    badge: str | None
    chosen_mode: str


class Journal:
    def __init__(self, session: Session, record: WorkflowRecord) -> None:
        self._session, self._record = session, record
        self.id, self.task, self.mode = record.id, record.task, record.mode
        self.outset = cast(Outset, record.data)

    @classmethod
    def begin(cls, session: Session, task: str, mode: str, outset: Outset) -> Journal:
        id = session.next_id("w", "workflow_started")
        session.record(
            {"type": "workflow_started", "id": id, "task": task, "mode": mode, "data": {**outset}}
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
        """The values of this name, in the notes whose keys start with `under`."""
        notes = self._record.notes.items()
        return (data[name] for key, data in notes if name in data and key.startswith(under))

    def forget(self, key: str) -> None:
        """This step, and all that was done within it, is to be done again."""
        for each in [each for each in self._record.notes if f"{each}/".startswith(f"{key}/")]:
            self.note(each)

    def guide(self, guidance: str) -> None:
        self.note(f"guidance{len(self._record.notes)}", guidance=guidance)

    def warn(self, subject: str, warnings: Sequence[str]) -> None:
        """Kept until the end, since a later pass may mend what they are about."""
        key = f"warnings/{subject}"
        if warnings or self.get(key):
            self.note(key, warnings=list(warnings))

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(each for some in self.collect("warnings") for each in some))


def stored(handoffs: Iterable[Handoff]) -> list[list[str]]:
    return [list(each) for each in handoffs]


def restored(data: Iterable[Sequence[Any]]) -> list[Handoff]:
    return [Handoff(*each) for each in data]
