"""Tells which of many words a text holds, in a time that does not grow with their number."""

import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

_FEW = 24
"""Up to this many words, it is quicker to search for each."""


class WordIndex:
    def __init__(self) -> None:
        self._words: set[str] = set()
        self._sieves = (_Sieve(8, "Q"), _Sieve(4, "I"))
        self._tiny: list[str] = []
        self._sorted: list[str] | None = None
        self._joined = ""
        self._longest = 0

    def add(self, word: str) -> None:
        if word not in self._words:
            self._words.add(word)
            self._sorted, self._longest = None, max(self._longest, len(word))
            if not any(sieve.takes(word) for sieve in self._sieves):
                self._tiny.append(word)

    def within(self, text: str) -> list[str]:
        likely = [*self._tiny, *(word for sieve in self._sieves for word in sieve.likely_in(text))]
        return [word for word in likely if word in text]

    def begun(self, text: str) -> int:
        """Return the length of the longest end of `text` that is a word, or the start of one."""
        words, tail = self._in_order(), text[max(0, len(text) - self._longest) :]
        for start in range(tail.rfind("\n") + 1, len(tail)):
            at = bisect_left(words, end := tail[start:])
            if at < len(words) and words[at].startswith(end):
                return len(end)
        return 0

    def around(self, piece: str) -> Iterator[tuple[str, str]]:
        """Yield what comes before `piece` and after it, in each word that holds it."""
        words = self._in_order()
        if piece in self._joined:
            yield from (word.partition(piece)[::2] for word in words if piece in word)

    def _in_order(self) -> list[str]:
        if self._sorted is None:
            self._sorted = sorted(self._words)
            self._joined = "\n".join(self._sorted)
        return self._sorted


class _Sieve:
    """Reads a text as whole numbers of `width` bytes each, and looks those up in a set.

    Wherever a word of `2 * width - 1` bytes lies, it covers one of those numbers entirely.
    """

    def __init__(self, width: int, code: Literal["I", "Q"]) -> None:
        self._width, self._code = width, code
        self._words: list[str] = []
        self._by_number: defaultdict[int, list[str]] = defaultdict(list)
        self._numbers: set[int] = set()
        self._indexed = 0

    def takes(self, word: str) -> bool:
        if fits := len(word) >= 2 * self._width - 1:
            self._words.append(word)
        return fits

    def likely_in(self, text: str) -> list[str]:
        if len(self._words) <= _FEW:
            return self._words
        self._index()
        data = memoryview(_bytes(text))
        numbers = data[: len(data) - len(data) % self._width].cast(self._code)
        found = self._numbers.intersection(numbers)
        return list({word for number in found for word in self._by_number[number]})

    def _index(self) -> None:
        width = self._width
        for word in self._words[self._indexed :]:
            end = _bytes(word)[1 - 2 * width :]  # Many tokens have the same start.
            for at in range(width):
                self._numbers.add(number := int.from_bytes(end[at : at + width], sys.byteorder))
                self._by_number[number].append(word)
        self._indexed = len(self._words)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
