"""Gives each agent of a workflow a short title that tells it from its siblings and its past.

A title is the agent's name, its numbers, and its step's subject if it has one, as in `attempt B`,
`sceptic 1 of 3 (pass 2)` or `scout 2 of 3: Find the callers`. None repeats the task.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from oceancode.diagram import facts
from oceancode.diagram.tree import Diagram, FanOut, Placed, RunStep, lanes, placed, walk
from oceancode.text import headline, printable
from oceancode.workflow.check_results import letter

_LONGEST_SUBJECT = 48


class Fork(NamedTuple):
    """One branch of a fan-out."""

    number: int
    branches: Sequence[Sequence[Placed]]
    is_attempt: bool
    """Only one of the branches comes back, so the user knows them by their letters."""


class Titles:
    """The titles of the agents that the step at one position starts, in one pass."""

    def __init__(
        self, diagram: Diagram, checks: facts.Checks, position: str, passes: Sequence[int]
    ) -> None:
        self._diagram, self._checks, self._passes = diagram, checks, passes
        self._at, self._forks = _find(placed(diagram.steps), position, checks)
        self._name = facts.agent_of(self._at.step) or ""

    @property
    def attempt(self) -> str:
        """The letter of the attempt that the step belongs to, if it belongs to one."""
        return next((letter(fork.number) for fork in self._forks[::-1] if fork.is_attempt), "")

    def of(self, seat: int = 1) -> str:
        """Word the title. `seat` counts the agents of a check that starts several."""
        numbers, notes = [], []
        for fork in self._forks:
            if fork.is_attempt:
                numbers.append(letter(fork.number))
            elif sum(self._name in facts.agents_in(each) for each in fork.branches) > 1:
                numbers.append(f"{fork.number} of {len(fork.branches)}")
            else:
                notes.append(f"branch {fork.number}")
        seats = facts.agents_started(self._at.step, self._checks)
        if max(seat, seats) > 1:
            numbers.append(f"{seat} of {seats}" if seat <= seats else str(seat))
        if earlier := len(list(self._earlier_steps())):
            notes.append(f"round {earlier + 1}")
        if self._passes:
            notes.append(f"pass {'.'.join(map(str, self._passes))}")
        about = self._subject()
        if not (numbers or notes or about):
            notes.append(f"step {int(self._at.position) + 1}")
        words = [self._name, *numbers, *([f"({', '.join(notes)})"] if notes else [])]
        return " ".join(words) + (about and f": {about}")

    def _subject(self) -> str:
        step = self._at.step
        if not isinstance(step, RunStep):
            return ""
        return subject(step.prompt) or subject(step.id if step.id and step.id != step.run else "")

    def _earlier_steps(self) -> Iterator[Placed]:
        """Yield the agent's steps that come before this one, and not beside it."""
        path = self._at.path
        for other in takewhile(lambda each: each.path != path, walk(placed(self._diagram.steps))):
            shared = [a for a, _ in takewhile(_same, zip(path, other.path, strict=False))]
            if facts.agent_of(other.step) == self._name and shared[-1] != "branches":
                yield other


def subject(text: str) -> str:
    """Return the first words of a text. The cut falls between words, so it halves no secret."""
    line = " ".join(printable(text).strip().partition("\n")[0].lstrip("# ").split())
    if len(line) <= _LONGEST_SUBJECT:
        return line.rstrip(".:")
    whole_words = line[:_LONGEST_SUBJECT].rpartition(" ")[0].rstrip(".,:;")
    return f"{whole_words}…" if whole_words else headline(line, _LONGEST_SUBJECT // 4)


def _find(lane: Sequence[Placed], position: str, checks: facts.Checks) -> tuple[Placed, list[Fork]]:
    """Find the step at a position, and the branches that lead to it, outermost first."""
    for index, each in enumerate(lane):
        if each.position == position:
            return each, []
        for number, inner in enumerate(branches := lanes(each), 1):
            if any(f"{position}.".startswith(f"{step.position}.") for step in inner):
                found, forks = _find(inner, position, checks)
                if isinstance(each.step, FanOut):
                    is_attempt = each.step.copy and bool(facts.selector(lane, index, checks))
                    forks.insert(0, Fork(number, branches, is_attempt))
                return found, forks
    raise LookupError(position)


def _same(pair: tuple[object, object]) -> bool:
    return pair[0] == pair[1]
