"""Tells from the log whether an agent has had a text before its eyes, or has written it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from oceancode.excerpts import excerpt
from oceancode.protocol.events import StoredEvent
from oceancode.session.log import Log


def has_seen(log: Log, agent: str, text: str) -> bool:
    """Whether every line of `text` was seen, and next to its neighbour, so that a gap shows too."""
    lines = _lines(text)
    unseen = set(pairwise(lines)) or {(line, line) for line in lines}
    for event in log.forward():
        if not unseen:
            break
        for passage in _passages(event) if event.get("agent") == agent else ():
            seen = _lines(passage)
            unseen.difference_update(pairwise(seen) if lines[1:] else zip(seen, seen, strict=True))
    return not unseen


def _lines(text: str) -> list[str]:
    return list(filter(None, map(str.rstrip, text.split("\n"))))


def _passages(event: StoredEvent) -> Iterator[str]:
    if event["type"] == "message":
        yield event["text"]
    elif event["type"] == "tool_result":
        yield (shown := excerpt(event["text"], event.get("shown", len(event["text"]))))
        yield re.sub(r"(?m)^ *\d+[\t:]", "", shown)
        # The new side of an edit's diff shows how the agent's own change joins the lines around
        # it. A command's diff, which starts as git's do, has text that the agent never saw.
        if (diff := event.get("diff", "")).startswith("--- "):
            yield "\n".join(re.findall(r"(?m)^[ +](.*)", diff))
    elif event["type"] == "response":
        for part in event["parts"]:
            if part["kind"] == "call":
                with suppress(ValueError, AttributeError, RecursionError):
                    command = json.loads(part["arguments"]).get("command")
                    yield from [command] if isinstance(command, str) else ()
