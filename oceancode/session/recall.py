"""Searches all that an agent was ever told or said, including what lies below its tideline."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterator

from oceancode.protocol.events import StoredEvent
from oceancode.session.log import Log

MOST_HITS = 8
_AROUND = 600


def recall(log: Log, agent: str, query: str, *, by_tool: str) -> str:
    """Return the passages that best match `query`.

    The exact phrase ranks first, then passages with most of its words. Ties go to the newest.
    """
    words = list(dict.fromkeys(re.findall(r"\w+", query.lower())))[:20]
    patterns = [re.compile(re.escape(each), re.I) for each in (query.strip(), *words) if each]

    def hits() -> Iterator[tuple[int, int, str]]:
        for event in log.forward():
            for label, text in _passages(event, by_tool) if event.get("agent") == agent else ():
                found = [match for pattern in patterns if (match := pattern.search(text))]
                if found:
                    longest = max(found, key=lambda match: len(match[0]))
                    start, end = max(0, longest.start() - _AROUND), longest.end() + _AROUND
                    excerpt = f"{'…' * (start > 0)}{text[start:end]}{'…' * (end < len(text))}"
                    yield len(found), event["at"], f"[{label}]\n{excerpt}"

    best = heapq.nlargest(MOST_HITS, hits())
    return "\n\n".join(passage for _, _, passage in best) or "Nothing matches. Try other words."


def _passages(event: StoredEvent, by_tool: str) -> Iterator[tuple[str, str]]:
    """Yield a label and a text for each searchable part of `event`.

    Earlier searches are skipped, as they would only find themselves.
    """
    if event["type"] == "message":
        yield f"from the {event['sender']}", event["text"]
    elif event["type"] == "tool_result" and event["name"] != by_tool:
        yield f"result of {event['name']} {event['title']}", event["text"]
    elif event["type"] == "response":
        for part in event["parts"]:
            if part["kind"] == "text":
                yield "you said", part["text"]
            elif part["kind"] == "call" and part["name"] != by_tool:
                yield f"you called {part['name']}", part["arguments"]
