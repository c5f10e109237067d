"""What the splicers of tests that share a file with code have in common."""

from collections.abc import Iterable
from typing import NamedTuple

Edit = tuple[int, int, bytes]
"""Where a stretch starts and ends, and what takes its place."""

SHARED = "its tests share the file with its code"
GONE = "its tests went with the code that held them"
UNPARSED = "it holds tests, and could not be parsed"


class Splice(NamedTuple):
    content: bytes | None
    """The new code with the old tests."""
    only_added: bool = False
    doubt: str = ""


def edited(source: bytes, edits: Iterable[Edit]) -> bytes:
    """Insertions at one place keep their order, and come before a replacement there."""
    pieces, at = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [source[at:start], text]
        at = max(at, end)
    return b"".join([*pieces, source[at:]])
