"""Checks plain data against the shapes that this package declares.

Stored events are checked loosely, since a later version may add types, keys and words. What a
front end sends is checked strictly. pydantic could do both, but no start should have to import it.
"""

import json
import re
from collections.abc import Callable, Collection, Mapping
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from oceancode.errors import CannotRun, unknown
from oceancode.protocol.commands import Command
from oceancode.protocol.events import StoredEvent

Test = Callable[[Any], bool]

_LARGEST = 1e11
"""This is above any time, cost, count or offset. NaN fails the comparison too."""
_WORD = re.compile(r"[\w-]{1,64}", re.ASCII)
_NAMES = {str: "text", int: "integer", float: "number", bool: "boolean", type(None): "null"}


def by_type(union: Any) -> dict[str, Any]:
    """Map the `type` of each member of a union, such as `Command`, to that member."""
    return {get_args(shape.__annotations__["type"])[0]: shape for shape in get_args(union)}


_STORED_EVENTS, _COMMANDS = by_type(StoredEvent), by_type(Command)


def is_well_formed(event: object) -> bool:
    """Tell a stored event from a damaged one, so that no reader of the log doubts its keys."""
    if not (isinstance(event, dict) and isinstance(name := event.get("type"), str)):
        return False
    if name in _STORED_EVENTS and not _test(_STORED_EVENTS[name], False)(event):
        return False
    if name == "response" and not all(map(_is_part, event["parts"])):
        return False
    return _test(float, False)(event.get("t", 0))


def fits(hint: Any, value: object) -> bool:
    """Whether plain data has this shape. A list may stand for a tuple."""
    return _test(hint, True)(value)


def require_command(command: object) -> None:
    """Raise `CannotRun`, naming the key at fault, unless this is a well-formed command."""
    if not (isinstance(command, dict) and isinstance(name := command.get("type"), str)):
        raise CannotRun(f'a command is an object whose "type" is one of {", ".join(_COMMANDS)}')
    if name not in _COMMANDS:
        raise CannotRun(unknown("command", name, _COMMANDS))
    shape = _COMMANDS[name]
    require_keys(f'the command "{name}"', command, get_type_hints(shape), shape.__required_keys__)


def require_keys(
    subject: str, given: Mapping[Any, object], hints: Mapping[str, Any], required: Collection[str]
) -> None:
    """Raise `CannotRun` for the first key that is unknown, missing or of the wrong type."""
    for key in given:
        if key not in hints:
            raise CannotRun(f"{subject} has an {unknown('key', str(key), hints)}")
    for key, hint in hints.items():
        if key not in given and key in required:
            raise CannotRun(f'{subject} needs the key "{key}" ({type_name(hint)})')
        if key in given and not _test(hint, True)(given[key]):
            raise CannotRun(f'{subject}: "{key}" must be {type_name(hint)}, not {given[key]!r:.60}')


def type_name(hint: Any) -> str:
    """Name a type for a person: `list of text`, `integer or null`."""
    origin, members = get_origin(hint), get_args(hint)
    if origin is Literal:
        return " or ".join(map(json.dumps, members))
    if origin in (Union, UnionType):
        return " or ".join(map(type_name, members))
    if origin in (list, dict):
        container = "list" if origin is list else "object"
        return container if members[-1] is Any else f"{container} of {type_name(members[-1])}"
    if origin is tuple:
        return f"[{', '.join(map(type_name, members))}]"
    return "any JSON value" if hint in (Any, object) else _NAMES.get(hint, hint.__name__)


def _is_json(value: object) -> bool:
    try:
        return bool(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError, RecursionError):
        return False


def _is_part(part: dict[str, Any]) -> bool:
    if not (isinstance(part.get("kind"), str) and isinstance(part.get("echo", {}), dict)):
        return False
    if part["kind"] != "call":
        return isinstance(part.get("text"), str)
    words = part.get("id"), part.get("name")
    named = all(isinstance(each, str) and _WORD.fullmatch(each) for each in words)
    return named and isinstance(part.get("arguments"), str)


@cache
def _test(hint: Any, strict: bool) -> Test:
    origin, members = get_origin(hint), get_args(hint)
    if is_typeddict(hint):
        tests = {key: _test(each, strict) for key, each in get_type_hints(hint).items()}
        required = hint.__required_keys__
        return lambda value: (
            isinstance(value, dict)
            and value.keys() >= required
            and all(tests[key](each) for key, each in value.items() if key in tests)
        )
    if origin is list:
        item_fits = _test(members[0], strict)
        return lambda value: isinstance(value, list | tuple) and all(map(item_fits, value))
    if origin is tuple:
        return lambda value: (
            isinstance(value, list | tuple)
            and len(value) == len(members)
            and all(map(fits, members, value))
        )
    if origin is dict:
        key_fits, item_fits = _test(members[0], strict), _test(members[1], strict)
        return lambda value: (
            isinstance(value, dict)
            and all(map(key_fits, value))
            and all(map(item_fits, value.values()))
        )
    if origin in (Union, UnionType):
        return lambda value: any(_test(member, strict)(value) for member in members)
    if origin is Literal:
        return lambda value: isinstance(value, str) and (value in members or not strict)
    if hint in (int, float):
        return lambda value: type(value) in (int, hint) and abs(value) < _LARGEST
    if hint is object:
        return _is_json
    if hint is Any or (hint is bool and not strict):
        return lambda value: True
    return lambda value: isinstance(value, hint)
