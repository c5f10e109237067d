"""Takes typed values from a server's entry, and keeps note of the keys that are not used."""

from __future__ import annotations

from typing import Any

from oceancode import Json

_LONGEST_SECONDS = 10**7


class Table:
    """Each method raises `ValueError`, naming the key, for a value of the wrong kind."""

    def __init__(self, written: object, place: str = "") -> None:
        if not isinstance(written, dict):
            raise ValueError(f"{place.rstrip('.') or 'it'} must be an object")
        self._left: Json = {key: each for key, each in written.items() if each is not None}
        self._place = place
        self._inner: list[Table] = []

    def __contains__(self, key: str) -> bool:
        return key in self._left

    def names(self) -> list[str]:
        return list(self._left)

    def unused(self) -> list[str]:
        inner = (key for table in self._inner for key in table.unused())
        own = (self._place + key for key, each in self._left.items() if each not in ({}, [], ""))
        return [*own, *inner]

    def skip(self, *keys: str) -> None:
        for key in keys:
            self._left.pop(key, None)

    def table(self, key: str) -> Table:
        self._inner.append(Table(self._left.pop(key, {}), f"{self._place}{key}."))
        return self._inner[-1]

    def text(self, key: str) -> str:
        return self._plain(key, self._take(key, "", str, "a string"))

    def flag(self, key: str, *, default: bool = False) -> bool:
        return bool(self._take(key, default, bool, "true or false"))

    def whole_number(self, key: str) -> int:
        return int(self._take(key, 0, int, "a whole number"))

    def items(self, key: str) -> list[Any]:
        return list(self._take(key, [], list, "a list"))

    def texts(self, key: str) -> list[str]:
        return [self._plain(f"{key}[{at}]", each) for at, each in enumerate(self.items(key))]

    def texts_by_name(self, key: str) -> dict[str, str]:
        named = self._take(key, {}, dict, "an object").items()
        return {self._plain(key, name): self._plain(f"{key}.{name}", each) for name, each in named}

    def duration(self, key: str, seconds_each: float) -> str:
        """Return a number of some unit as our own settings write it, or "" if it is not given."""
        if key not in self._left:
            return ""
        if isinstance(number := self._left.pop(key), str) and number.strip().isdecimal():
            number = float(number)
        if type(number) not in (int, float) or not number > 0:
            raise ValueError(f"{self._place}{key} must be a number above 0")
        seconds = min(number, _LONGEST_SECONDS / seconds_each) * seconds_each
        return f"{max(seconds, 0.001):.3f}".rstrip("0").rstrip(".") + "s"

    def _take(self, key: str, default: object, kind: type, in_words: str) -> Any:
        if type(value := self._left.pop(key, default)) is not kind:
            raise ValueError(f"{self._place}{key} must be {in_words}")
        return value

    def _plain(self, key: str, value: object) -> str:
        """A port or a switch that was written without quotes has only one meaning."""
        if isinstance(value, int):
            return str(value).lower()
        if not isinstance(value, str) or "\0" in value:
            raise ValueError(f"{self._place}{key} must be a string")
        return value
