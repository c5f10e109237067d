"""Reads a Markdown file with front matter."""

import re
import stat
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from oceancode import printable

MAX_BYTES = 256_000
_LONGEST_ENTRY = 8000
_FRONT_MATTER = re.compile(r"\s*+---+[ \t]*\n(.*?)^[ \t]*+(?:---+|\.\.\.)[ \t]*$", re.S | re.M)
_KEY = re.compile(r"""^["']?([A-Za-z][\w-]*+)["']?[ \t]*+:(?!//)""", re.M)


class Unreadable(Exception):
    """A file cannot be used. The message names the file and the cause."""


@dataclass
class Document:
    body: str
    entries: dict[str, str]
    """The entries of the front matter, each as it was written."""

    def get(self, key: str) -> str:
        """Return the value of a front matter entry as one line.

        Other agents accept `Use when: …` and `[a] [b]`, which are not YAML. So each entry is parsed
        by itself, and one that is not a YAML string is returned as it was written.
        """
        value = self.entries.get(key, "")[:_LONGEST_ENTRY]
        if value.strip():
            import yaml

            with suppress(yaml.YAMLError, RecursionError, ValueError, OverflowError):
                read = yaml.load(f"value: {value}".expandtabs(2), yaml.BaseLoader)["value"]
                value = read if isinstance(read, str) else value
        return " ".join(printable(value).split())

    def flag(self, key: str, *, default: bool) -> bool:
        value = self.get(key).lower()
        return value in ("true", "yes", "on", "1") if value else default

    @property
    def description(self) -> str:
        first_line = self.body.partition("\n")[0].lstrip("# ")
        return self.get("description") or " ".join(printable(first_line).split())


def read_text(path: Path) -> str:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable(f"{path}: not a regular file")
        if status.st_size > MAX_BYTES:
            raise Unreadable(f"{path}: larger than the limit of {MAX_BYTES // 1000} kB")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise Unreadable(f"{path}: {error.strerror}") from None
    if "\0" in text:
        raise Unreadable(f"{path}: not UTF-8 text; save it as UTF-8")
    return text


def read(path: Path) -> Document:
    document = parse(read_text(path))
    if not (document.body or document.get("description")):
        raise Unreadable(f"{path}: it is empty; write the instructions in it")
    return document


def parse(text: str) -> Document:
    front = _FRONT_MATTER.match(text)
    before, *rest = _KEY.split(textwrap.dedent(front[1]) if front else "")
    # Prose between two horizontal rules is not front matter.
    if not front or (before.strip() and not rest):
        return Document(text.strip(), {})
    keys = (key.lower().replace("_", "-") for key in rest[::2])
    return Document(text[front.end() :].strip(), dict(zip(keys, rest[1::2], strict=True)))
