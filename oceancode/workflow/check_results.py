"""What a check answers, and the attempts that it may be shown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field

from oceancode.records import record


@record
class CheckResult:
    """A check's verdict."""

    passed: bool
    gaps: Sequence[str] = ()
    """What is still wrong, a line each. A loop goes round with these. Those of a check that passes
    all the same become warnings."""
    evidence: str = ""
    """What was seen, such as a command's output. The next steps are handed this."""
    summary: str = ""
    """A few words for the line that reports the check."""
    warnings: Sequence[str] = ()
    """Lines for the run's result. A later pass of the same check replaces them."""
    abort: bool = False
    """The whole workflow is to end, as when the user says no."""
    skipped: bool = False
    """There was nothing to check. The work goes on, and no result lists the check as passed."""
    ranking: Sequence[int] = ()
    """The numbers of `CheckContext.attempts`, best first."""
    reasons: Sequence[str] = ()
    """Why each attempt in `ranking` has its rank."""
    selected: int | None = None
    """The number of the attempt that comes back, for a check that selects a branch."""
    revised: str | None = None
    """A text that takes the place of the last report for all later steps, such as an edited one."""


@record
class Attempt:
    """What one branch of a fan-out made in its own copy."""

    number: int
    """The branch's number, from 1."""
    report: str
    diff: str
    files: list[str]
    patch: str
    """The path of a file for `git apply`, which outlives the copy."""
    models: list[str]
    cost: float | None
    checks: dict[str, bool] = field(default_factory=dict)
    evidence: str = ""
    """What the branch's checks saw."""
    failure: str = ""
    """Why the branch did not get through its steps."""
    rank: int | None = None
    reasons: str = ""
    rejected: bool = False
    """The check that ranked the attempts would keep none of them."""

    @property
    def letter(self) -> str:
        """The attempt's name for the user, which no rank or key can be mistaken for."""
        return letter(self.number)


def letter(number: int) -> str:
    return chr(ord("A") + (number - 1) % 26) * (1 + (number - 1) // 26)
