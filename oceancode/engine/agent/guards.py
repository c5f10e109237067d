"""The two guards that end work which is going nowhere."""

from __future__ import annotations

from oceancode.errors import Stop
from oceancode.model.messages import ToolCall, parse_arguments

SLOW_CALL_SECONDS = 30
_REPEATS = 3
_IDLE_TURNS = 2
_WARNING = (
    "\n\n[This is the third identical call in a row with an identical result. "
    "Do something else: one more of the same will stop you.]"
)


class DoomLoopGuard:
    def __init__(self) -> None:
        self._last: tuple[str, object, str] | None = None
        self._count = 0
        self._warned = False

    def observe(self, call: ToolCall, result: str, seconds: float) -> str:
        """Note a call and its result, and return any warning to add to that result."""
        seen = call.name, _meaning(call.arguments), result
        if seen != self._last or seconds >= SLOW_CALL_SECONDS:
            self._count, self._warned = 0, False
        self._last = seen
        self._count += seconds < SLOW_CALL_SECONDS
        return _WARNING if self._count == _REPEATS else ""

    def end_step(self) -> None:
        """Stop an agent that repeated the call after it had seen the warning."""
        if self._warned and self._last:
            raise Stop("doom-loop", f"the same {self._last[0]} call kept giving the same result")
        self._warned = self._count >= _REPEATS


def _meaning(arguments: str) -> object:
    """Parse the arguments, since some models vary the spacing and key order of the same call."""
    try:
        return parse_arguments(arguments)
    except ValueError:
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
