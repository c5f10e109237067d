"""Shares a bounded amount of checking among any number of paths."""

import time

_ALWAYS = 60
_IN_TURN = 40
_A_SECOND = 10_000
"""The longer the wait since the last turn, the more are due. This many take about 2 % of it."""


class Rotation:
    """The first paths are due every time, and the others in turn."""

    def __init__(self) -> None:
        self._paths: list[str] = []
        self._next, self._last_turn = _ALWAYS, time.monotonic()

    def add(self, path: str) -> None:
        self._paths.append(path)

    def due(self) -> list[str]:
        before, self._last_turn = self._last_turn, time.monotonic()
        count = _IN_TURN + int((self._last_turn - before) * _A_SECOND)
        if count >= len(self._paths) - _ALWAYS:
            return list(self._paths)
        start = self._next if self._next < len(self._paths) else _ALWAYS
        self._next = start + count
        return self._paths[:_ALWAYS] + self._paths[start : self._next]
