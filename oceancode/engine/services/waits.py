"""Adds up how long each running call has waited for the user, which is not the call's own time."""

from collections.abc import Iterator
from contextlib import contextmanager

from oceancode.clock import Clock
from oceancode.records import record


@record
class _Wait:
    seconds: float = 0
    since: float = 0
    depth: int = 0
    """A call waits for its turn at the cards and then for its own card, and that counts once."""


class Waits:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._calls: dict[tuple[str, str | None], _Wait] = {}

    def expect(self, agent: str, call: str) -> None:
        self._calls[agent, call] = _Wait()

    @contextmanager
    def waiting(self, agent: str, call: str | None) -> Iterator[None]:
        wait = self._calls.get((agent, call)) or _Wait()
        if not wait.depth:
            wait.since = self._clock.now()
        wait.depth += 1
        try:
            yield
        finally:
            wait.depth -= 1
            if not wait.depth:
                wait.seconds += self._clock.now() - wait.since

    def take(self, agent: str, call: str) -> float:
        """Return the seconds that a call has waited, and forget the call."""
        wait = self._calls.pop((agent, call), None) or _Wait()
        return wait.seconds + (self._clock.now() - wait.since if wait.depth else 0)
