"""The two guards that end work which is going nowhere."""

from __future__ import annotations

import json
import re
from collections import Counter

from oceancode.errors import Stop
from oceancode.model.messages import ToolCall, parse_arguments
from oceancode.text import headline

SLOW_CALL_SECONDS = 30
_REPEATS = 3
_IDLE_TURNS = 2
_MOST_POOR_ANSWERS = 3
_SIGHTINGS = 2
"""A second look at the same thing is news, since a cut may have taken the first away."""
_MOST_REMEMBERED = 2000
"""A call that was last made this many different calls ago is news again."""
_WARN_AFTER_STEPS = 25
_STOP_AFTER_STEPS = 40
_REPEATED = (
    "\n\n[This is the third identical call in a row with an identical result. "
    "Do something else: one more of the same will stop you.]"
)
_FRUITLESS = (
    f"\n\n[For {_WARN_AFTER_STEPS} steps, every call was refused or showed nothing new. Take "
    "another way, or end your turn and say what is in the way: more of this will stop you.]"
)
_DURATION = re.compile(r"\d[\d.]{0,12} ?m?s\b")


class DoomLoopGuard:
    """Stops an agent that repeats itself, goes in a circle, is always refused or says nothing."""

    def __init__(self) -> None:
        self._last: tuple[str, str, str] | None = None
        self._count = 0
        self._warned = False
        self._seen: Counter[int] = Counter()
        self._has_news = False
        self._fruitless_steps = 0
        self._refusal = ""
        self._poor_answers = 0

    def observe_poor_answer(self, fault: str) -> None:
        """Note a response that was neither an answer nor a call."""
        self._poor_answers += 1
        if self._poor_answers > _MOST_POOR_ANSWERS:
            raise Stop("no-progress", f"{self._poor_answers} times in a row, {fault}")

    def observe(self, call: ToolCall, result: str, seconds: float, refused: bool) -> str:
        """Note a call and its result, and return any warning to add to that result."""
        seen, is_slow = (call.name, _meaning(call.arguments), result), seconds >= SLOW_CALL_SECONDS
        if seen != self._last or is_slow:
            self._count, self._warned = 0, False
        self._last, self._refusal = seen, result if refused else ""
        self._count += not is_slow
        # The same failing tests take a little more or less time at each run.
        key = hash((*seen[:2], result[:-8000], _DURATION.sub("", result[-8000:])))
        self._has_news |= not refused and (is_slow or self._seen[key] < _SIGHTINGS)
        self._seen[key] = self._seen.pop(key, 0) + 1
        if len(self._seen) > _MOST_REMEMBERED:
            del self._seen[next(iter(self._seen))]
        if self._count == _REPEATS:
            return _REPEATED
        is_due = self._fruitless_steps == _WARN_AFTER_STEPS - 1 and not self._has_news
        return _FRUITLESS if is_due else ""

    def end_step(self) -> None:
        """Stop an agent that went on in the same way after it had seen the warning."""
        if self._warned and self._last:
            raise Stop("doom-loop", f"the same {self._last[0]} call kept giving the same result")
        self._warned = self._count >= _REPEATS
        self._fruitless_steps = 0 if self._has_news else self._fruitless_steps + 1
        self._has_news, self._poor_answers = False, 0
        if self._fruitless_steps >= _STOP_AFTER_STEPS:
            why = f"for {_STOP_AFTER_STEPS} steps, every call was refused or showed nothing new"
            last = self._refusal and f". The last was told: {headline(self._refusal, 300)}"
            raise Stop("doom-loop", why + last)


def _meaning(arguments: str) -> str:
    """Parse the arguments, since some models vary the spacing and key order of the same call."""
    try:
        return json.dumps(parse_arguments(arguments), sort_keys=True)
    except (ValueError, RecursionError):
        return arguments


class NoProgressGuard:
    def __init__(self) -> None:
        self._idle_turns = 0

    def observe(self, *, moved: bool, counts: bool) -> None:
        """Note that a turn has ended. Only turns that the engine itself asked for count."""
        self._idle_turns = 0 if moved else self._idle_turns + counts

    @property
    def tripped(self) -> bool:
        return self._idle_turns >= _IDLE_TURNS
