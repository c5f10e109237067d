"""Turns a command's output into the text that a terminal would show of it."""

import re

from oceancode import failure_lines

_HEIGHT = 200
"""The cursor reaches this many rows. Those above them can no longer change."""
_WIDTH = 4096
"""The cursor reaches this far back in a row, and rows are never wrapped."""
_WIDEST_JUMP = 300
_MOST_RESCUED = 100

_UNSEEN = (
    r"\x1b\[[0-?]*[ -/]*[@ILMNOQRT-`a-ceg-rtv-~]"  # Colours, modes and the like.
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # Titles and the targets of links.
    r"|\x1b[ -/]+[0-~]|\x1b[=>]|[\x07\x0e\x0f]"
)
_HOME_AND_ERASE = "\x1b[H\x1b[J"
_MOVE = r"([\r\x08]|\x1b\[H\x1b\[J|\x1b\[[0-?]*[ -/]*[@-~]|\x1b[0-~]?)"
_BEGUN = r"\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b\n]*\x1b?|[ -/]*)\Z"
_CODES = "\r\x1b\x08\x07\x0e\x0f"


def terminal_text(output: str) -> str:
    """Return what a terminal would show: no colours, and each progress bar in its last state.

    Unlike a terminal, this keeps a cleared screen and an error that was written over.
    """
    screen = Screen()
    return screen.write(output) + screen.text()


