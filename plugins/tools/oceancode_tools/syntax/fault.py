"""What a parser reports."""

from collections.abc import Callable
from typing import NamedTuple


class Fault(NamedTuple):
    line: int
    column: int
    """Both count from 1. A column of 0 is unknown."""
    cause: str


Parser = Callable[[str], Fault | None]


def fault_at(text: str, offset: int, cause: str) -> Fault:
    return Fault(text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset), cause)
