"""The commands `diff`, `undo` and `redo`. They work even if the settings are broken."""

from __future__ import annotations

import asyncio
import sys

import click

from oceancode.cli import completers
from oceancode.cli.shared import project_root, say
from oceancode.host.undoing import project_undo, session_undo
from oceancode.protocol.queries import UndoOutcome
from oceancode.session import checkpoint
from oceancode.session.log import Log
from oceancode.session.store import SessionStore
from oceancode.text import count, printable
from oceancode.workspace.local.undo.actions import Undo

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}

_session = click.option(
    "--session",
    metavar="ID",
    shell_complete=completers.session_ids,
    help="Only that session's runs, not the whole project's.",
)
_dry_run = click.option("--dry-run", "-n", is_flag=True, help="Only show what would be done.")
_force = click.option("--force", is_flag=True, help="Overwrite later changes, keeping a copy.")


@click.command()
@_session
@_dry_run
@_force
@click.option("--skip", is_flag=True, help="Leave the last run as it is, to reach the one before.")
def undo(session: str | None, dry_run: bool, force: bool, skip: bool) -> int:
    """Take back the last run's changes, and keep your own.

    If that would overwrite a later edit, nothing changes and the file is named. Undo again for the
    run before. `oceancode redo` brings back whatever this overwrites or removes.
    """
    if skip:
        if force or dry_run:
            raise click.UsageError("--skip changes no file, so it takes neither of those flags.")
        prompt = asyncio.run(_undo_of(session).skip())
        say(f"Left {_run(prompt)} as it is. Undo now takes back the one before it.")
        return 0
    outcome = asyncio.run(_undo_of(session).undo(force=force, dry_run=dry_run))
    _show(outcome, "Would take back" if dry_run else "Took back")
    if outcome["files"] and not dry_run:
        say(f"`oceancode redo{f' --session {session}' if session else ''}` brings them back.")
    return 0 if outcome["complete"] else 1


@click.command()
@_session
@_dry_run
@_force
def redo(session: str | None, dry_run: bool, force: bool) -> None:
    """Bring back what the last undo took back, and keep what you have changed since."""
    outcome = asyncio.run(_undo_of(session).redo(force=force, dry_run=dry_run))
    _show(outcome, "Would bring back" if dry_run else "Brought back")


@click.command()
@_session
def diff(session: str | None) -> None:
    """Show the last run's changes: those that undo would take back."""
    patch = asyncio.run(_undo_of(session).patch())
    if patch is None:
        click.echo("No recorded run has changed this project.", err=True)
    elif not patch:
        click.echo("The last run changed no text; `oceancode undo -n` lists what it did.", err=True)
    elif not sys.stdout.isatty():
        click.echo(patch, nl=False)  # `git apply` needs the exact bytes.
    else:
        from rich.console import Console
        from rich.text import Text

        from oceancode.workspace.local.secret_files import secrets_of_project

        secrets, text = secrets_of_project(project_root()), patch.decode(errors="replace")
        secrets.source.refresh(text)
        lines = secrets.redact(printable(text)).removesuffix("\n").split("\n")
        coloured = (Text(line, _DIFF_COLOURS.get(line[:1], "")) for line in lines)
        Console().print(Text("\n").join(coloured), soft_wrap=True)


def _undo_of(session: str | None) -> Undo:
    root = project_root()
    if session is None:
        return project_undo(root)
    folder = SessionStore(root).find(session)
    return session_undo(root, folder.name, checkpoint.load(Log(folder)))


def _run(prompt: str) -> str:
    return f'the run "{prompt}"' if prompt else "the last run"


def _one_line(path: str) -> str:
    return path.replace("\n", "\\n")


def _show(outcome: UndoOutcome, verb: str) -> None:
    files, run = outcome["files"], _run(outcome["prompt"])
    if files:
        say(f"{verb} the changes of {run} to {count(len(files), 'file')}:")
        say("\n".join(f"  {action:<8}{_one_line(path)}" for path, action in files.items()))
    else:
        say(f"There is no file to change for {run}.")
    for note in outcome["notes"]:
        say(note)