class Screen:
    """The rows that may still be written over."""

    def __init__(self) -> None:
        self._rows = [""]
        self._row = self._column = 0
        self._saved = (0, 0)
        self._begun = ""
        self._settled: list[str] = []
        self._rescued: dict[int, list[str]] = {}
        """The failures that were written over, by their row."""
        self._rescued_shapes: set[str] = set()

    def write(self, output: str) -> str:
        """Take more output, and return the text that has now scrolled out of the cursor's reach."""
        output, self._begun = self._begun + output, ""
        if any(code in output for code in _CODES):
            if begun := re.compile(_BEGUN).search(output, max(0, len(output) - _WIDTH)):
                output, self._begun = output[: begun.start()], begun[0]
            parts = re.split(_MOVE, re.sub(_UNSEEN, "", output).replace("\r\n", "\n"))
        else:
            parts = [output]
        for number, part in enumerate(parts):
            if number % 2:
                self._obey(part)
            elif part:
                self._print(part)
        self._scroll(len(self._rows) - _HEIGHT)
        settled, self._settled = "".join(self._settled), []
        return settled

    def text(self) -> str:
        """Return the rows that `write` has not returned yet."""
        rows = self._with_rescued(len(self._rows))
        # Rows that were erased below the cursor are no blank lines.
        blank = len(self._rows) - 1 - self._row
        while blank and not rows[-1] and not rows[-2]:
            rows.pop()
            blank -= 1
        return "\n".join(rows)

    def _print(self, text: str) -> None:
        first, *others = text.split("\n", len(self._rows) - self._row)
        self._put(first)
        for line in others:
            self._row, self._column = self._row + 1, 0
            if self._row == len(self._rows):
                self._append(line)
            else:
                self._put(line)

    def _append(self, text: str) -> None:
        """Add rows at the bottom. Plain output takes this way, with no work for each line."""
        rows = text.rsplit("\n", _HEIGHT)
        if len(rows) > _HEIGHT:
            self._scroll(len(self._rows))
            self._settled.append(f"{rows.pop(0)}\n")
        self._rows += [*rows[:-1], ""]
        self._row = len(self._rows) - 1
        self._put(rows[-1])
        if len(self._rows) > 2 * _HEIGHT:
            self._scroll(_HEIGHT)

    def _put(self, text: str) -> None:
        if not text:
            return
        row, end = self._rows[self._row], self._column + len(text)
        self._set(self._row, row[: self._column].ljust(self._column) + text + row[end:])
        self._column = end
        if end > 2 * _WIDTH:
            self._scroll(self._row)
            self._settled.append(self._rows[0][: end - _WIDTH])
            self._rows[0], self._column = self._rows[0][end - _WIDTH :], _WIDTH

    def _set(self, row: int, text: str) -> None:
        was, self._rows[row] = self._rows[row], text
        if text.startswith(was) or len(self._rescued_shapes) == _MOST_RESCUED:
            return
        if failure_lines.is_failure(was) and failure_lines.shape(was) not in self._rescued_shapes:
            self._rescued_shapes.add(failure_lines.shape(was))
            self._rescued.setdefault(row, []).append(was.rstrip())

    def _obey(self, code: str) -> None:
        if code == "\r":
            self._column = 0
        elif code == "\x08":
            self._column = max(0, self._column - 1)
        elif code in ("\x1b7", "\x1b[s"):
            self._saved = (self._row, self._column)
        elif code in ("\x1b8", "\x1b[u"):
            self._go(*self._saved)
        elif code == "\x1bM":
            self._go(self._row - 1, self._column)
        elif code in ("\x1bc", _HOME_AND_ERASE):
            self._clear()
        elif found := re.fullmatch(r"\x1b\[(\d{0,9})(?:;(\d{0,9}))?(\D)", code):
            self._obey_numbered(found[3], int(found[1] or 0), int(found[2] or 0))

    def _obey_numbered(self, action: str, number: int, second: int) -> None:
        row, column, steps = self._row, self._column, max(1, number)
        if action in "AF":
            self._go(row - steps, column if action == "A" else 0)
        elif action in "BE":
            self._go(row + steps, column if action == "B" else 0)
        elif action in "CD":
            self._go(row, column + steps if action == "C" else column - steps)
        elif action == "G":
            self._go(row, steps - 1)
        elif action in "Hfd":
            self._go(steps - 1, column if action == "d" else second - 1)
        elif action == "K" and number == 1:
            self._set(row, (" " * (column + 1) + self._rows[row][column + 1 :]).rstrip())
        elif action == "K":
            self._set(row, "" if number else self._rows[row][:column])
        elif action == "P":
            self._set(row, self._rows[row][:column] + self._rows[row][column + steps :])
        elif action == "J" and number > 1:
            self._clear()
        elif action == "J" and not number:
            self._erase_below()

    def _go(self, row: int, column: int) -> None:
        self._row = max(0, min(row, max(len(self._rows), _HEIGHT) - 1))
        self._rows += [""] * (self._row + 1 - len(self._rows))
        self._column = max(0, min(column, max(len(self._rows[self._row]), _WIDEST_JUMP)))

    def _erase_below(self) -> None:
        self._set(self._row, self._rows[self._row][: self._column])
        for row in range(self._row + 1, len(self._rows)):
            self._set(row, "")

    def _clear(self) -> None:
        """Start a new page, and keep the old one as a terminal's scrollback does."""
        if shown := self.text().rstrip("\n"):
            self._settled.append(f"{shown}\n")
        self._rows, self._rescued = [""], {}
        self._row = self._column = 0

    def _scroll(self, count: int) -> None:
        if (count := min(count, self._row)) <= 0:
            return
        self._settled.append("\n".join(self._with_rescued(count)) + "\n")
        del self._rows[:count]
        self._row -= count
        self._saved = (self._saved[0] - count, self._saved[1])
        self._rescued = {row - count: lost for row, lost in self._rescued.items() if row >= count}

    def _with_rescued(self, count: int) -> list[str]:
        """Return the first rows, each after the failures that it hid and that no row repeats."""
        rows = self._rows[:count]
        if self._rescued:
            shown = "\n".join(map(failure_lines.shape, self._rows))
            for row in sorted((row for row in self._rescued if row < count), reverse=True):
                lost = self._rescued[row]
                rows[row:row] = [each for each in lost if failure_lines.shape(each) not in shown]
        return rows
