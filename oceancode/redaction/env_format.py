"""Reads the assignments of a `.env` file.

Shells, Docker and each dotenv library read such a file a little differently, and any reading may be
printed. So this yields them all, and those of lines that are commented out too.
"""

import re
from collections.abc import Iterator

_HEAD = r"(?m)^[ \t#]*(?:(?:export|set|declare -x)[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*(?:=|: )[ \t]*"
_QUOTED = (
    r"""(?s)(?:"((?:[^"\\]|\\.){0,20000}+)"|'((?:[^'\\]|\\.){0,20000}+)'|'([^'\n]*)'|`([^`]*)`)"""
    r"[ \t;]*(?:#|\n|\Z)"
)
_ESCAPES = {"n": "\n", "r": "", "t": "\t"}


def assignments(text: str) -> Iterator[tuple[str, str]]:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    for head in re.finditer(_HEAD, text):
        if "#" in head[0] and "=" not in head[0]:  # This is prose, such as `# Secret: see below`.
            continue
        for value in dict.fromkeys(_readings(text, head.end())):
            yield head[1], value


def _readings(text: str, at: int) -> Iterator[str]:
    if text.startswith(("'", '"', "`"), at) and (quoted := re.compile(_QUOTED).match(text, at)):
        value = quoted[quoted.lastindex or 0]
        if "\\" in value:
            yield re.sub(r"\\([nrt\\\"'$])", lambda each: _ESCAPES.get(each[1], each[1]), value)
    else:
        end = text.find("\n", at)
        line = text[at - 1 : end if end >= 0 else len(text)]
        value = line.partition(" #")[0].partition("\t#")[0][1:].strip().strip("\"'")
    yield value
    if value.startswith("${") and (default := re.fullmatch(r"\$\{\w+:?[-=](.+)\}", value)):
        yield default[1]
