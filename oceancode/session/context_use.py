"""Tells what fills an agent's context, by kind and by item."""

from __future__ import annotations

from collections import Counter, defaultdict

from oceancode.protocol.events import LEAD, StoredEvent
from oceancode.protocol.queries import ContextPart
from oceancode.session import tideline
from oceancode.session.context import Context
from oceancode.session.log import Log
from oceancode.session.state import State
from oceancode.text import headline

_LARGEST = 5
_PREFIX = {"system": "System prompt", "instructions": "Instruction files", "tools": "Tools"}


def context_use(log: Log, state: State) -> tuple[int, list[ContextPart]]:
    """Return the tokens in the lead's context, as the tideline counts them, and their parts."""
    lead, sizes = state.agents[LEAD], defaultdict[str, Counter[str]](Counter)
    if not lead.has_history:
        return 0, []
    for key, name in _PREFIX.items():
        sizes[name].update(state.prefix_sizes.get(key, {}))
    context, in_entries = Context(log, lead), 0
    for event in log.read(lead.entries):
        kind, item = _names(event)
        sizes[kind][item] += (size := tideline.size(context.parts(event)))
        in_entries += size
    if context.cut:
        sizes["Kept from before the tideline"][""] = max(0, context.size - in_entries)
    whole = sum(each.total() for each in sizes.values()) or 1
    reported = lead.reckoned + context.unmeasured / tideline.BYTES_PER_TOKEN
    tokens = reported if lead.measured else whole / tideline.BYTES_PER_TOKEN
    parts: list[ContextPart] = [
        {
            "name": name,
            "tokens": round(items.total() * tokens / whole),
            "largest": [
                (item, round(size * tokens / whole))
                for item, size in items.most_common(_LARGEST)
                if item
            ],
        }
        for name, items in sizes.items()
        if items.total()
    ]
    return round(tokens), parts


def _names(event: StoredEvent) -> tuple[str, str]:
    """Name an entry's kind, and the item under which it is listed, if any."""
    if event["type"] == "tool_result":
        return "Tool results", headline(f"{event['name']} {event['title']}")
    if event["type"] != "message":
        return "Answers and calls", ""
    if "attached" in event:
        return "Attached files", event["attached"]
    if "instructions" in event:
        return _PREFIX["instructions"], event["instructions"]
    if event["sender"] == "user":
        return "Your prompts", headline(event["text"])
    return "Reports and notes", ""
