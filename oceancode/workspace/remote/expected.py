"""The shape of all that the far side may send. It is not trusted, so all else drops the line."""

from numbers import Integral
from pathlib import PurePosixPath
from typing import Any, TypedDict

from oceancode.protocol.shapes import fits
from oceancode.workspace.backend import FileKind
from oceancode.workspace.place import Mechanism


class _Facts(TypedDict):
    support: tuple[Mechanism, int, bool, str]
    home: str
    output: str
    scratch: str


class _Scan(TypedDict):
    changed: dict[str, Integral]
    passed_over: dict[str, tuple[bool, bool, bool]]


class _Output(TypedDict):
    number: int
    data: bytes


class _Remarks(TypedDict):
    number: int
    text: str


class _Exited(TypedDict):
    number: int
    code: int
    is_over: bool


class _Secrets(TypedDict):
    found: list[tuple[str, str | None]]


_SHAPES: dict[str, Any] = {
    # The results of our requests
    "begin": _Facts,
    "scan": _Scan,
    "fetch": bytes,
    "read": bytes,
    "now": Integral,
    "untouched": list[str],
    "stat": tuple[str, FileKind, Integral],
    "entries": list[str],
    "ports": list[int],
    # The arguments of its notices
    "output": _Output,
    "remarks": _Remarks,
    "exited": _Exited,
    "secrets": _Secrets,
}


def is_expected(name: str, value: object) -> bool:
    if name == "open":  # This is a tree's root, which lies three deep in the far side's own folder.
        return isinstance(value, str) and len(PurePosixPath(value).parents) > 3
    return fits(_SHAPES.get(name, Any), value)
