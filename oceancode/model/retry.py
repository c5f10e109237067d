"""This module is the one retry policy. Providers only say what kind of error they met."""

import random

from oceancode.model.provider import ProviderError
from oceancode.model.resets import LONGEST_RATE_LIMIT, believable

FIRST_WAIT = 0.5
LONGEST_WAIT = 60
OUTLASTED = "waiting that out would pass retry.give_up_seconds, so resume the session later"
_FEW_TRIES = 3
_GARBLED_TRIES = 6


def quota_wait(error: ProviderError) -> float | None:
    """Return the seconds until a spent quota is reset, or None if the error is of another sort."""
    wait = believable(error.retry_after) or 0
    return wait if error.kind == "transient" and wait > LONGEST_RATE_LIMIT else None


class Backoff:
    """A backoff chooses the waits between the tries of one request."""

    def __init__(self, give_up_seconds: float) -> None:
        self._left = give_up_seconds
        self._tries = 0
        self._garbled = 0

    def wait_after(self, error: ProviderError, *, has_answered: bool) -> float | None:
        """Return the seconds until the next try, or None to give up."""
        self._tries += 1
        self._garbled += error.kind == "garbled"
        if error.kind not in ("transient", "unreachable", "garbled"):
            return None
        # A server that has never answered is more likely a wrong address than an outage.
        if error.kind == "unreachable" and not has_answered and self._tries >= _FEW_TRIES:
            return None
        if self._garbled >= _GARBLED_TRIES:
            return None
        doubled: float = min(LONGEST_WAIT, FIRST_WAIT * 2 ** min(self._tries - 1, 10))
        # The jitter keeps agents that failed together from coming back together.
        wait = max(doubled * random.uniform(0.75, 1), believable(error.retry_after) or 0)
        self._left -= wait + error.waited
        return wait if self._left >= 0 else None
