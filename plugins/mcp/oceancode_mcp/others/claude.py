"""Claude Code's format for a server, and its file `~/.claude.json`."""

import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from oceancode import CannotRun, Json, read_json
from oceancode_mcp.entry import Entry, Extras
from oceancode_mcp.others.table import Table
from oceancode_mcp.settings import OAuthSettings, ServerSettings

_TYPES = ("stdio", "http", "streamable-http", "sse")
_LARGEST_STATE = 256 * 2**20
_NAMES_A_SERVER = re.compile(rb'Servers"\s*+:\s*+(?!\{\s*+\}|\[\s*+\])')
_REWRITING_SECONDS, _TRIES = 2, 5


def entry(name: str, table: Table, folder: Path) -> Entry:
    """`folder` is the project's, as the server is to see it."""
    if "url" in table and "type" not in table and "command" not in table:
        raise ValueError('a "url" needs a "type", such as "http"')
    kind: Any = table.text("type").strip().lower() or "stdio"
    if kind not in _TYPES:
        raise ValueError(f'its type "{kind[:40]}" is not supported; use stdio, http or sse')
    if (needed := "command" if kind == "stdio" else "url") not in table:
        raise ValueError(f'it needs a "{needed}"')
    table.skip("description", "$comment", "_comment")
    is_disabled = table.flag("disabled")
    settings = ServerSettings(
        type=kind,
        enabled=not is_disabled,
        always_load=table.flag("alwaysLoad"),
        timeout=table.duration("timeout", 0.001) or ServerSettings.timeout,
        **(_stdio(table) if kind == "stdio" else _http(table)),
    )
    return Entry(name, settings, extras=Extras(folder), disabled_by='"disabled": true')


def _stdio(table: Table) -> Json:
    command, args = table.text("command"), table.texts("args")
    return {"command": command, "args": args, "env": table.texts_by_name("env")}


def _http(table: Table) -> Json:
    oauth = table.table("oauth")
    return {
        "url": table.text("url"),
        "headers": table.texts_by_name("headers"),
        "headers_helper": table.text("headersHelper"),
        "oauth": OAuthSettings(
            client_id=oauth.text("clientId"),
            callback_port=oauth.whole_number("callbackPort"),
            scopes=oauth.text("scopes").split(),
            metadata_url=oauth.text("authServerMetadataUrl"),
        ),
    }


def read_state(path: Path) -> Json:
    """Read `~/.claude.json`, which can be very large, and which Claude Code may be writing now."""
    for _ in range(_TRIES):
        if _is_whole_and_names_no_server(path):
            return {}
        with suppress(CannotRun):
            if state := read_json(path, _LARGEST_STATE):
                return state
        if not _has_just_changed(path):
            break
        time.sleep(0.04)
    return read_json(path, _LARGEST_STATE)


def _is_whole_and_names_no_server(path: Path) -> bool:
    """Most such files name none, and a search takes a small part of the time that parsing does."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= _LARGEST_STATE:
            content = path.read_bytes()
            return content[-100:].rstrip().endswith(b"}") and not _NAMES_A_SERVER.search(content)
    return False


def _has_just_changed(path: Path) -> bool:
    with suppress(OSError):
        return time.time() - path.stat().st_mtime < _REWRITING_SECONDS
    return False
