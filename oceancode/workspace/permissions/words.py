"""Works out what bash makes of one word, as far as that can be known before the command runs."""

import glob
import os
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

_PIECES = re.compile(
    r"""'(?P<single>[^']*)'
      | \$'(?P<ansi>(?:[^'\\]|\\[tnr])*)'
      | "(?P<double>(?:[^"\\]|\\.)*+)"
      | \\(?P<escaped>.)
      | (?P<home>\$HOME\b|\$\{HOME\})
      | (?P<bare>[^'"\\$]+|.)""",
    re.VERBOSE | re.DOTALL,
)
_IN_DOUBLE_QUOTES = re.compile(r"""\\([$`"\\\n])|(\$HOME\b|\$\{HOME\})|(`|\$[\w{(\[@*#?!$-])""")
_COMPUTES = re.compile(r"""[$`'"()]|[=:]~|^~""")
_MOST_ENTRIES = 20_000


@dataclass(frozen=True)
class Word:
    source: str
    text: str
    """The word without its quotes."""
    computed: bool = False
    """True if the word's value is only known when the command runs."""
    pattern: str | None = None
    """The glob pattern, if the word is one."""


def read_word(source: str) -> Word:
    text, pattern, unquoted = [], [], []
    computed = False
    from_home = source == "~" or source.startswith("~/")
    for piece in _PIECES.finditer("$HOME" + source[1:] if from_home else source):
        kind = piece.lastgroup or ""
        value = piece[kind]
        if kind == "double":
            computed |= any(found[3] for found in _IN_DOUBLE_QUOTES.finditer(value))
            value = _IN_DOUBLE_QUOTES.sub(_unescape, value)
        elif kind == "ansi":
            value = value.replace("\\t", "\t").replace("\\n", "\n").replace("\\r", "\r")
        elif kind == "home":
            value = _home()
        elif kind == "escaped":
            value = value.strip("\n")
        text.append(value)
        pattern.append(value if kind == "bare" else glob.escape(value))
        unquoted.append(value if kind == "bare" else "_")
    bare = "".join(unquoted)
    in_braces = bare.partition("{")[2].rpartition("}")[0]
    computed |= bool(_COMPUTES.search(bare.removesuffix("$"))) or "," in in_braces
    computed |= ".." in in_braces
    is_glob = "*" in bare or "?" in bare or "]" in bare.partition("[")[2]
    return Word(source, "".join(text), computed, "".join(pattern) if is_glob else None)


def expand(word: Word, cwd: Path) -> list[str] | None:
    """Return every argument that `word` may turn into, or None if that cannot be known."""
    if word.computed:
        return None
    if word.pattern is None:
        return [word.text]
    found = [""]
    budget = _MOST_ENTRIES
    for part in word.pattern.split("/"):
        if glob.escape(part) == part:
            found = [f"{start}{part}/" for start in found]
            continue
        if "[" in part:  # bash has its own rules for brackets, so match more names than it would.
            part = f"{part.partition('[')[0]}*{part.rpartition(']')[2]}"
        hidden_too = part.startswith(".") or word.text.startswith(".") or "/." in word.text
        matched = []
        for start in found:
            names = _names_in(cwd / start) + ([".."] if part.startswith(".") else [])
            budget -= len(names) + 1
            if budget < 0:
                return None
            visible = (name for name in names if hidden_too or not name.startswith("."))
            matched += [f"{start}{name}/" for name in visible if fnmatchcase(name, part)]
        found = matched
    return sorted(each.removesuffix("/") for each in found) or [word.text]


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208
    except (OSError, ValueError):
        return []


def _home() -> str:
    return os.path.expanduser("~")  # noqa: PTH111 (never raises)


def _unescape(found: re.Match[str]) -> str:
    return _home() if found[2] else found[3] or found[1].strip("\n")
