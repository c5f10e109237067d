"""Parses a command line into the list of things that it would do."""

import re
from functools import lru_cache

from oceancode.workspace.permissions.shell_line import Command, Line, TooComplex
from oceancode.workspace.permissions.words import read_word

LONGEST_LINE = 128 * 1024

_PLAIN = re.compile(r"[A-Za-z_./][\w./-]*(?: +[\w./:,@%+=-]+)*", re.ASCII)
_RESERVED = re.compile(
    r"(if|then|elif|else|fi|for|select|while|until|do|done|case|esac|in|function)\b"
)


@lru_cache(maxsize=8)
def parse(text: str) -> Line:
    """A line is judged several times before it runs, so do not change what this returns."""
    if len(text) > LONGEST_LINE:
        raise TooComplex(f"longer than {LONGEST_LINE:,} characters")
    # A plain line is split here, which avoids loading tree-sitter.
    if _PLAIN.fullmatch(text) and not _RESERVED.match(text):
        return Line([Command([read_word(each) for each in text.split()], certain=True)])
    from oceancode.workspace.permissions.shell_grammar import parse_fully

    return parse_fully(text)
