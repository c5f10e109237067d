"""The conversation so far, short enough to hand to a workflow's agents."""

from __future__ import annotations

from oceancode.paths import replace_file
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
    latest = "\n\n".join(filter(None, reversed(said)))
    prompts = [message["text"] for message in session.log.messages(lead.words)]
    if all(prompt in latest for prompt in prompts):
        return latest
    return f"{latest}\n\n{_pointer_to(prompts, session)}".strip()


def conversation_since(session: Session, at: int) -> str:
    """Return what was said from the user's first words after this offset in the log."""
    lead = session.state.agents[LEAD]
    start = next((each for each in lead.words if each >= at), session.log.end)
    events = session.log.read([each for each in lead.entries if each >= start])
    said = [_words(event) for event in events]
    return clip("\n\n".join(filter(None, said)), _LONGEST)


def _pointer_to(prompts: list[str], session: Session) -> str:
    """Save all of the user's words where any agent may read unasked, and say where."""
    file = session.output_folder / "earlier-prompts.txt"
    whole = "".join(f"<said>\n{prompt}\n</said>\n" for prompt in prompts)
    try:
        replace_file(file, whole.encode(errors="replace"))
    except OSError as error:
        session.warn(f"the agents get only part of your earlier prompts; {file}: {error.strerror}")
        return ""
    return f"[Not all that the user said is shown above. It is whole in {file}.]"


def _words(event: StoredEvent) -> str:
    if event["type"] == "message" and event["sender"] == "user":
        return f"User: {event['text']}"
    if event["type"] == "cut" and event["summary"]:
        return f"Summary: {event['summary']}"
    if event["type"] == "response" and all(part["kind"] != "call" for part in event["parts"]):
        text = "".join(part["text"] for part in event["parts"] if part["kind"] == "text")
        return text.strip() and f"Assistant: {text.strip()}"
    return ""
