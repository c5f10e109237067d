"""What travels through the tree: results from step to step, and a scope from outside in."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Literal, NamedTuple

from oceancode.errors import Stop
from oceancode.records import record
from oceancode.workspace.place import Place

if TYPE_CHECKING:
    from oceancode.workflow.checks import Attempt


class Handoff(NamedTuple):
    kind: Literal["report", "evidence"]
    """An agent's own words, or what the engine or a check saw."""
    title: str
    text: str
    author: str = ""
    """The id of the agent that said it, which need not hear it again."""

    def __str__(self) -> str:
        return f"## {self.title}\n{self.text}"


def joined(handoffs: Iterable[Handoff]) -> str:
    """One needs no heading."""
    every = list(handoffs)
    return every[0].text if len(every) == 1 else "\n\n".join(map(str, every))


@record
class Scope:
    place: Place
    base: str | None
    """The snapshot from which changes in this copy are measured."""
    key: str = ""
    """Where in the log its results go: a position that also counts passes, such as `1/pass2`."""
    branch: str = ""
    """Its number in each fan-out around it, such as `2` or `2.1`."""
    lap: str = ""
    """`pass 2 of 10`, inside a loop."""
    model: str | None = None
    gaps: Sequence[Handoff] = ()
    """What the loops around it still have open."""
    first_check: str = ""
    """The position at which a watched pass has done its work, and its checks begin."""
    attempts: Sequence[Attempt] = ()
    named: dict[str, list[Handoff]] = field(default_factory=dict)
    """The results of the steps that have an `id`."""

    def recalled(self, ids: Iterable[str]) -> list[Handoff]:
        return [each for id in ids for each in self.named.get(id, ())]


class Unmet(Exception):
    """A check failed. The nearest loop goes round, or the nearest fan-out marks its branch."""

    def __init__(self, what: str, gaps: Sequence[str], results: Sequence[Handoff]) -> None:
        super().__init__(what)
        self.what, self.gaps, self.results = what, list(gaps), list(results)

    def __str__(self) -> str:
        return f"{self.what}:{bullets(self.gaps)}" if self.gaps else self.what


class Broken(Stop):
    """An agent or a set-up did not finish. That marks its branch; outside one, it stops the run."""


class Final(Stop):
    """An ending that a resume could not change."""


def bullets(lines: Iterable[str]) -> str:
    return "".join(f"\n- {line}" for line in lines)
