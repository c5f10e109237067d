"""Takes a model's arguments as they were meant, wherever the schema leaves no doubt."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from jsonschema import ValidationError
from jsonschema.protocols import Validator

_MOST_ROUNDS = 6
"""A value that was fixed may need fixes inside, as does a list sent as text that holds `"2"`."""
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_TYPES = {bool: "boolean", list: "array", dict: "object", type(None): "null", float: "number"}
_LEFT_OUT = object()

Fixes = dict[tuple[str | int, ...], Any]
"""The value to put at each path."""


def take_as_meant(validator: Validator, arguments: dict[str, Any], written: str) -> None:
    """Fix `arguments` in place. `written` is the JSON text that they came from, if any."""
    reader = _Reader(written)
    for _ in range(_MOST_ROUNDS):
        fixes, _whole = reader.fixes(validator.iter_errors(arguments), wrap=True)
        if not fixes:
            return
        # The deepest go first, so that no path leads through a value that was just replaced.
        for path in sorted(fixes, key=len, reverse=True):
            holder: Any = arguments
            for key in path[:-1]:
                holder = holder[key]
            if fixes[path] is _LEFT_OUT:
                del holder[path[-1]]
            else:
                holder[path[-1]] = fixes[path]


class _Reader:
    def __init__(self, written: str) -> None:
        self._spellings: dict[float, set[str]] = {}
        """How each fraction was written: as text, `3.10` is not `3.1`."""
        with suppress(ValueError):
            json.loads(written, parse_float=self._note)

    def _note(self, text: str) -> None:
        self._spellings.setdefault(float(text), set()).add(text)

    def fixes(self, errors: Iterable[ValidationError], wrap: bool) -> tuple[Fixes, bool]:
        """Return what would fix these errors, and whether it fixes them all."""
        fixes: Fixes = {}
        whole = True
        for error in errors:
            path = tuple(error.absolute_path)
            found = self._of_union(error, wrap) if error.context else {}
            if not found and path and len(meanings := self._meanings(error, wrap)) == 1:
                found = {path: meanings[0]}
            if not found and _stands_for_nothing(error):
                found = {path: _LEFT_OUT}
            fixes |= found
            whole = whole and bool(found)
        return fixes, whole

    def _of_union(self, error: ValidationError, wrap: bool) -> Fixes:
        """Return the fixes for the branch that was meant, unless two read the value apart."""
        branches: dict[object, list[ValidationError]] = {}
        for each in error.context:
            if each.relative_schema_path:  # The schema `false` has none, and nothing meets it.
                branches.setdefault(each.relative_schema_path[0], []).append(each)
        for wrapping in (False, True) if wrap else (False,):
            tried = [self.fixes(each, wrapping) for each in branches.values()]
            options = [fixes for fixes, whole in tried if whole]
            # If no branch can be met, fixing the likely one lets its true fault be reported.
            options = options or [fixes for fixes, _ in tried if fixes and wrapping == wrap]
            if options:
                return options[0] if all(each == options[0] for each in options) else {}
        return {}

    def _meanings(self, error: ValidationError, wrap: bool) -> list[Any]:
        given: Any = error.instance
        wanted: Any = error.validator_value
        if error.validator in ("enum", "const"):
            choices = wanted if error.validator == "enum" else [wanted]
            return [each for each in choices if _spelling(each) == _spelling(given)]
        if error.validator != "type":
            return []
        types = wanted if isinstance(wanted, list) else [wanted]
        for value in _read(given) if isinstance(given, str) else [given]:
            whole = type(value) is int or (type(value) is float and _is_exactly_whole(value))
            if whole and "integer" in types:
                return [int(value)]
            if _TYPES.get(float if whole else type(value)) in types:
                return [value]
        if "string" in types and isinstance(given, int):
            return [json.dumps(given)]
        if "string" in types and isinstance(given, float):
            return list(self._spellings.get(given, ()))
        return [[given]] if wrap and "array" in types and _is_one_item(given) else []


def _read(text: str) -> list[Any]:
    """Return the value that `text` spells, if it spells one."""
    if (word := text.strip().lower()) in _WORDS:
        return [_WORDS[word]]
    with suppress(ValueError, RecursionError):
        return [json.loads(text, strict=False, parse_float=_finite, parse_constant=_finite)]
    return []


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _is_exactly_whole(number: float) -> bool:
    return number.is_integer() and abs(number) <= 2**53


def _spelling(value: object) -> str:
    return (value if isinstance(value, str) else json.dumps(value)).strip().lower()


def _is_one_item(value: object) -> bool:
    """Whether a value stands for a list of itself. A text might be a list in some other form."""
    if isinstance(value, str):
        return bool(value.strip()) and not re.search(r"[,\n]|\A\s*\[", value)
    return value is not None


def _stands_for_nothing(error: ValidationError) -> bool:
    """Whether a key was only filled in because models dislike leaving one out."""
    is_key = bool(error.path) and isinstance(error.path[-1], str)
    blank = error.instance is None or error.instance == ""
    return is_key and blank and error.validator in ("type", "enum", "anyOf", "oneOf")
