"""Parses a command line into the list of things that it would do."""

import re
from dataclasses import field

from oceancode.records import record
from oceancode.workspace.permissions.words import Word, read_word

LONGEST_LINE = 128 * 1024
DEEPEST_NESTING = 32

_PLAIN = re.compile(r"[A-Za-z_./][\w./-]*(?: +[\w./:,@%+=-]+)*", re.ASCII)
_RESERVED = re.compile(
    r"(if|then|elif|else|fi|for|select|while|until|do|done|case|esac|in|function)\b"
)


class TooComplex(Exception):
    """The line is past a limit of size or nesting. The message says which."""


@record
class Command:
    words: list[Word]
    variables: list[Word] = field(default_factory=list)
    """The `NAME=value` words before the command. With no `words`, they are plain assignments."""
    certain: bool = False
    """True if the command runs whatever else happens, and in the line's own shell."""


@record
class Redirect:
    target: Word
    writes: bool


@record
class Line:
    steps: list[Command | Redirect] = field(default_factory=list)
    """The commands and redirects in the order written, including nested ones."""
    doubt: str = ""
    """The reason why `steps` may not be all that the line does, or "" if there is none."""
    guesses: list[Command] = field(default_factory=list)
    """If there is a `doubt`, everything else in the line that looks like a command."""


def parse(text: str) -> Line:
    if len(text) > LONGEST_LINE:
        raise TooComplex(f"longer than {LONGEST_LINE:,} characters")
    # A plain line is split here, which avoids loading tree-sitter.
    if _PLAIN.fullmatch(text) and not _RESERVED.match(text):
        return Line([Command([read_word(each) for each in text.split()], certain=True)])
    from oceancode.workspace.permissions.shell_grammar import parse_fully

    return parse_fully(text)
