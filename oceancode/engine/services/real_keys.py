"""Puts the secrets back into a model's text for a file, where it is certain which are meant."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from oceancode.redaction import KEY_HIDDEN, Secrets

_MOST_CONTEXT = 200


def with_real_keys(text: str, current: str, secrets: Secrets) -> str:
    """Put the keys back into each line of `text` that quotes a line of `current` without them."""
    if KEY_HIDDEN not in text or not (spans := secrets.spans(current)):
        return text
    file, lines = _File(current, spans, secrets), text.split("\n")
    bare = [line.strip() for line in lines]
    for quoted, start, stop in _runs(bare):
        if KEY_HIDDEN in quoted and lines[start] not in file.literal:
            for at, real in enumerate(file.real_lines(bare, start, stop), start):
                lines[at] = lines[at].replace(quoted, real, 1)
    return "\n".join(lines)


class _File:
    """A file's lines as a model sees them, and the secrets that each of them hides."""

    def __init__(self, text: str, spans: Sequence[tuple[int, int]], secrets: Secrets) -> None:
        self.literal = set(text.split("\n"))
        self._shown = [line.strip() for line in secrets.replace(text, spans).split("\n")]
        self._keys: defaultdict[int, list[str]] = defaultdict(list)
        line = done = 0
        for start, end in spans:
            line, done = line + text.count("\n", done, start), start
            self._keys[line].append(text[start:end])
        self._runs = [run for run in _runs(self._shown) if run[1] in self._keys]

    def real_lines(self, lines: list[str], start: int, stop: int) -> Sequence[str]:
        """Return what a run of equal lines stands for, or nothing if that is unclear."""
        quoted, size = lines[start], stop - start
        choices: list[tuple[tuple[int, int], tuple[str, ...]]] = []
        for first, is_whole in self._places(lines, start, stop):
            above = _shared(lines, self._shown, start - 1, first - 1, -1)
            below = _shared(lines, self._shown, stop, first + size, 1)
            # A label comes before its value, so what follows counts only where nothing precedes.
            fit = (above, below) if above or not start else (0, 0)
            if is_whole or fit > (0, 0):
                real = (self._unhidden(quoted, at) for at in range(first, first + size))
                choices += ((fit, each) for each in zip(*real, strict=False))
        best = max((fit for fit, _ in choices), default=None)
        meant = {real for fit, real in choices if fit == best}
        if len(meant) == 1:
            return meant.pop()
        # A line that quotes only one secret may be repeated.
        fitting = (at for at in self._keys if self._fits(quoted, at))
        every = {each for at in fitting for each in self._unhidden(quoted, at)}
        return [*every] * size if len(every) == 1 else ()

    def _places(self, lines: list[str], start: int, stop: int) -> Iterator[tuple[int, bool]]:
        """Yield where a run may begin in the file, and whether it has all the lines of that run.

        The lines of a private key all look alike. Only an edit's ends may cut such a run short.
        """
        size, after = stop - start, "".join(lines[stop : stop + 2])
        for _, first, last in self._runs:
            if not self._fits(lines[start], first):
                continue
            if last - first == size:
                yield first, True
            elif last - first > size and start == 0 and after:
                yield last - size, False
            elif last - first > size and start > 0 and not after:
                yield first, False

    def _fits(self, quoted: str, at: int) -> bool:
        # A bare mark says nothing of which key is meant, unless that is all that its line has.
        return quoted == self._shown[at] or (quoted != KEY_HIDDEN and quoted in self._shown[at])

    def _unhidden(self, quoted: str, at: int) -> Iterator[str]:
        """Yield the real text of each place where `quoted` stands in one line."""
        shown, keys, (head, *rest) = self._shown[at], self._keys[at], quoted.split(KEY_HIDDEN)
        if shown.count(KEY_HIDDEN) != len(keys):  # The line has those very words too.
            return
        found = -1
        while (found := shown.find(quoted, found + 1)) >= 0:
            own = keys[shown.count(KEY_HIDDEN, 0, found) :]
            yield head + "".join(key + piece for key, piece in zip(own, rest, strict=False))


def _runs(lines: list[str]) -> Iterator[tuple[str, int, int]]:
    """Yield each run of equal lines, with its start and its stop."""
    start = 0
    for line, run in groupby(lines):
        yield line, start, (start := start + len(list(run)))


def _shared(ours: list[str], theirs: list[str], one: int, other: int, step: int) -> int:
    """Count the lines that agree from these on. An edit's outermost line may be a part of one."""

    def agree(distance: int) -> bool:
        at, there = one + step * distance, other + step * distance
        if not (0 <= at < len(ours) and 0 <= there < len(theirs)):
            return False
        if at in (0, len(ours) - 1) and ours[at]:
            return (theirs[there].startswith if step > 0 else theirs[there].endswith)(ours[at])
        return ours[at] == theirs[there]

    return len(list(takewhile(agree, range(_MOST_CONTEXT))))
