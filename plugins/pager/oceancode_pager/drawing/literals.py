"""File names, globs and code that stand outside backticks must not be read as Markdown."""

import re

from markdown_it.rules_inline import StateInline

_LITERAL = re.compile(
    r"""
      _+                           # __init__.py
    | &                            # &amp; in a test's output
    | \\[^\n`]                     # C:\_build, or \. in a pattern
    | (?<=[\w)\]])\[               # handlers[name](event)
    | (?<=[\w)\]])\*+(?=[\w(])     # a*b*c
    | (?<=/)\*+ | \*+(?=/)         # src/**/*.py
    | (?<![^\s(])\*(?=\.)          # *.py
    | (?<=_)\*(?!\*)               # test_*
    """,
    re.X,
)


def keep_literal(state: StateInline, silent: bool) -> bool:
    """Take as text what would otherwise be markup. This is an inline rule for markdown-it."""
    if not (found := _LITERAL.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True
