"""Decides whether an action is allowed, needs the user's consent, or is denied."""

import glob
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, get_args
from urllib.parse import unquote, urlsplit

from oceancode.settings.schema import PermissionSettings
from oceancode.workspace.permissions.command_rules import judge_line
from oceancode.workspace.permissions.path_rules import PathRules
from oceancode.workspace.permissions.verdict import RuleSet, Verdict
from oceancode.workspace.permissions.wildcards import fnmatchcase
from oceancode.workspace.place import Place

__all__ = ["Action", "Permissions", "Verdict"]

Action = Literal["read", "edit", "bash", "fetch", "mcp"]


class Permissions:
    def __init__(self, rules: PermissionSettings, readable: Sequence[Path] = ()) -> None:
        """`readable` lists the folders outside the project that may be read without asking."""
        self._rules = {action: RuleSet(getattr(rules, action)) for action in get_args(Action)}
        self._readable = readable

    def judge(self, action: Action, subject: str, place: Place) -> Verdict:
        """Return the verdict on `subject`: a path, a command line, a URL or `server/tool`."""
        if action == "fetch":
            return _judge_address(subject, self._rules[action])
        if action == "mcp":
            return _judge_call(subject, self._rules[action])
        paths = PathRules(self._rules["read"], self._rules["edit"], self._readable, place)
        if action == "bash":
            return judge_line(subject, self._rules[action], paths)
        return paths.judge(action, place.cwd / subject)

    def allowed(self, action: Action) -> list[str]:
        """Return the patterns that the rules or the user allow."""
        rules = self._rules[action]
        stated = [pattern for pattern, level in rules.levels.items() if level == "allow"]
        return [*stated, *sorted(rules.granted)]

    def grant(self, action: Action, patterns: Iterable[str]) -> None:
        """Allow `patterns`, to which the user has consented. Consent never lifts a deny rule."""
        self._rules[action].granted.update(patterns)


def _judge_call(name: str, rules: RuleSet) -> Verdict:
    def matches(pattern: str) -> bool:
        return fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*")

    exact = glob.escape(name)
    verdict = rules.decide(matches, matches, exact) or Verdict("ask", "an MCP call")
    if verdict.level == "ask":
        verdict.patterns = (exact,)
    return verdict


def _judge_address(url: str, rules: RuleSet) -> Verdict:
    """Judge a URL. Scheme, host and path are matched separately, so no path can pose as a host."""
    try:
        parts = urlsplit(url.strip() if "://" in url else f"https://{url.strip()}")
        host = (parts.hostname or "").rstrip(".").encode("idna").decode()
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        host = ""
    if not host:
        return Verdict("deny", "not a web address; write it like https://example.com/page")
    host = f"[{host}]" if ":" in host else host
    path = _without_dots(unquote(parts.path)) + (f"?{parts.query}" if parts.query else "")

    def matches(pattern: str) -> bool:
        scheme, _, rest = (pattern if "://" in pattern else f"*://{pattern}").partition("://")
        site, slash, page = rest.partition("/")
        return (
            fnmatchcase(parts.scheme, scheme.lower())
            and any(fnmatchcase(each, site.lower()) for each in (host, f"{host}:{port}"))
            and fnmatchcase(path, f"/{page}" if slash else "*")
        )

    origin = glob.escape(f"{parts.scheme}://{host}" + (f":{port}" if parts.port else ""))
    exact, whole_site = origin + glob.escape(path), f"{origin}/*"
    verdict = rules.decide(matches, matches, exact) or Verdict("ask", "a fetch from the web")
    if verdict.level == "ask":
        verdict.patterns = (whole_site if rules.would_prevail(whole_site, matches) else exact,)
    return verdict


def _without_dots(path: str) -> str:
    kept: list[str] = []
    for part in path.split("/")[1:]:
        if part == "..":
            del kept[-1:]
        elif part != ".":
            kept.append(part)
    return "/" + "/".join(kept)
