"""Reads the files that plugins find in a project: Markdown with front matter, and JSON.

A file that cannot be used raises `CannotRun`, which names it and the cause.
"""

import json
import re
import textwrap
from bisect import bisect
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from oceancode import jsonc
from oceancode.errors import CannotRun
from oceancode.records import record
from oceancode.text import printable

_LONGEST_ENTRY = 8000
_FRONT_MATTER = re.compile(
    r"(?:[ \t]*+\n)*+(?P<indent>[ \t]*+)---+[ \t]*\n(?P<entries>.*?)"
    r"^(?:(?P=indent)| ?)(?:---+|\.\.\.)[ \t]*$",
    re.S | re.M,
)
"""Dashes that are indented further are a line of a value, and do not end the front matter."""
_KEY = re.compile(r"""^["']?([A-Za-z][\w-]*+)["']?[ \t]*+:(?!//)""", re.M)
_SIMPLE = r"""(?:"([ !#-\[\]-~]*+)"|'([ -&(-~]*+)'|([A-Za-z0-9][ -"$-9;-~]*+))[ ]*+"""
"""A string of ASCII with no escape, comment or colon. Reading those here spares loading YAML."""
_SIMPLE_VALUE = re.compile(rf" *+{_SIMPLE}\n*+")
_SIMPLE_ITEM = re.compile(rf"- ++{_SIMPLE}")


@record
class Document:
    """A Markdown file, with its front matter set apart."""

    body: str
    entries: dict[str, str]
    """Each entry of the front matter as it was written, by its key in lower case with `-` for `_`.

    Other agents accept `Use when: …` and `[a] [b]`, which are not YAML. So each entry is parsed by
    itself, when it is asked for.
    """

    def data(self, key: str) -> Any:
        """Return an entry as strings, lists and dicts. Raises `ValueError` if it is not YAML."""
        if not (value := self.entries.get(key, "")[:_LONGEST_ENTRY]).strip():
            return ""
        if (simple := _simple(value)) is not None:
            return simple
        if value.lstrip().startswith(("*", "!")):  # YAML would take a glob for an alias or a tag.
            raise ValueError(f"a value that starts with {value.lstrip()[0]} needs quotes")
        import yaml

        text = f"value: {value}".expandtabs(2)
        try:
            # A few aliases can stand for more data than any memory holds.
            if any(isinstance(each, yaml.AliasToken | yaml.TagToken) for each in yaml.scan(text)):
                raise ValueError("it has an alias or a tag")
            return yaml.load(text, yaml.BaseLoader)["value"]
        except (yaml.YAMLError, RecursionError, OverflowError) as error:
            raise ValueError(getattr(error, "problem", None) or "it is not YAML") from None

    def get(self, key: str) -> str:
        """Return an entry as one line. One that is no YAML string is taken as it was written."""
        value = self.entries.get(key, "")[:_LONGEST_ENTRY]
        with suppress(ValueError):
            value = read if isinstance(read := self.data(key), str) else value
        return " ".join(printable(value).split())

    def items(self, key: str) -> list[str]:
        """Return an entry that is a list, or is split by commas outside brackets and braces."""
        written, read = self.entries.get(key, "")[:_LONGEST_ENTRY].strip(), None
        with suppress(ValueError):
            read = self.data(key)
        if isinstance(read, list) and all(isinstance(each, str) for each in read):
            return [item for each in read for item in _between_commas(each)]
        if isinstance(read, str):
            written = read
        elif written.startswith("[") and written.endswith("]"):
            written = written[1:-1]
        lines = (re.sub(r"^\s*- |(^|\s)#.*", "", line) for line in written.splitlines())
        return [item for line in lines for item in _between_commas(line)]

    def flag(self, key: str, *, default: bool) -> bool:
        value = self.get(key).lower()
        return value in ("true", "yes", "on", "1") if value else default

    def has_mislaid(self, key: str) -> bool:
        """Whether the key is no entry only through a slip, which must not lift a restriction.

        Its line may be indented under a value, or the dashes around the front matter may be amiss.
        """
        if key in self.entries:
            return False
        # Nothing can lie beneath a value that starts on its key's line, unless that is a block.
        plain = (each for each in self.entries.values() if re.match(r" *+[^\s|>#]", each))
        below = "\n".join(each.partition("\n")[2] for each in plain)
        text = below if self.entries else self.body.partition("\n\n")[0]
        spellings = "[-_]?".join(key.replace("-", ""))
        return bool(re.search(rf"(?im)^(?:[^\S\n]|\ufeff)*+{spellings}\s*+:", text))

    @property
    def description(self) -> str:
        first_line = self.body.partition("\n")[0].lstrip("# ")
        return self.get("description") or " ".join(printable(first_line).split())


def read_text(path: Path, limit: int = jsonc.MAX_BYTES) -> str:
    """Read a regular file of UTF-8 text, of at most `limit` bytes."""
    if "\0" in (text := jsonc.read_text(path, limit)):
        raise CannotRun(f"{path}: not UTF-8 text; save it as UTF-8")
    return text


def read_json(path: Path, limit: int = jsonc.MAX_BYTES) -> dict[str, Any]:
    """Read the object in a file, which may have comments and trailing commas."""
    text = read_text(path, limit)
    try:
        value = json.loads(text)  # Other agents let a repeated key pass, as this does.
    except (ValueError, RecursionError) as error:
        if len(text) <= jsonc.MAX_BYTES:
            return jsonc.parse(text, path)
        raise CannotRun(f"{path}: not JSON: {error}") from None
    if not isinstance(value, dict):
        raise CannotRun(f"{path}: expected an object, in {{ }}")
    return value


def parse_document(text: str) -> Document:
    """Set a text's front matter, if it has any, apart from its body."""
    front = _FRONT_MATTER.match(text)
    before, *rest = _KEY.split(textwrap.dedent(front["entries"]) if front else "")
    # Prose between two horizontal rules is not front matter.
    if not front or (before.strip() and not rest):
        return Document(text.strip(), {})
    keys = (key.lower().replace("_", "-") for key in rest[::2])
    return Document(text[front.end() :].strip(), dict(zip(keys, rest[1::2], strict=True)))


def _simple(value: str) -> str | list[str] | None:
    """Return a simple string, or a list of those with one on each line."""
    first, _, rest = value.partition("\n")
    if first.strip(" "):
        return _string(found) if (found := _SIMPLE_VALUE.fullmatch(value)) else None
    lines = textwrap.dedent(rest).rstrip("\n").split("\n")
    items = [_string(found) for found in map(_SIMPLE_ITEM.fullmatch, lines) if found]
    return items if len(items) == len(lines) else None


def _string(found: re.Match[str]) -> str:
    return found[3].rstrip() if found[3] else found[1] or found[2] or ""


def _between_commas(text: str) -> list[str]:
    """A bracket that is never closed holds nothing together, so that it spoils only its item."""
    commas: list[int] = []
    opened: dict[str, list[int]] = {")": [], "]": [], "}": []}
    for at, char in enumerate(text):
        if char == ",":
            commas.append(at)
        elif char in "([{":
            opened[")]}"["([{".index(char)]].append(at)
        elif starts := opened.get(char):
            del commas[bisect(commas, starts.pop()) :]
    items = (text[start + 1 : end] for start, end in pairwise([-1, *commas, len(text)]))
    return list(filter(None, (item.strip().strip("\"'") for item in items)))
