"""What travels through the tree: results from step to step, and a scope from outside in."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import field
from typing import Literal, NamedTuple

from oceancode.errors import Stop
from oceancode.records import record
from oceancode.workflow.check_results import Attempt
from oceancode.workspace.backend import Backend


class Handoff(NamedTuple):
    kind: Literal["report", "evidence"]
    """A report is an agent's own words. Evidence is what the engine or a check saw."""
    title: str
    text: str
    author: str = ""
    """The id of the agent that said this, and so need not hear it again."""

    def __str__(self) -> str:
        return f"## {self.title}\n{self.text}"


def joined(handoffs: Iterable[Handoff]) -> str:
    """Join results under their headings. A single result needs no heading."""
    every = list(handoffs)
    return every[0].text if len(every) == 1 else "\n\n".join(map(str, every))


class Base(NamedTuple):
    """The snapshots from which changes in a copy are measured."""

    tree: str | None = None
    with_ignored: str | None = None
    """This has the small ignored files too. A workflow that version 0.1 began has none."""


@record
class Scope:
    backend: Backend
    base: Base
    key: str = ""
    """The key of its results in the journal: a position that counts passes, such as `1/pass2`."""
    branch: str = ""
    """The number of the branch in each enclosing fan-out, such as `2` or `2.1`."""
    pass_label: str = ""
    """The words for the pass of the enclosing loop, such as `pass 2 of 10`."""
    passes: tuple[int, ...] = ()
    """The number of the pass in each enclosing loop, outermost first."""
    model: str | None = None
    gaps: Sequence[Handoff] = ()
    """The gaps that the enclosing loops still have open."""
    first_check: str = ""
    """The position at which a watched pass has done its work, and its checks begin."""
    attempts: Sequence[Attempt] = ()
    named: dict[str, list[Handoff]] = field(default_factory=dict)
    """The results of the steps that have an `id`."""

    def recalled(self, ids: Iterable[str]) -> list[Handoff]:
        return [each for id in ids for each in self.named.get(id, ())]


class CheckFailed(Exception):
    """A check failed. The nearest loop goes round, or the nearest fan-out marks its branch."""

    def __init__(self, what: str, gaps: Sequence[str], results: Sequence[Handoff]) -> None:
        super().__init__(what)
        self.what, self.gaps, self.results = what, list(gaps), list(results)

    def __str__(self) -> str:
        return f"{self.what}:{bullets(self.gaps)}" if self.gaps else self.what


class StepFailed(Stop):
    """An agent, set-up or check did not finish. That marks its branch, or else stops the run."""

    results: Sequence[Handoff] = ()
    """What the steps before this one had made."""


class FinalStop(Stop):
    """An ending that a resume could not change."""

    _is_final = True


def bullets(lines: Iterable[str]) -> str:
    return "".join(f"\n- {line}" for line in lines)
