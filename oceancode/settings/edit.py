"""Changes one key of a settings file. Every other byte stays, comments and layout included."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from oceancode import jsonc
from oceancode.errors import CannotRun
from oceancode.paths import replace_file
from oceancode.records import record
from oceancode.settings.load import check_text


@record
class _Member:
    key: str
    first: int
    last: int
    """`first` and `last` are the indexes of the tokens that begin and end the member's value."""


def save_setting(path: Path, keys: Sequence[str], value: object) -> bytes | None:
    """Return what the file held before, if there was one."""
    before, text = None, ""
    if path.exists():
        check_text(jsonc.read_text(path), path)
        text = (before := path.read_bytes()).decode()
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    changed = with_setting(text.removeprefix(mark), keys, value)
    check_text(changed, path)
    try:
        replace_file(path, (mark + changed).encode())
    except OSError as error:
        raise CannotRun(f"{path}: cannot be saved: {error.strerror}") from None
    return before


def with_setting(text: str, keys: Sequence[str], value: object) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    tokens = list(jsonc.tokens(text))
    if not tokens:
        return with_setting(f"{text}{newline if text else ''}{{{newline}}}{newline}", keys, value)
    first, last = 0, len(tokens) - 1
    for depth, key in enumerate(keys):
        if tokens[first][0] != "{":
            value = _nested(keys[depth:], value)
            break
        members = _members(tokens, first)
        member = next((each for each in members if each.key == key), None)
        if member is None:
            entry = f"{json.dumps(key)}: {json.dumps(_nested(keys[depth + 1 :], value))}"
            return _inserted(text, tokens[first], tokens[first + 1], entry, newline)
        first, last = member.first, member.last
    return text[: tokens[first].start()] + json.dumps(value) + text[tokens[last].end() :]


def _members(tokens: list[re.Match[str]], opening: int) -> list[_Member]:
    members, index = [], opening + 1
    while tokens[index][0] != "}":
        last, depth = index + 2, 0
        while depth := depth + (tokens[last][0] in "{[") - (tokens[last][0] in "}]"):
            last += 1
        key = next(iter(jsonc.parse(f"{{{tokens[index][0]}:0}}", "a key")))
        members.append(_Member(key, index + 2, last))
        index = last + 1 + (tokens[last + 1][0] == ",")
    return members


def _inserted(
    text: str, brace: re.Match[str], following: re.Match[str], entry: str, newline: str
) -> str:
    """Inserts `entry` first in an object, where no neighbour needs a comma or loses a comment."""
    empty = following[0] == "}"
    entry += "" if empty else ","
    gap = text[brace.end() : following.start()]
    line_end = re.match(r"[ \t]*(//[^\r\n]*)?(?=\r?\n)", gap)
    if line_end is None:
        return f"{text[: brace.end()]} {entry}{'' if gap else ' '}{text[brace.end() :]}"
    last_line = gap.rpartition("\n")[2]
    indent = last_line[: len(last_line) - len(last_line.lstrip())] + ("  " if empty else "")
    at = brace.end() + line_end.end()
    return f"{text[:at]}{newline}{indent}{entry}{text[at:]}"


def _nested(keys: Sequence[str], value: object) -> object:
    return {keys[0]: _nested(keys[1:], value)} if keys else value
