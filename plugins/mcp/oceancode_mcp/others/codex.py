"""Codex's format for a server, and its file `config.toml`."""

import glob
from pathlib import Path

from oceancode import CannotRun, Json, Rule, read_text
from oceancode_mcp.entry import Entry, Extras
from oceancode_mcp.others.table import Table
from oceancode_mcp.settings import OAuthSettings, ServerSettings

_INHERITED = (
    *("HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ"),
    "__CF_USER_TEXT_ENCODING",
)
_OF_STDIO = ("args", "cwd", "env", "env_vars")
_OF_HTTP = (
    *("url", "bearer_token_env_var", "http_headers", "env_http_headers", "http_headers_helper"),
    *("oauth", "oauth_resource"),
)
_APPROVALS = ("auto", "prompt", "approve", "writes")
_LARGEST_FILE = 4 * 2**20


def read_config(path: Path) -> Json:
    if "mcp_servers" not in (text := read_text(path, _LARGEST_FILE)):
        return {}
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise CannotRun(f"{path}: not TOML: {error}") from None


def entry(name: str, table: Table, folder: Path) -> Entry:
    """`folder` is the one in which Codex would have been started."""
    if "bearer_token" in table:
        raise ValueError("bearer_token is refused; name a variable in bearer_token_env_var")
    is_stdio = "command" in table
    if stray := [key for key in (_OF_HTTP if is_stdio else _OF_STDIO) if key in table]:
        raise ValueError(f"{stray[0]} does not go with {'command' if is_stdio else 'url'}")
    in_ms, oauth = table.duration("startup_timeout_ms", 0.001), table.table("oauth")
    narrows = "enabled_tools" in table
    settings = ServerSettings(
        command=table.text("command"),
        args=table.texts("args"),
        env=table.texts_by_name("env"),
        cwd=str(folder / table.text("cwd")),
        url=table.text("url"),
        headers=table.texts_by_name("http_headers"),
        headers_helper=table.text("http_headers_helper"),
        oauth=OAuthSettings(
            client_id=oauth.text("client_id"),
            callback_port=oauth.whole_number("callback_port"),
            scopes=table.texts("scopes"),
            resource=table.text("oauth_resource"),
        ),
        literal=True,
        enabled=table.flag("enabled", default=True),
        required=table.flag("required"),
        tools=list(map(glob.escape, table.texts("enabled_tools"))) if narrows else ["*"],
        without_tools=list(map(glob.escape, table.texts("disabled_tools"))),
        start_timeout=table.duration("startup_timeout_sec", 1) or in_ms or "10s",
        timeout=table.duration("tool_timeout_sec", 1) or "60s",
    )
    extras = Extras(
        inherits=list(_INHERITED),
        passed_variables=list(map(_passed_variable, table.items("env_vars"))),
        header_variables=table.texts_by_name("env_http_headers"),
        bearer_variable=table.text("bearer_token_env_var"),
        parallel=table.flag("supports_parallel_tool_calls"),
    )
    return Entry(name, settings, extras=extras, disabled_by="enabled = false")


def rules(name: str, table: Table, origin: str) -> tuple[list[Rule], list[str]]:
    """Return what the approval modes allow, and the keys whose mode has no equal here."""
    tools = table.table("tools")
    keys = {f"{name}/*": (table, "default_tools_approval_mode")}
    for tool in tools.names():
        keys[f"{name}/{glob.escape(tool)}"] = tools.table(tool), "approval_mode"
    modes = {
        pattern: holder.text(key).strip().lower()
        for pattern, (holder, key) in keys.items()
        if key in holder
    }
    if unknown := [mode for mode in modes.values() if mode not in _APPROVALS]:
        raise ValueError(f'the approval mode "{unknown[0][:40]}" is unknown')
    # Every call asks by default, so a rule is needed for that only as an exception.
    has_exceptions = modes.get(f"{name}/*") == "approve"
    found = [
        Rule("allow" if mode == "approve" else "ask", "mcp", pattern, origin)
        for pattern, mode in modes.items()
        if mode == "approve" or has_exceptions
    ]
    return found, ['the approval mode "writes" (every call asks)'] * ("writes" in modes.values())


def amended(base: object, changes: Json) -> Json:
    """Lay a project's table over the user's, as Codex does."""
    merged = dict(base) if isinstance(base, dict) else {}
    for key, value in changes.items():
        merged[key] = amended(merged.get(key), value) if isinstance(value, dict) else value
    return merged


def _passed_variable(written: object) -> str:
    if isinstance(written, dict) and written.get("source", "local") == "local":
        written = written.get("name")
    if not isinstance(written, str):
        raise ValueError('each of env_vars must be a name, or a table with the source "local"')
    return written
