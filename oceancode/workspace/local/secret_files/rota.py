"""Shares a fixed amount of checking among any number of paths."""

_ALWAYS = 60
_IN_TURN = 40


class Rota:
    """The first paths are due every time, and the others in turn."""

    def __init__(self) -> None:
        self._paths: list[str] = []
        self._next = _ALWAYS

    def add(self, path: str) -> None:
        self._paths.append(path)

    def due(self) -> list[str]:
        start = self._next if self._next < len(self._paths) else _ALWAYS
        self._next = start + _IN_TURN
        return self._paths[:_ALWAYS] + self._paths[start : self._next]
