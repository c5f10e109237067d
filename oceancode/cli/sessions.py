"""The group `oceancode sessions`. It can read a session that another process is still writing."""

from __future__ import annotations

import sys
from contextlib import suppress
from pathlib import Path

import click

from oceancode.cli.named_session import id_argument
from oceancode.cli.plugin_commands import ExtensibleGroup
from oceancode.cli.progress import Progress
from oceancode.cli.shared import (
    dollars,
    json_flag,
    local_time,
    print_json,
    print_table,
    project_root,
    say,
)
from oceancode.cli.steering import answer, send, stop, wait
from oceancode.errors import CannotRun
from oceancode.protocol.events import LEAD
from oceancode.protocol.live import Event
from oceancode.session import checkpoint
from oceancode.session.holder import is_open
from oceancode.session.log import Log
from oceancode.session.store import SessionStore, find_anywhere
from oceancode.text import count, headline


@click.group(cls=ExtensibleGroup, commands=[answer, send, stop, wait])
def sessions() -> None:
    """List, read, steer and delete this project's sessions.

    An ID is a session's id, any part of it that is unique, or `last`. Except for `delete`, it may
    also name a live session of another project.
    """


@sessions.command("list")
@json_flag
def list_sessions(as_json: bool) -> None:
    """List the sessions, the last used first."""
    store = SessionStore(project_root())
    found = list(store.summaries())
    for each in found:
        each["reason"] = each["reason"] or _unfinished(store.find(each["id"]))
    if as_json:
        print_json(found)
    elif not found:
        say('This project has no sessions. Start one with `oceancode`, or `oceancode -p "PROMPT"`.')
    else:
        rows = (
            (s["id"], str(s["reason"]), dollars(s["cost"]), headline(s["title"], 100))
            for s in found
        )
        print_table(rows, ("Session", "Outcome", "Cost", "First prompt"))


@sessions.command()
@id_argument
def show(name: str) -> None:
    """Print the conversation, with a line for each tool call."""
    folder = find_anywhere(name, project_root())
    state = checkpoint.load(log := Log(folder))
    facts = count(state.totals.steps, "step"), f"cost {dollars(state.totals.cost)}"
    say(" · ".join([f"Session {folder.name}", local_time(state.created), *facts]))
    transcript = _Transcript(sys.stdout)
    for event in log.forward():
        with suppress(LookupError, TypeError, AttributeError):  # A damaged event is skipped.
            transcript.show(event)
    if state.run.reason is None:
        say(f"■ {_unfinished(folder)}")


@sessions.command()
@id_argument
def delete(name: str) -> None:
    """Delete a session for good, with its undo history. The project's files stay."""
    import asyncio

    from oceancode.workspace.local.git import GitError, disk_errors
    from oceancode.workspace.local.undo.history import UndoHistory

    root = project_root()
    with SessionStore(root).deleting(name) as session:
        try:
            with disk_errors():
                asyncio.run(UndoHistory(root).forget_session(session))
        except GitError as error:
            raise CannotRun(f"Session {session} was not deleted: {error}.") from None
    say(f"Deleted session {session}.")


def _unfinished(folder: Path) -> str:
    """Returns the reason why a session's last run has no result."""
    return "running" if is_open(folder) else "killed"


class _Transcript(Progress):
    """Prints the progress lines of a headless run, and all that the user and the lead said."""

    def show(self, event: Event) -> None:
        to_lead = event.get("agent") == LEAD
        if event["type"] == "message" and to_lead and event["sender"] == "user":
            lines = [*event["text"].splitlines(), *["[image]"] * len(event.get("images", ()))]
            say("\n" + "".join(f"> {line}\n" for line in lines))
        elif event["type"] == "response" and to_lead:
            for part in event["parts"]:
                if part["kind"] == "text" and part["text"].strip():
                    say(part["text"].strip())
        elif event["type"] == "result":
            self.summarise(event)
        else:
            super().show(event)

    def line(self, mark: str, text: str, style: str) -> None:
        say(f"{mark} {text}")
