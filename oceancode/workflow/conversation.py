"""The conversation so far, short enough to hand to a workflow's agents."""

from __future__ import annotations

from oceancode.protocol.events import LEAD, StoredEvent
from oceancode.session.session import Session
from oceancode.text import clip

_LONGEST = 12_000
_LONGEST_ENTRY = 4000


def conversation_so_far(session: Session) -> str:
    """Return the latest words of the user and answers of the lead, after the last cut's summary."""
    lead = session.state.agents[LEAD]
    said, room = [], _LONGEST
    for at in [*reversed(lead.entries), *filter(None, [lead.cut_at])]:
        words = "".join(clip(_words(event), _LONGEST_ENTRY) for event in session.log.read([at]))
        if (room := room - len(words)) < 0:
            break
        said.append(words)
    return "\n\n".join(filter(None, reversed(said)))


def _words(event: StoredEvent) -> str:
    if event["type"] == "message" and event["sender"] == "user":
        return f"User: {event['text']}"
    if event["type"] == "cut" and event["summary"]:
        return f"Summary: {event['summary']}"
    if event["type"] == "response" and all(part["kind"] != "call" for part in event["parts"]):
        text = "".join(part["text"] for part in event["parts"] if part["kind"] == "text")
        return text.strip() and f"Assistant: {text.strip()}"
    return ""
