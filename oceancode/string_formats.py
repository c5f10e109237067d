"""Checks the `format` and `pattern` of a string as JSON Schema means them.

jsonschema needs a package for each of these formats, and without one lets every string pass.
"""

import json
import re
from datetime import time, timedelta
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker
from pydantic import AnyUrl, AwareDatetime, TypeAdapter

_LABEL = r"(?!-)[A-Za-z0-9-]{1,63}(?<!-)"
_SHAPES: dict[str, tuple[str, Any]] = {
    "date-time": (r"\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d\S+", AwareDatetime),
    "time": (r"\d\d:\d\d:\d\d\S*", time),
    "duration": (r"P\S+", timedelta),
    "uri": (r"[!-~]+", AnyUrl),
    "hostname": (rf"{_LABEL}(?:\.{_LABEL})*", str),
    "email": (r"[^@\s]+@[^@\s]+", str),
}
"""pydantic takes more than the standard does, such as a number for a time, so each has a shape."""
_IN_ASCII = {r"\d": "0-9", r"\w": "A-Za-z0-9_"}
_PIECE = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\$", re.S)


def _add_format(name: str, shape: str, kind: Any) -> None:
    @FORMATS.checks(name, raises=ValueError)
    def check(value: object) -> bool:
        if isinstance(value, str):
            TypeAdapter(kind).validate_json(json.dumps(value), strict=True)
        return not isinstance(value, str) or bool(re.fullmatch(shape, value, re.ASCII))


FORMATS = FormatChecker(())
FORMATS.checkers.update(Draft202012Validator.FORMAT_CHECKER.checkers)
for _name, (_shape, _kind) in _SHAPES.items():
    _add_format(_name, _shape, _kind)

UNCHECKED = {
    *("uri-reference", "uri-template", "iri", "iri-reference", "idn-hostname"),
    *("json-pointer", "relative-json-pointer"),
} - FORMATS.checkers.keys()
"""These formats are in the standard, but what is installed cannot check them."""


def as_in_javascript(pattern: str) -> str:
    """There, `$` does not match before a last line break, and `\\d` and `\\w` are ASCII."""

    def translated(piece: re.Match[str]) -> str:
        if piece[0].startswith("["):
            return re.sub(r"\\.", lambda escape: _IN_ASCII.get(escape[0], escape[0]), piece[0])
        if piece[0] in _IN_ASCII:
            return f"[{_IN_ASCII[piece[0]]}]"
        return r"\Z" if piece[0] == "$" else piece[0]

    return _PIECE.sub(translated, pattern)
