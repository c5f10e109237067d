"""Shortens a long text to its head, its tail and the failures in between."""

from array import array
from collections import Counter
from copy import deepcopy
from typing import NamedTuple

from oceancode import failure_lines
from oceancode.failure_lines import MENTION, RANKS

_BLOCK = 2**16
_LINES_BEFORE, _LINES_AFTER, _INDENTED_AFTER = 2, 4, 30
_MOST_BEFORE, _MOST_AFTER = 400, 1600
_MOST_KEPT = 200
"""This many lines of each rank are kept to choose from."""
_MOST_ALIKE = 50
_MOST_JUDGED = 20_000
"""After this many lines of a rank no more are looked for, so that a flood stays cheap."""
_MARK = len("\n[… 999,999,999,999 characters left out …]\n")
_UNSHOWN = "[At least {:,} more failure lines are left out.]"


def excerpt(text: str, limit: int) -> str:
    """Shorten a text to `limit` characters: its head, its tail, and failures with their context.

    Each gap is marked with its size. Only a limit that is too small for one mark is exceeded.
    """
    if len(text) <= limit:
        return text
    return Excerpt(limit).text(text)


class _Piece(NamedTuple):
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class _Failure(NamedTuple):
    """Failures sort by their claim to be shown."""

    is_mention: bool
    is_repeat: bool
    rank: int
    line: _Piece
    context: _Piece


class Excerpt:
    """Makes the excerpt of a text that arrives in pieces, and holds only a bounded part of it."""

    def __init__(self, limit: int) -> None:
        self.size = 0
        self._limit = limit
        self._head = self._recent = ""
        self._searched = 0
        self._failures: list[_Failure] = []
        self._alike: Counter[str] = Counter()
        self._kept, self._judged = [0 for _ in RANKS], [0 for _ in RANKS]
        self._places = array("Q")
        """Where each verdict and error starts, kept or not."""

    def add(self, text: str) -> None:
        for at in range(0, len(text), _BLOCK):
            block = text[at : at + _BLOCK]
            self.size += len(block)
            self._head += block[: self._limit - len(self._head)]
            self._recent += block
            if self.size - self._searched > _BLOCK:
                # The last lines wait, since their context is still to come.
                stop = len(self._recent) - _MOST_AFTER
                self._search(self._recent.rfind("\n", stop - _MOST_AFTER, stop) + 1 or stop)
                self._recent = self._recent[-max(self._limit, 3 * _MOST_AFTER) :]

    def text(self, ending: str = "", remark: str = "") -> str:
        """Return the excerpt as if `ending` came last. `remark` follows the first mark."""
        if self.size + len(ending) <= self._limit:
            return self._head + ending
        whole = deepcopy(self)
        whole.add(ending)
        whole._search(len(whole._recent))
        return whole._compose(remark)

    def _search(self, stop: int) -> None:
        text, offset = self._recent, self.size - len(self._recent)
        start, self._searched = self._searched - offset, offset + stop
        for rank in RANKS:
            if self._judged[rank] == _MOST_JUDGED:
                continue
            for begin, end in failure_lines.candidates(text, rank, start, stop):
                if failure_lines.rank_of(text[begin:end]) == rank:
                    self._note(rank, begin, end)
                self._judged[rank] += 1
                if self._judged[rank] == _MOST_JUDGED:
                    break

    def _note(self, rank: int, begin: int, end: int) -> None:
        text, offset = self._recent, self.size - len(self._recent)
        if rank != MENTION:
            self._places.append(offset + begin)
        shape = failure_lines.shape(text[begin:end])
        alike = self._alike[shape]
        if self._kept[rank] == _MOST_KEPT or alike >= (1 if rank == MENTION else _MOST_ALIKE):
            return
        self._alike[shape] += 1
        self._kept[rank] += 1
        first, last = _context(text, begin, end)
        line = _Piece(offset + begin, text[begin:end])
        context = _Piece(offset + first, text[first:last])
        self._failures.append(_Failure(rank == MENTION, alike > 0, rank, line, context))

    def _compose(self, remark: str) -> str:
        counting = bool(self._places) and self._limit > 10 * _MARK
        room = max(0, self._limit - _MARK - len(remark) - 1 - (len(_UNSHOWN) + 4) * counting)
        # The ends are sure of two fifths of the room, and get whatever the failures leave.
        head, tail = self._ends(room * 2 // 5)
        between = (f for f in self._failures if f.line.end > head.end and f.line.start < tail.start)
        middle = _chosen(sorted(between), room - len(head.text) - len(tail.text))
        pieces = _merged([*self._ends(room - _cost(middle)), *middle])
        unshown = sum(not any(p.start <= at < p.end for p in pieces) for at in self._places)
        remarks = [remark, _UNSHOWN.format(unshown) if unshown and counting else ""]
        shown, reached = "", 0
        for piece in pieces:
            if piece.start > reached:
                mark = f"[… {piece.start - reached:,} characters left out …]"
                shown += "\n" * (shown[-1:] not in ("", "\n"))
                shown += " ".join(filter(None, [mark, *remarks])) + "\n"
                remarks = []
            shown, reached = shown + piece.text, piece.end
        return shown

    def _ends(self, room: int) -> tuple[_Piece, _Piece]:
        """Return the head and the tail, each cut at a line's end where one is near."""
        half = room // 2
        head = self._head[: self._head.rfind("\n", half // 2, half) + 1 or half]
        tail = self._recent[len(self._recent) - half :]
        tail = tail[tail.find("\n", 0, half // 2) + 1 :]
        return _Piece(0, head), _Piece(self.size - len(tail), tail)


def _context(text: str, begin: int, end: int) -> tuple[int, int]:
    """Widen a line's span by a few lines, and by the indented ones after it, as in a traceback."""
    earliest, latest = max(0, begin - _MOST_BEFORE), end + _MOST_AFTER // 4 * 3
    for _ in range(_LINES_BEFORE):
        begin = text.rfind("\n", earliest, max(0, begin - 1)) + 1 or begin
    for number in range(_INDENTED_AFTER):
        if number >= _LINES_AFTER and not text.startswith((" ", "\t"), end):
            break
        end = text.find("\n", end, latest) + 1 or end
    return begin, end


def _chosen(failures: list[_Failure], room: int) -> list[_Piece]:
    """Choose the failures' own lines first, and then as much of their context as fits."""
    pieces: list[_Piece] = []
    taken = []
    for failure in failures:
        wider = _merged([*pieces, failure.line])
        share = room // 4 if failure.is_mention else room * 3 // 4 if pieces else room
        if _cost(wider) <= share:
            pieces = wider
            taken.append(failure)
    for failure in taken:
        wider = _merged([*pieces, failure.context])
        if _cost(wider) <= (room // 2 if failure.is_mention else room):
            pieces = wider
    return pieces


def _cost(pieces: list[_Piece]) -> int:
    return sum(len(piece.text) + _MARK for piece in pieces)


def _merged(pieces: list[_Piece]) -> list[_Piece]:
    merged: list[_Piece] = []
    for piece in sorted(pieces):
        if merged and piece.start <= (last := merged[-1]).end:
            merged[-1] = _Piece(last.start, last.text + piece.text[last.end - piece.start :])
        else:
            merged.append(piece)
    return merged
