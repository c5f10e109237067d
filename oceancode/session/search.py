"""Finds words in what the user and the lead said in a session."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from oceancode.session.log import Log
from oceancode.text import headline, printable

_SAID = re.compile(rb'{"type":"(?:message","agent":"lead","sender":"user|response","agent":"lead)"')
_BEFORE, _WIDTH = 30, 200


def search(folder: Path, title: str, words: str) -> str | None:
    """Return the line that has most of the `words`, or None unless every one is found somewhere.

    The line is empty if the title or the id has them all. Letter case does not matter.
    """
    wanted = set(words.casefold().split())
    missing = {word for word in wanted if word not in f"{title} {folder.name}".casefold()}
    best, most = "", 0
    for line in _lines(Log(folder)) if missing else ():
        if found := {word for word in wanted if word in line.casefold()}:
            if len(found) > most:
                start = max(0, min(map(line.casefold().find, found)) - _BEFORE)
                best, most = "…" * (start > 0) + line[start:], len(found)
            if not (missing := missing - found):
                break
    return None if missing else headline(printable(best[: 2 * _WIDTH]), _WIDTH)


def _lines(log: Log) -> Iterator[str]:
    for event in log.matching(_SAID.match):
        if event["type"] == "message":
            yield from event["text"].splitlines()
        elif event["type"] == "response":
            for part in event["parts"]:
                yield from part["text"].splitlines() if part["kind"] == "text" else ()
