"""Reads what `oceancode --output jsonl` printed, however it was cut off or damaged."""

import json
import math
from collections.abc import Iterable, Iterator
from typing import Any

Json = dict[str, Any]

_DEEPEST = 64
"""Harbor cannot read back a trajectory that is nested much deeper."""
_TOKENS = {"input": int, "cached": int, "output": int}
_SPEND = {"agent": str, "source": str, "model": str, "tokens": _TOKENS, "cost": int | float | None}
_SHAPES: dict[str, Json] = {
    "session": {"id": str},
    "message": {"agent": str, "sender": str, "text": str},
    "response": {"agent": str, "model": str, "parts": list},
    "tool_result": {"agent": str, "id": str, "text": str},
    "agent_started": {"agent": str, "parent": str, "name": str},
    "cut": {"agent": str, "summary": str},
    "check": {"name": str, "passed": bool, "gaps": list},
    "reserved": {"id": str, **_SPEND},
    "released": {"id": str},
    "spend": _SPEND,
    "result": {"reason": str, "tokens": _TOKENS, "cost": int | float | None},
}


def read_events(lines: Iterable[bytes]) -> Iterator[Json]:
    """Yield the events that a trajectory is made of, and pass over all else.

    A request that was still in flight at the log's end comes last, as a `spend` of what was
    reserved for it. Ocean Code books it in the same way after a kill.
    """
    in_flight: dict[str, Json] = {}
    for line in lines:
        event = parse_object(line.decode("utf-8-sig", errors="replace")) or {}
        kind = str(event.get("type"))
        if kind not in _SHAPES or not fits(event, _SHAPES[kind]):
            continue
        if kind == "reserved":
            in_flight[event["id"]] = event
        elif kind == "released":
            in_flight.pop(event["id"], None)
        else:
            in_flight.pop(str(event.get("reservation")), None)
            if kind == "result":
                in_flight.clear()
            yield event
    for event in in_flight.values():
        yield event | {"type": "spend", "estimated": True}


def parse_object(text: str) -> Json | None:
    try:
        value = _storable(json.loads(text), _DEEPEST)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def fits(value: object, shape: Any) -> bool:
    if not isinstance(shape, dict):
        return isinstance(value, shape)
    return isinstance(value, dict) and all(
        key in value and fits(value[key], each) for key, each in shape.items()
    )


def _storable(value: Any, depth: int) -> Any:
    """Python's parser takes half a surrogate pair and `NaN`, which Harbor's refuses."""
    if not depth or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, list):
        return [_storable(each, depth - 1) for each in value]
    if isinstance(value, dict):
        return {_storable(key, 1): _storable(each, depth - 1) for key, each in value.items()}
    return value
