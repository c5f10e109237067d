"""Words the entries that a cut keeps, and the note that stands for all that it dropped."""

from __future__ import annotations

from oceancode.protocol.events import LEAD, Cut, Quote, StoredEvent
from oceancode.text import clip

_OPENING = "Older parts of this conversation were cut to save room; `recall` searches them."


def is_own_words(event: StoredEvent) -> bool:
    """Whether the user, or the agent's parent, said this."""
    return event["type"] == "message" and event["sender"] in ("user", "parent")


def text_of(event: StoredEvent) -> str:
    if event["type"] == "response":
        return "".join(part["text"] for part in event["parts"] if part["kind"] == "text")
    return str(event.get("text", ""))


def source_of(event: StoredEvent) -> str:
    if event["type"] == "tool_result":
        return f"the result of {event['name']} {event['title'][:80]}".strip()
    return "a workflow's result" if event["type"] == "response" else "a message"


def quoted(event: StoredEvent, quote: Quote) -> str:
    """Return the entry's text: all of it, or a part and where the rest is."""
    text = text_of(event)
    if "shown" not in quote:
        return text
    if is_own_words(event):  # A line that looks like a failure is no weightier than another here.
        shown = clip(text, quote["shown"])
    else:
        from oceancode.excerpts import excerpt  # No first request needs this.

        shown = excerpt(text, quote["shown"])
    if not (files := quote.get("files")):
        return f"{shown}\n[Too long to show whole; `recall` searches it.]"
    lines = text.count("\n") + 1
    return (
        f"{shown}\n[Too long to show whole. Read its {lines:,} lines in parts: {' '.join(files)}]"
    )


def note(cut: Cut, dropped: list[tuple[StoredEvent, Quote]]) -> str:
    """Return the text that opens the context and stands for everything that was dropped."""
    said, kept = [], []
    for event, quote in dropped:
        if is_own_words(event):
            said.append(f"<said>\n{quoted(event, quote)}\n</said>")
        else:
            kept.append(f"Kept from {source_of(event)}:\n<kept>\n{quoted(event, quote)}\n</kept>")
    who = "the user" if cut["agent"] == LEAD else "the agent that started you"
    sections = [
        "\n".join([f"What {who} said, which still holds:", *said]) if said else "",
        *kept,
        cut["carried"],
        cut["summary"] and f"Summary of the earlier work:\n{cut['summary']}",
    ]
    body = "\n\n".join(filter(None, sections))
    return body and f"<earlier>\n{_OPENING}\n\n{body}\n</earlier>"
