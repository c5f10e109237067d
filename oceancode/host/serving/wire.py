"""What passes over a host's socket. Each request takes a connection, and each message a line.

A request is `{"version", "do", …}`. Its reply has `ok` or `error`. After the reply to `attach` or
`subscribe` come lines with an `event`. Whatever the host sends has `now`, a `Standing`.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from oceancode.host.launch import Launch
from oceancode.paths import system_temp_dir, temporary_folder
from oceancode.protocol.shapes import fits
from oceancode.text import headline

LONGEST_REQUEST = 2**26
_LONGEST_ADDRESS = 100
"""The kernel allows 107 bytes on Linux, and 103 on macOS."""


class Standing(NamedTuple):
    """What a client knows of its host without asking. A later one compares as greater."""

    log_end: int
    settings_revision: int
    running: bool


class Greeting(TypedDict):
    """The part of the reply to `attach` or `subscribe` without which no client can work."""

    session: str
    root: str
    cwd: str
    folder: str
    offset: int
    pid: int


def is_from_a_host(message: object) -> bool:
    match message:
        case {"error": str(), **rest} if not rest:  # It could not open its session.
            return True
        case {"now": [int(), int(), bool()], "error": str()}:
            return True
        case {"now": [int(), int(), bool()], **rest} if len(rest) == 1:
            is_event = isinstance(event := rest.get("event"), dict) and fits(str, event.get("type"))
            return is_event or "ok" in rest or "closed" in rest
    return False


def line(message: dict[str, Any]) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def packed(launch: Launch) -> dict[str, Any]:
    """The front end sends the prompt itself. The host needs only to know that one is coming."""
    plain = {key: each for key, each in vars(launch).items() if key not in ("clock", "plugins")}
    return plain | {"prompt": headline(launch.prompt), "cwd": launch.cwd and str(launch.cwd)}


def unpacked(data: dict[str, Any]) -> Launch:
    launch = Launch(**data)
    launch.cwd, launch.allow = data["cwd"] and Path(data["cwd"]), [*map(tuple, data["allow"])]
    return launch


@contextmanager
def address(socket_file: Path) -> Iterator[str]:
    """Yield a name for the socket that is short enough, through a link if need be."""
    if len(os.fsencode(socket_file)) <= _LONGEST_ADDRESS:
        yield str(socket_file)
        return
    has_room = len(os.fsencode(system_temp_dir()) + socket_file.name.encode()) < 80
    with temporary_folder(None if has_room else Path("/tmp"), "oc-") as folder:
        Path(folder, "s").symlink_to(socket_file.parent)
        yield f"{folder}/s/{socket_file.name}"
