"""What `oceancode doctor` finds, and how it is printed."""

from typing import Literal, NamedTuple

import click

from oceancode.text import printable

_MARKS = {"fine": ("✓", "green"), "warning": ("!", "yellow"), "problem": ("✗", "red")}
_INDENT = " " * 12


class Finding(NamedTuple):
    level: Literal["fine", "warning", "problem"]
    """A problem keeps a run from working. The text of a problem or a warning names its remedy."""
    text: str


def print_finding(heading: str, finding: Finding) -> str:
    """Print a finding, and return its level."""
    mark, colour = _MARKS[finding.level]
    text = printable(finding.text).replace("\n", f"\n{_INDENT}")
    click.echo(f"{heading:<10}{click.style(mark, fg=colour)} {text}")
    return finding.level
