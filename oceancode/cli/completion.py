"""`oceancode completion`, and what Tab offers. A completer never complains: it offers less."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

import click
from click.shell_completion import CompletionItem, get_completion_class

from oceancode.cli.root import SUBCOMMANDS, oceancode
from oceancode.cli.shared import project_root
from oceancode.errors import CannotRun
from oceancode.text import headline, printable

_MOST_SESSIONS = 50
_PLAIN_WORD = re.compile(r"[\w./:@+-]+")
"""A project names its own modes and models, and bash puts a completion on the line unquoted."""

Offers = Iterator[tuple[str, str]]
Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
def completion(shell: str) -> None:
    """Print the completion script for a shell.

    \b
    bash, in ~/.bashrc:  eval "$(oceancode completion bash)"
    zsh, in ~/.zshrc:    eval "$(oceancode completion zsh)"    (after compinit)
    fish, once:
      oceancode completion fish > ~/.config/fish/completions/oceancode.fish
    """
    script = get_completion_class(shell)
    assert script
    source = script(oceancode, {}, "oceancode", "_OCEANCODE_COMPLETE").source()
    # click's script for fish would cut each description at its first comma.
    click.echo(source.replace('string split ","', 'string split --max 1 ","'))


def _completer(offers: Callable[[click.Context], Offers]) -> Completer:
    def complete(ctx: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
        items = []
        with suppress(CannotRun, OSError):
            for word, about in offers(ctx):
                if word.startswith(typed) and _PLAIN_WORD.fullmatch(word):
                    items.append(CompletionItem(word, help=headline(printable(about), 60) or None))
        return items

    return complete


@_completer
def subcommands(ctx: click.Context) -> Offers:
    """Only a first word can be one."""
    if not ctx.meta["oceancode.arguments"]:
        yield from ((name, summary) for name, (_, summary) in SUBCOMMANDS.items())


@_completer
def model_names(_: click.Context) -> Offers:
    from oceancode.cli.models import known_names
    from oceancode.host.setup import load_setup

    yield from ((name, "") for name in known_names(load_setup()))


@_completer
def mode_ids(_: click.Context) -> Offers:
    from oceancode.diagram.catalog import Catalog
    from oceancode.host.setup import load_setup

    setup = load_setup()
    for entry in Catalog(setup.registry, setup.project).entries():
        if entry.diagram:
            yield entry.id, entry.diagram.summary


@_completer
def session_ids(_: click.Context) -> Offers:
    from oceancode.session.store import Store

    newest = list(islice(Store(project_root()).summaries(), _MOST_SESSIONS))
    if newest:
        yield ("last", "the newest session")
    yield from ((summary["id"], summary["title"]) for summary in newest)
