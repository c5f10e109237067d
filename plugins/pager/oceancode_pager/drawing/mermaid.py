"""Mermaid diagrams are drawn in box-drawing characters."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import termaid
from rich.cells import cell_len

_MAX_CHARACTERS = 3000
_MAX_LINKS = 40
"""Laying out more links than this takes longer than the screen should wait."""
_SIDEWAYS = re.compile(r"\A(\s*(?:flowchart|graph))\s+(?:LR|RL)\b")


@lru_cache(16)
def diagram(source: str, width: int) -> str:
    """Return the drawn diagram, or "" if it cannot be drawn in this width."""
    if len(source) > _MAX_CHARACTERS or len(re.findall(r"--|==|-\.|->|&", source)) > _MAX_LINKS:
        return ""
    with suppress(Exception):
        for drawn in _layouts(source):
            lines = [each.rstrip() for each in drawn.strip("\n").splitlines()]
            if max(map(cell_len, lines)) <= width:
                return "\n".join(lines)
    return ""


def _layouts(source: str) -> Iterator[str]:
    for turned in dict.fromkeys([source, _SIDEWAYS.sub(r"\1 TD", source)]):
        yield termaid.render(turned, padding_x=2, gap=3)
        yield termaid.render(turned, padding_x=2, gap=2, max_label_width=16)
