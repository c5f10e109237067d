"""Sums up the results, for report.md and for the terminal."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from oceancode import Json, format_duration
from oceancode_batch.dispatch import OUT_OF_MONEY
from oceancode_batch.ledger import Ledger
from oceancode_batch.tasks import Entry
from oceancode_batch.wording import dollars, ending, one_line

_Z = 1.959964


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """Return the 95 % interval of a rate."""
    middle = (successes + _Z**2 / 2) / (trials + _Z**2)
    spread = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    half = spread / (trials + _Z**2)
    return max(0, middle - half), min(1, middle + half)


class Summary:
    def __init__(
        self, entries: Sequence[Entry], results: Iterable[Json], ledger: Ledger, cap: float | None
    ) -> None:
        """`results` begins with one for each of the `entries`."""
        self._ledger, self._cap, self._total = ledger, cap, len(entries)
        self.reasons, self.left, self._models = Counter[str](), Counter[str](), Counter[str]()
        self._checked = self._solved = self._claimed = self._false = self._others = 0
        self._timed_out = 0
        self._cost_of_checked = 0.0
        for index, result in enumerate(results):
            if index >= len(entries):
                self._others += 1
            elif result.get("left"):
                self.left[result["reason"]] += 1
            else:
                self._add(result)

    def lines(self) -> Iterator[str]:
        finished = self.reasons.total()
        yield f"Finished: {finished} of {self._total} tasks{_listed(self.reasons)}."
        if self.left:
            remedy = "A higher --max-cost" if OUT_OF_MONEY in self.left else "The same command"
            yield (
                f"Left: {self.left.total()}{_listed(self.left)}. {remedy} takes them up. "
                "They are in no rate below, and may be the harder ones."
            )
        if self._checked:
            low, high = wilson(self._solved, self._checked)
            yield (
                f"Solved: {self._solved} of {self._checked} ({self._solved / self._checked:.0%}; "
                f"95% interval {low:.0%} to {high:.0%})."
            )
            yield f'False "done": {self._false} of {self._claimed} that said done.'
        if self._timed_out:
            yield (
                f"Unsolved because `verify` timed out: {self._timed_out}. If it is only slow, "
                "raise --verify-time, and delete those lines of results.jsonl."
            )
        if unchecked := finished - self._checked:
            yield (
                f"Not verified: {unchecked}. With no `verify`, a task counts as neither solved nor "
                'unsolved, and "done" is only the agent\'s word.'
            )
        yield from self._money()
        if self._models:
            yield f"Models: {', '.join(f'{m} ({n})' for m, n in self._models.most_common())}."
        if self._others:
            yield f"Not counted: the results of {self._others} tasks that have left the file."

    def _add(self, result: Json) -> None:
        self.reasons[result["reason"]] += 1
        self._models[one_line(str(result.get("model")))] += 1
        if result["verified"] is not None:
            self._checked += 1
            self._solved += result["verified"]
            self._claimed += result["reason"] == "done"
            self._false += result["reason"] == "done" and not result["verified"]
            self._timed_out += bool(result.get("verify_timed_out"))
            self._cost_of_checked += result.get("cost") or 0

    def _money(self) -> Iterator[str]:
        ledger = self._ledger
        if ledger.unpriced:
            known = f" The others cost {dollars(ledger.total)}." if ledger.total else ""
            yield f"Cost: unknown, since a model has no known price.{known}"
            return
        cap = "" if self._cap is None else f" of a cap of {dollars(self._cap)}"
        assumed = f" Of that, {dollars(ledger.assumed)} is counted for lost attempts, with no bill."
        yield f"Cost: {dollars(ledger.total)}{cap}.{assumed if ledger.assumed else ''}"
        if self._solved:
            each = dollars(self._cost_of_checked / self._solved)
            yield f"Dollars a solved task: {each}, with the cost of the unsolved ones."


def markdown(summary: Summary, results: Iterable[Json]) -> Iterator[str]:
    yield "# Batch report\n\n"
    for line in summary.lines():
        yield f"- {_as_text(line) if line.startswith('Models') else line}\n"
    yield "\n| Task | Outcome | Steps | Time | Cost | Detail |\n|---|---|--:|--:|--:|---|\n"
    for result in results:
        cells = (
            _as_text(result["id"]),
            _as_text(ending(result)),
            str(result.get("steps", "")),
            format_duration(result.get("seconds", 0)),
            dollars(result.get("cost")),
            _as_text(result.get("detail", "")),
        )
        yield f"| {' | '.join(cells)} |\n"


def _listed(counts: Counter[str]) -> str:
    words = ", ".join(f"{number} {name}" for name, number in counts.most_common())
    return words and f" ({words})"


def _as_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
