"""Judges a web address. Scheme, host and path are matched apart, so no path can pose as a host."""

import glob
from urllib.parse import unquote, urlsplit

from oceancode.workspace.permissions.verdict import RuleSet, Verdict
from oceancode.workspace.permissions.wildcards import fnmatchcase

_THIS_MACHINE = ("localhost", "127.0.0.1", "[::1]")
_NO_ADDRESS = "not a web address; write it like https://example.com/page"


class _Address:
    def __init__(self, url: str) -> None:
        """Raises `ValueError` if there is no host."""
        parts = urlsplit(url.strip() if "://" in url else f"https://{url.strip()}")
        if not (host := (parts.hostname or "").rstrip(".").encode("idna").decode()):
            raise ValueError(url)
        self.scheme, self.host = parts.scheme, f"[{host}]" if ":" in host else host
        self.port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
        self.path = _without_dots(unquote(parts.path)) + (f"?{parts.query}" if parts.query else "")
        self.origin = f"{self.scheme}://{self.host}" + (f":{self.port}" if parts.port else "")
        self._hosts = _THIS_MACHINE if self.host in _THIS_MACHINE else (self.host,)

    def matches(self, pattern: str) -> bool:
        scheme, page = _split(pattern)[::2]
        is_page = fnmatchcase(self.scheme, scheme) and fnmatchcase(self.path, page)
        return is_page and self.is_site_of(pattern)

    def is_site_of(self, pattern: str) -> bool:
        names = (name for host in self._hosts for name in (host, f"{host}:{self.port}"))
        return any(fnmatchcase(name, _split(pattern)[1]) for name in names)


def judge_address(url: str, rules: RuleSet) -> Verdict:
    try:
        address = _Address(url)
    except ValueError:
        return Verdict("deny", _NO_ADDRESS)
    matches = address.matches
    exact, site = glob.escape(address.origin + address.path), f"{glob.escape(address.origin)}/*"
    verdict = rules.decide(matches, matches, exact) or Verdict("ask", "a fetch from the web")
    if verdict.level == "ask":
        verdict.patterns = (site if rules.would_prevail(site, matches) else exact,)
    return verdict


def judge_tunnel(url: str, rules: RuleSet) -> Verdict:
    """Judge a connection whose content is unknown, and so may be about any page of its site."""
    try:
        address = _Address(url)
    except ValueError:
        return Verdict("deny", _NO_ADDRESS)

    def touches(pattern: str) -> bool:
        has_scheme = address.host in _THIS_MACHINE or address.port not in (80, 443)
        scheme = "http" if address.port == 80 else "https"
        return address.is_site_of(pattern) and (
            has_scheme or fnmatchcase(scheme, _split(pattern)[0])
        )

    def covers(pattern: str) -> bool:
        return touches(pattern) and _split(pattern)[2] in ("*", "/*", "/**")

    site = f"{glob.escape(address.origin)}/*"
    verdict = rules.decide(touches, covers, site) or Verdict("ask", "a connection")
    if verdict.level == "ask":
        verdict.patterns = (site,)
    return verdict


def local_port(url: str) -> int | None:
    """Return the port of an address on this machine."""
    try:
        address = _Address(url)
    except ValueError:
        return None
    return address.port if address.host in (*_THIS_MACHINE, "0.0.0.0") else None


def _split(pattern: str) -> tuple[str, str, str]:
    """Return a pattern's scheme, site and page."""
    scheme, _, rest = (pattern if "://" in pattern else f"*://{pattern}").partition("://")
    site, slash, page = rest.partition("/")
    return scheme.lower(), site.lower(), f"/{page}" if slash else "*"


def _without_dots(path: str) -> str:
    kept: list[str] = []
    for part in path.split("/")[1:]:
        if part == "..":
            del kept[-1:]
        elif part != ".":
            kept.append(part)
    return "/" + "/".join(kept)
