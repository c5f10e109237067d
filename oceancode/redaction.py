"""Hides keys and other secrets. The log, the events and saved output all go through this."""

import json
import os
from collections.abc import Iterable

KEY_HIDDEN = "[key hidden]"
SHORTEST_KEY = 8
"""A shorter key is a placeholder, such as `none`, and hiding it would mangle ordinary text."""


class Secrets:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._spellings: list[str] = []
        for secret in secrets:
            self.add(secret)

    def __bool__(self) -> bool:
        return bool(self._spellings)

    @property
    def longest(self) -> int:
        """The length in bytes of the longest secret."""
        return max((len(os.fsencode(each)) for each in self._spellings), default=0)

    def add(self, secret: str) -> None:
        """Hide this secret from now on, both as it is and as JSON spells it."""
        if len(secret) >= SHORTEST_KEY and secret not in self._spellings:
            spellings = {*self._spellings, secret, json.dumps(secret)[1:-1]}
            # Longest first, or a secret within another would leave the rest of that one in view.
            self._spellings = sorted(spellings, key=len, reverse=True)

    def occur_in(self, text: str) -> bool:
        return any(each in text for each in self._spellings)

    def redact(self, text: str) -> str:
        for each in self._spellings:
            text = text.replace(each, KEY_HIDDEN)
        return text

    def mask(self, data: bytes) -> bytes:
        """Redact `data` without changing its length, so that a file can be patched in place."""
        for each in map(os.fsencode, self._spellings):
            data = data.replace(each, KEY_HIDDEN.encode().ljust(len(each), b"*")[: len(each)])
        return data
