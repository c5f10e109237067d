"""Tells a stored event from a damaged one, so that no reader of the log has to doubt its keys.

The shapes are those that `events` declares. Unknown types, keys and words pass, since a later
version may add them.
"""

import re
from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from oceancode.protocol.events import StoredEvent

Test = Callable[[Any], bool]

_LARGEST = 1e11
"""Above any time, cost, count or place. NaN fails the comparison too."""
_WORD = re.compile(r"[\w-]{1,64}", re.ASCII)
_KINDS = {get_args(kind.__annotations__["type"])[0]: kind for kind in get_args(StoredEvent)}


def is_well_formed(event: object) -> bool:
    if not (isinstance(event, dict) and isinstance(name := event.get("type"), str)):
        return False
    if name in _KINDS and not _test(_KINDS[name])(event):
        return False
    if name == "response" and not all(map(_is_part, event["parts"])):
        return False
    return _test(float)(event.get("t", 0))


def _is_part(part: dict[str, Any]) -> bool:
    if not (isinstance(part.get("kind"), str) and isinstance(part.get("echo", {}), dict)):
        return False
    if part["kind"] != "call":
        return isinstance(part.get("text"), str)
    words = part.get("id"), part.get("name")
    named = all(isinstance(each, str) and _WORD.fullmatch(each) for each in words)
    return named and isinstance(part.get("arguments"), str)


@cache
def _test(kind: Any) -> Test:
    origin, members = get_origin(kind), get_args(kind)
    if is_typeddict(kind):
        tests = {key: _test(hint) for key, hint in get_type_hints(kind).items()}
        required = kind.__required_keys__
        return lambda value: (
            isinstance(value, dict)
            and value.keys() >= required
            and all(tests[key](each) for key, each in value.items() if key in tests)
        )
    if origin is list:
        return lambda value: isinstance(value, list) and all(map(_test(members[0]), value))
    if origin is dict:
        return lambda value: isinstance(value, dict) and all(map(_test(members[1]), value.values()))
    if origin in (Union, UnionType):
        return lambda value: any(_test(member)(value) for member in members)
    if kind in (int, float):
        return lambda value: isinstance(value, int | kind) and abs(value) < _LARGEST
    if kind in (Any, bool):
        return lambda value: True
    return lambda value: isinstance(value, str if origin is Literal else kind)
