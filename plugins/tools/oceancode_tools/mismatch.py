"""Builds the errors for an edit that does not match. They show the file's real text."""

import re
from collections import Counter
from difflib import SequenceMatcher

from oceancode import ToolError
from oceancode_tools import lines

_MOST_MATCHES = 5
_MOST_LINES = 30
_CUT = "[… line cut …]"
_WIDTH = 300
_MOST_SCANNED = 200_000
_WORD = re.compile(r"\w+")


def no_match(text: str, old: str, new: str) -> ToolError:
    real = lines.as_shown(text).removeprefix(lines.BOM).removesuffix("\n").split("\n")
    wanted = old.strip("\n").split("\n")[:_MOST_LINES]
    message = "old_string is not in the file."
    if all(re.match(r"\s*\d+\t", line) for line in wanted):
        message += " Leave out the line numbers."
        wanted = [line.partition("\t")[2] for line in wanted]
    elif len(new.strip()) > 8 and (at := text.find(new)) >= 0:
        message += f" new_string is, at line {_number(text, at)}: was this edit made already?"
    start = _likeliest_start(real, wanted)
    if start is None:
        return ToolError(f"{message} Nothing there is like it; read the file.")
    if "".join(old.split()) in "".join("".join(real[start : start + old.count("\n") + 1]).split()):
        message += " Only its white space differs."
    return ToolError(f"{message} The nearest text:\n{_excerpt(real, start, start + len(wanted))}")


def several_matches(text: str, old: str) -> ToolError:
    real, at = lines.as_shown(text).removesuffix("\n").split("\n"), -1
    excerpts: list[str] = []
    while len(excerpts) < _MOST_MATCHES and (at := text.find(old, at + 1)) >= 0:
        line = _number(text, at) - 1
        excerpts.append(_excerpt(real, line, line + min(old.count("\n") + 1, 3)))
    return ToolError(
        f"old_string occurs {max(text.count(old), 2):,} times. Add text around the one that you "
        "mean, or set replace_all.\n" + "\n--\n".join(dict.fromkeys(excerpts))
    )


def _likeliest_start(real: list[str], wanted: list[str]) -> int | None:
    """Return the index of the line in `real` at which `wanted` most likely starts.

    Each line that the two share votes for a start. With too few votes, the most similar line
    decides.
    """
    offsets = {"".join(line.split()): n for n, line in enumerate(wanted) if line.strip()}
    votes: Counter[int] = Counter()
    for number, line in enumerate(real):
        if (bare := "".join(line.split())) in offsets:
            votes[max(0, number - offsets[bare])] += len(bare)
    longest = max(wanted, key=lambda line: len(line.strip()))
    if votes and 3 * (best := votes.most_common(1)[0])[1] >= len(longest.strip()):
        return best[0]
    alike = _most_alike(real, longest.strip()[:_WIDTH])
    return None if alike is None else max(0, alike - wanted.index(longest))


def _most_alike(real: list[str], wanted: str) -> int | None:
    """Return the index of the line most like `wanted`, or None if none is close.

    A count of shared words first picks the few lines that are worth comparing closely.
    """
    pieces = _WORD.findall(wanted)[:8]
    pieces += [part for word in pieces[:2] for part in (word[:4], word[-4:])]
    shared = Counter(
        {
            number: score
            for number, line in enumerate(real[:_MOST_SCANNED])
            if (score := sum(len(piece) for piece in pieces if piece in line))
        }
    )

    def likeness(number: int) -> float:
        matcher = SequenceMatcher(None, wanted, real[number].strip()[:_WIDTH], autojunk=False)
        matched = sum(block.size for block in matcher.get_matching_blocks())
        return (matcher.ratio() + matched / max(len(wanted), 1)) / 2

    best = max((number for number, _ in shared.most_common(20)), key=likeness, default=None)
    return best if best is not None and likeness(best) >= 0.4 else None


def _number(text: str, at: int) -> int:
    return text.count("\n", 0, at) + 1


def _excerpt(real: list[str], start: int, end: int) -> str:
    """Return the lines from `start` to `end`, numbered, with one more line on either side."""
    numbers = range(max(0, start - 1), min(len(real), end + 1))
    return "\n".join(
        f"{n + 1}\t{real[n][:_WIDTH]}{_CUT * (len(real[n]) > _WIDTH)}" for n in numbers
    )
