"""Finds what Tab offers for a flag or an argument. A completer that meets a fault offers less.

Every start imports this module, so each completer imports what it needs only when Tab is pressed.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

import click

from oceancode.cli.shared import project_root
from oceancode.errors import CannotRun
from oceancode.text import headline, printable

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_MOST_SESSIONS = 50
_PLAIN_WORD = r"[\w./:@+-]+"
"""Only such words are offered: projects name modes and models, and bash inserts them unquoted."""

Offers = Iterator[tuple[str, str]]
Completer = Callable[[click.Context, click.Parameter, str], list["CompletionItem"]]


def completer(offers: Callable[[click.Context], Offers]) -> Completer:
    """Makes a `shell_complete` function from one that yields words with their descriptions."""

    def complete(ctx: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
        from click.shell_completion import CompletionItem

        items = []
        with suppress(CannotRun, OSError):
            for word, about in offers(ctx):
                if word.startswith(typed) and re.fullmatch(_PLAIN_WORD, word):
                    items.append(CompletionItem(word, help=headline(printable(about), 60) or None))
        return items

    return complete


@completer
def model_names(_: click.Context) -> Offers:
    from oceancode.cli.models import known_names
    from oceancode.host.setup import load_setup

    yield from ((name, "") for name in known_names(load_setup()))


@completer
def mode_ids(_: click.Context) -> Offers:
    from oceancode.diagram.catalog import ModeCatalog
    from oceancode.host.setup import load_setup

    setup = load_setup()
    for entry in ModeCatalog(setup.registry, setup.project).entries():
        if entry.diagram:
            yield entry.id, entry.diagram.summary


@completer
def session_ids(_: click.Context) -> Offers:
    from oceancode.session.store import SessionStore

    newest = list(islice(SessionStore(project_root()).summaries(), _MOST_SESSIONS))
    if newest:
        yield ("last", "the newest session")
    yield from ((summary["id"], summary["title"]) for summary in newest)


@completer
def worktree_names(_: click.Context) -> Offers:
    from oceancode.paths import main_tree
    from oceancode.workspace.local.worktrees.worktree import Worktree

    root = project_root()
    yield from ((each.name, "") for each in Worktree.all_of(main_tree(root) or root))
