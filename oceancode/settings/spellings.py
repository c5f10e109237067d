"""Reads a rule's pattern as it was meant, where the text as written could never match.

Where two readings are likely, a pattern that restricts gets both, and one that opens the narrower.
"""

import glob
import os
import re
from collections.abc import Callable
from urllib.parse import unquote

_LONGEST_PATH = 4096
_MOST_CHOICES = 64
_ACTION_OF_TOOL = {
    **dict.fromkeys(("bash", "shell"), "bash"),
    **dict.fromkeys(("read", "grep", "glob"), "read"),
    **dict.fromkeys(("edit", "write", "multiedit", "notebookedit"), "edit"),
    **dict.fromkeys(("fetch", "webfetch"), "fetch"),
    "mcp": "mcp",
}
_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\."""
_USELESS_ALONE = r"rm|rmdir|mv|cp|ln|dd|shred|ch(mod|own|grp)|p?kill|sudo|curl|wget|ssh|scp|rsync"
# After other words a colon may be part of an argument, as in `npm run test:*` or `scp a host:*`.
_NAMES_A_COMMAND = (
    r"((uv|poetry|pipenv) run |python3? -m |npx |gh \w+ "
    r"|(git|gh|go|cargo|npm|pip3?|uv|poetry|docker|kubectl) )?[\w./-]+"
)


class NeverMatches(ValueError):
    """The meaning of a pattern is not clear. The message gives the cause and the remedy."""


def as_meant(action: str, pattern: str, *, opens: bool) -> list[str]:
    """Returns the patterns that say what `pattern` means. `opens` is true of an `allow`."""
    text = _stripped(pattern)
    named, inner = tool_form(text) or ("", "")
    if named == action:
        if action == "bash" and text.endswith(":*)"):  # In this form, the colon marks a prefix.
            start = inner[:-2].strip()
            prefix = _as_meant(action, start and f"{start} *", opens)
            return [*prefix, inner] if " " in inner else prefix
        return _as_meant(action, inner, opens)
    if named and text.endswith(")"):
        raise NeverMatches(f"it is a rule for {named}; move it to permissions.{named}")
    return _as_meant(action, pattern, opens)


def _as_meant(action: str, pattern: str, opens: bool) -> list[str]:
    text = _stripped(pattern)
    if (action, text) in (("bash", "Bash"), ("fetch", "WebFetch")):
        if opens:
            raise NeverMatches('it names a tool; for all that it does, write "*"')
        return ["*"]
    if not text:
        raise NeverMatches('it is empty; for everything, write "*"')
    if text.startswith("!") and text[1:2].strip():
        raise NeverMatches('"!" makes no exception; write a longer pattern with another level')
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "", text)
    if re.search(r"^\^|\S\\\.\w+\$$|\.[*+]\\\.|\\[sdw][*+]", unquoted):
        raise NeverMatches("it is a regular expression; patterns know only *, ? and […]")
    if re.search(r"\*, \S.*\*$", unquoted):
        raise NeverMatches("it is a list; give each pattern a key of its own")
    if action == "bash" and not opens and pattern.endswith(" ") and not text.endswith("*"):
        text += " *"
    found = [each for choice in _choices(action, text) for each in _READERS[action](choice, opens)]
    return list(dict.fromkeys(found))


def tool_form(text: str) -> tuple[str, str] | None:
    """Returns the action and the pattern of `Bash(rm *)` or `bash:rm *`."""
    found = re.fullmatch(r"(\w{3,12})(?:\((.*)\)|:(?!\*$|\d+$)(.+))", text, re.DOTALL)
    action = _ACTION_OF_TOOL.get(found[1].lower()) if found else None
    return (action, found[2] or found[3] or "") if found and action else None


def _stripped(text: str) -> str:
    """Returns `text` without the spaces around it and the unseen marks that pasting brings."""
    return re.sub("[\u200b\u2060\ufeff]", "", text).strip()


def _choices(action: str, text: str) -> list[str]:
    """Spells out each `{a,b}`. A command may hold those very characters, so it keeps them too."""
    if action == "bash" and re.search(r"""['"$]""", text):
        return [text]
    found = [text]
    while braces := re.search(r"\{(?!\])([^{},]*,[^{}]*)\}", found[0]):
        found = [
            each.replace(braces[0], choice.strip(), 1)
            for each in found
            for choice in braces[1].split(",")
        ]
        if len(found) > _MOST_CHOICES:
            raise NeverMatches(f"its braces make over {_MOST_CHOICES} patterns; use * instead")
    return [*([text] if action == "bash" else []), *filter(None, found)]


def _command(text: str, opens: bool) -> list[str]:
    bare = re.sub(rf"{_QUOTED}|\[[^]\s]+\]", "", text)
    if operator := re.search(r"&&|\|\|?|;|[<>]+(?!\()|&$|\n", bare):
        if opens and not re.search(r"[*?]", re.sub(r"\[[*?]\]", "", text)):
            return [text]  # An allow may name one whole line.
        if text.startswith("*") and text.endswith("*") and bare.count(" ") == 0:
            return [text]  # This finds the character inside an argument.
        if operator[0][0] in "<>":
            raise NeverMatches("a redirect is no part of a command; name its file under edit")
        raise NeverMatches("each command of a line is judged by itself; write a rule for each")
    spaced = re.sub(rf"({_QUOTED})|\s+", lambda found: found[1] or " ", text)
    # Inside an argument, several spaces can match.
    found = [spaced] if opens or "*" not in text[:-1] else [spaced, text]
    if spaced.endswith(":*") and (start := spaced[:-2].rstrip()):
        if re.fullmatch(_NAMES_A_COMMAND, start):
            return [f"{start} *", *([spaced] if " " in start else [])]
        return found if opens else [*found, f"{start} *"]
    return [f"{spaced} *"] if not opens and re.fullmatch(_USELESS_ALONE, spaced) else found


def _path(text: str, _opens: bool) -> list[str]:
    if re.match(r"[A-Za-z]:[\\/]|%\w+%", text):
        raise NeverMatches('it is a Windows path; start it with "/", "~/" or "./"')
    text = re.sub(r"\\([ ()\[\]])", r"\1", text.removeprefix("file://")).replace("\\", "/")
    text = re.sub(r"^\$(HOME|\{HOME\})(?=/|$)", "~", text)
    text = re.sub(r"^\$(PWD|\{PWD\}|CLAUDE_PROJECT_DIR|\{workspaceFolder\})(?=/|$)", ".", text)
    text = re.sub(r"^~(?=\.\w)", "~/", re.sub(r"/{2,}", "/", text))
    if variable := re.match(r"\$([A-Z_]+(?=/|$)|\{\w+\})|~\w[\w.-]*(?=/)", text):
        raise NeverMatches(f'{variable[0]} is not expanded; write the path out, from "/" or "~/"')
    if not text or len(text) > _LONGEST_PATH or re.search("[\0\ud800-\udfff]", text):
        raise NeverMatches("no file can have this name; correct or remove it")
    if not text.startswith(("/", "~")):
        plain = os.path.normpath(text)
        text = "./*" if plain == "." else plain if plain.partition("/")[0] == ".." else text
    # Web frameworks have folders such as `[id]`, which a glob takes for one of two letters.
    route = r"(?<![^/])\[\[?(\.\.\.)?[A-Za-z_]\w+\]\]?(?=[/.]|$)"
    return [text, re.sub(route, lambda found: glob.escape(found[0]), text)]


def _address(text: str, opens: bool) -> list[str]:
    text = re.sub(r"(?i)^(https?)(:/?|//)(?=[\w*])(?!\d+$)", r"\1://", text)
    text = re.sub(r"(?i)^(domain|host|site):(?!\d+$|\*$) ?|^//", "", text).partition("#")[0]
    parts = re.fullmatch(r"([^/]*://)?(?:([^/]*)@)?([^/]*)(.*)", text, re.DOTALL)
    assert parts
    scheme, user, site, page = parts.groups("")
    if not site or re.search(r"[\s,|\\]", site):
        raise NeverMatches('it names no single host; write it like "example.com/docs/*"')
    if user and opens:
        raise NeverMatches(f'a user\'s name is not matched; write "{site}{page}"')
    if re.fullmatch(r"[\d.]+\.0/\d\d?|[\da-f:]*::/\d+", site + page):
        raise NeverMatches('a range of addresses is not known; write it like "10.*"')
    path, mark, query = page.partition("?")
    page = unquote(path) + mark + query
    if page == "/" and not opens:  # Nobody forbids only a site's front page.
        page = ""
    return [scheme + host + page for host in _hosts(site, opens)]


def _hosts(site: str, opens: bool) -> list[str]:
    if six := re.fullmatch(r"\[?((?:[\da-fA-F]*:){2,7}[\da-fA-F]*)(?:\](:.+)?)?", site):
        return [f"[[]{six[1]}]{six[2] or ''}"]
    name, colon, port = site.partition(":")
    try:
        labels = [
            each if each.isascii() else each.encode("idna").decode() for each in name.split(".")
        ]
    except UnicodeError:
        raise NeverMatches("no host can have this name; correct or remove it") from None
    site = ".".join(labels).rstrip(".") + colon + port
    if site.startswith("."):
        return [f"*{site}"] if opens else [f"*{site}", site[1:]]
    return [site]


def _call(text: str, opens: bool) -> list[str]:
    if text.startswith("mcp__"):
        text = text.removeprefix("mcp__").replace("__", "/", 1)
    text = re.sub(r"\s*/\s*", "/", text).strip("/")
    if not text:
        raise NeverMatches('it names no server; write "server" or "server/tool"')
    if "/" in text:
        return [text]
    # A server may have a colon or a dot in its name, so the text as written stays.
    return [text, re.sub(r"__|::?|\.(?=\*$)" if opens else r"__|::?|\.", "/", text, count=1)]


_READERS: dict[str, Callable[[str, bool], list[str]]] = {
    "bash": _command,
    "read": _path,
    "edit": _path,
    "fetch": _address,
    "mcp": _call,
}
