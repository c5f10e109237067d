"""The parsed form of a command line: its commands and redirects."""

from dataclasses import field

from oceancode.records import record
from oceancode.workspace.permissions.words import Word

DEEPEST_NESTING = 32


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
