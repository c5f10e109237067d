"""Opens the interactive front end, and `oceancode attach`, which opens it on a live session."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from oceancode.cli import completers
from oceancode.cli.shared import project_root
from oceancode.errors import CannotRun
from oceancode.host.launch import Launch
from oceancode.host.setup import load_setup
from oceancode.targets import load


def require_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise CannotRun('this is not a terminal; for a headless run, use `oceancode -p "PROMPT"`')


def open_front_end(launch: Launch) -> int:
    require_terminal()
    setup = load_setup()
    name = setup.project.settings.front_end
    if name not in setup.registry.front_ends:
        raise CannotRun(
            f'no enabled plugin has the front end "{name}"; see `oceancode doctor`, or use -p'
        )
    with _handlers_restored():
        return int(load(setup.registry.front_ends[name].target)().run(launch))


@contextmanager
def _handlers_restored() -> Iterator[None]:
    """A front end may leave handlers behind, and Textual's would reopen it on `SIGCONT`."""
    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGTSTP", "SIGCONT", "SIGWINCH")
    before = {name: signal.getsignal(signal.Signals[name]) for name in names}
    try:
        yield
    finally:
        for name, handler in before.items():
            signal.signal(signal.Signals[name], handler or signal.SIG_DFL)


@click.command()
@click.argument("name", metavar="[ID]", required=False, shell_complete=completers.session_ids)
def attach(name: str | None) -> int:
    """Open a live session in this terminal too, whichever project it is in.

    With no ID, that is this project's most recently active one.
    """
    from oceancode.cli.named_session import NamedSession
    from oceancode.cli.worktrees.choosing import start_in_its_tree
    from oceancode.protocol.events import QUIT

    session = NamedSession(name or _the_live_one())
    if not session.holder:  # Opening it would carry the work on, and a look should cost nothing.
        ending = session.ending()
        if ending and ending["detail"] == QUIT:
            resume = f"`oceancode --resume {session.id}`, in {session.cwd}, goes on with it"
            raise CannotRun(f"session {session.id} was killed, and is not live; {resume}")
    cwd, launch = session.cwd, Launch(resume=session.id, preflight_card=True)

    def start(launch: Launch) -> int:
        os.chdir(cwd)
        return open_front_end(launch)

    return start_in_its_tree(launch, None, start, asks=True)


def _the_live_one() -> str:
    from oceancode.host.worktrees.sessions import worktree_roots
    from oceancode.paths import project_data_dir
    from oceancode.session.live import open_sessions

    live = [folder for folder, held in open_sessions().items() if held.serves]
    own = project_data_dir(root := project_root())
    theirs = set(map(project_data_dir, worktree_roots(root)))
    here = [folder for folder in live if folder.parent.parent == own]
    here = here or [folder for folder in live if folder.parent.parent in theirs]
    if here or len(live) == 1:
        return max(here or live, key=lambda folder: (folder / "log.jsonl").stat().st_mtime).name
    if live:
        raise CannotRun("no session of this project is live; name one that `oceancode ps` shows")
    raise CannotRun("no session is live; `oceancode --continue` opens this project's last one")
