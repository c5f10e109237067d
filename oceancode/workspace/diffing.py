"""Lines up two versions of a text. difflib alone can take minutes over a large, repetitive one."""

import io
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher

MOST_DIFF_LINES = 5000
_CONTEXT = 3
_MOST_COMPARED = 200_000
_SMALL_GAP = 10_000
_EXACT_EFFORT = 500_000


def align_lines(old: list[str], new: list[str]) -> Sequence[tuple[str, int, int, int, int]]:
    """Line up two lists of lines, and return the opcodes as `difflib` spells them."""
    return Alignment(old, new).get_opcodes()


class Alignment(SequenceMatcher[str]):
    """A matcher that anchors on the lines which occur once in each version, as patience does."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new
        self._effort = _EXACT_EFFORT

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[list[int]] = []
        for i, j, size in self._runs(0, len(self._old), 0, len(self._new), anchor=True):
            if blocks and (i - blocks[-1][0], j - blocks[-1][1]) == (blocks[-1][2],) * 2:
                blocks[-1][2] += size
            elif size:
                blocks.append([i, j, size])
        return [*(Match(*each) for each in blocks), Match(len(self._old), len(self._new), 0)]

    def _runs(
        self, i: int, i_end: int, j: int, j_end: int, *, anchor: bool
    ) -> Iterator[tuple[int, int, int]]:
        head = tail = 0
        most = min(i_end - i, j_end - j)
        while head < most and self._old[i + head] == self._new[j + head]:
            head += 1
        while head + tail < most and self._old[i_end - tail - 1] == self._new[j_end - tail - 1]:
            tail += 1
        yield i, j, head
        i, i_end, j, j_end = i + head, i_end - tail, j + head, j_end - tail
        old, new = self._old[i:i_end], self._new[j:j_end]
        if 1 < (cells := len(old) * len(new)) <= min(_SMALL_GAP, self._effort):
            self._effort -= cells
            for a, b, size in SequenceMatcher(None, old, new, False).get_matching_blocks():
                yield i + a, j + b, size
        elif anchor:
            for a, b in [(i + a, j + b) for a, b in _anchors(old, new)]:
                yield from self._runs(i, a, j, b, anchor=False)
                yield a, b, 1
                i, j = a + 1, b + 1
            yield from self._runs(i, i_end, j, j_end, anchor=False)
        elif len(old) == len(new):
            yield from ((i + n, j + n, 1) for n, line in enumerate(old) if line == new[n])
        yield i_end, j_end, tail


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Find the longest series of unique lines that has the same order in both."""
    in_old, in_new = Counter(old), Counter(new)
    place = {line: j for j, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    piles: list[int] = []
    before: dict[int, int | None] = {}
    origin = {place[line]: i for i, line in enumerate(old) if line in place}
    for j in origin:
        pile = bisect_left(piles, j)
        before[j] = piles[pile - 1] if pile else None
        piles[pile : pile + 1] = [j]
    series, last = [], piles[-1] if piles else None
    while last is not None:
        series.append((origin[last], last))
        last = before[last]
    return series[::-1]


def unified(name: str, before: bytes | None, after: bytes) -> str:
    """Return the diff that the user sees. `before` is None for a file that does not exist yet."""
    if any(b"\0" in content[:8192] for content in (before or b"", after)):
        return f"Binary file {name} differs\n"
    passed, *parts = _changed_part(before or b"", after)
    if (length := max(part.count(b"\n") for part in parts)) > _MOST_COMPARED:
        return f"File {name} differs over {length:,} lines, too many to show\n"
    old, new = ([line.decode(errors="replace") for line in io.BytesIO(part)] for part in parts)
    shown = ["--- /dev/null\n" if before is None else f"--- a/{name}\n", f"+++ b/{name}\n"]
    for hunk in Alignment(old, new).get_grouped_opcodes(_CONTEXT):
        (_, i, _, j, _), (_, _, i_end, _, j_end) = hunk[0], hunk[-1]
        shown.append(f"@@ -{_span(passed + i, i_end - i)} +{_span(passed + j, j_end - j)} @@\n")
        for kind, i, i_end, j, j_end in hunk:
            shown += _marked(" " if kind == "equal" else "-", old[i:i_end])
            shown += _marked("+", [] if kind == "equal" else new[j:j_end])
    if len(shown) > MOST_DIFF_LINES:
        shown[MOST_DIFF_LINES:] = [f"[… {len(shown) - MOST_DIFF_LINES:,} more lines …]\n"]
    return "".join(shown)


def _changed_part(old: bytes, new: bytes) -> tuple[int, bytes, bytes]:
    """Count the lines before the first change's context, and cut each version to the changes."""
    most = min(len(old), len(new))
    head = bisect_left(range(1, most + 1), True, key=lambda n: not old.startswith(new[:n]))
    tail = bisect_left(range(1, most - head + 1), True, key=lambda n: not old.endswith(new[-n:]))
    start, end = head + 1, len(old) - tail
    for _ in range(_CONTEXT + 1):
        start = old.rfind(b"\n", 0, max(start - 1, 0)) + 1
        end = old.find(b"\n", end) + 1 or len(old)
    return old.count(b"\n", 0, start), old[start:end], new[start : end + len(new) - len(old)]


def _span(start: int, length: int) -> str:
    return f"{start + bool(length)},{length}"


def _marked(mark: str, some: list[str]) -> Iterator[str]:
    for line in some:
        yield mark + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")
