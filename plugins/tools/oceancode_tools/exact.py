"""Turns a change to the text as the model sees it into a change to the bytes as they are.

Texts here come from `lines.decode`, so they still hold their line ends and stray bytes.
"""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterator

from oceancode import ToolError, align_lines
from oceancode_tools import lines
from oceancode_tools.mismatch import no_match, several_matches

MOST_REPLACEMENTS = 50_000
MOST_GROWTH = 32_000_000

_SHOWN_AS_UNKNOWN = re.compile("[\udc80-\udcff\ufffd]")


def edited(text: str, old: str, new: str, *, everywhere: bool) -> tuple[str, int]:
    """Replace `old` with `new` in `text`. Return the result and the number of replacements."""
    if text.startswith(lines.BOM):
        old, new = old.removeprefix(lines.BOM) or old, new.removeprefix(lines.BOM)
    shown, wanted = lines.as_shown(text), lines.as_shown(old)
    about_line_ends = wanted == lines.as_shown(new) or wanted not in shown
    if "\r" in old and old in text and about_line_ends:
        count = len(_positions(text, old, new, everywhere))
        return text.replace(old, new), count
    positions = _positions(shown, wanted, new, everywhere)
    folded = array("L", (found.start() - n for n, found in enumerate(re.finditer("\r\n", text))))
    pieces: list[str] = []
    done, line_end = 0, -1
    for position in positions:
        start, end = (at + bisect_left(folded, at) for at in (position, position + len(wanted)))
        if line_end < start:
            line_end, ending = _line_end(text, start)
        pieces += (text[done:start], _with_original_bytes(text[start:end], new, ending))
        done = end
    return "".join([*pieces, text[done:]]), len(positions)


def overwritten(text: str, content: str) -> str:
    """Return `content` with the BOM, line ends and stray bytes of the `text` that it replaces.

    If `content` has CRLFs of its own, its line ends are taken as intended.
    """
    mark = lines.BOM if text.startswith(lines.BOM) else ""
    text, content = text.removeprefix(mark), content.removeprefix(mark)
    if "\r\n" in content:
        return mark + _with_stray_bytes(text, content)
    return mark + _with_original_bytes(text, content, _line_end(text, 0)[1])


def _positions(text: str, old: str, new: str, everywhere: bool) -> list[int]:
    if (first := text.find(old)) < 0:
        raise no_match(text, old, new)
    if not everywhere:
        if text.find(old, first + 1) >= 0:
            raise several_matches(text, old)
        return [first]
    count = text.count(old)
    if count > MOST_REPLACEMENTS or count * max(len(new), 1) > MOST_GROWTH:
        raise ToolError(f"old_string occurs {count:,} times, too many for one edit; use sed")
    positions = [first]
    while len(positions) < count:
        positions.append(text.find(old, positions[-1] + len(old)))
    return positions


def _line_end(text: str, at: int) -> tuple[int, str]:
    """Return the position and the kind of the line end that follows `at`.

    A last line with no end takes the kind of the line before it.
    """
    end = text.find("\n", at)
    model = end if end >= 0 else text.rfind("\n")
    return end if end >= 0 else len(text), "\r\n" if model > 0 and text[model - 1] == "\r" else "\n"


def _with_original_bytes(was: str, new: str, ending: str) -> str:
    """Return `new`, with the exact bytes of the lines that it shares with `was`."""
    new = lines.as_shown(new)
    if ending == "\n" and lines.as_shown(was) == was:
        return new
    return "".join(_lines_with_original_bytes(lines.split(was), lines.split(new), ending))


def _lines_with_original_bytes(old: list[str], new: list[str], ending: str) -> Iterator[str]:
    for kind, i, i_end, j, j_end in align_lines(list(map(lines.as_shown, old)), new):
        if kind == "equal":
            yield from old[i:i_end]
            ending = _ending(old[i_end - 1]) or ending
            continue
        changed = []
        for at, line in enumerate(new[j:j_end], start=i):
            ending = (_ending(old[at]) if at < i_end else "") or ending
            changed.append(line.replace("\n", ending))
        yield _with_stray_bytes("".join(old[i:i_end]), "".join(changed))


def _ending(line: str) -> str:
    return "\r\n" if line.endswith("\r\n") else "\n" if line.endswith("\n") else ""


def _with_stray_bytes(was: str, new: str) -> str:
    """Turn each � in `new` back into the byte of `was` that it stood for."""
    if lines.UNKNOWN not in new or not lines.STRAY_BYTE.search(was):
        return new
    originals = _SHOWN_AS_UNKNOWN.findall(was)
    if len(set(originals)) == 1:
        return new.replace(lines.UNKNOWN, originals[0])
    if len(originals) != new.count(lines.UNKNOWN):
        raise ToolError(
            f"each {lines.UNKNOWN} stands for a byte that is not UTF-8, and it is unclear which "
            "are to stay; make smaller edits that leave them out of new_string"
        )
    each = iter(originals)
    return re.sub(lines.UNKNOWN, lambda _: next(each), new)
