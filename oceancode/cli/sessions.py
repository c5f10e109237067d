"""The group `oceancode sessions`. It can read a session that another process is still writing."""

from __future__ import annotations

import asyncio
import os
import re
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from oceancode.cli.named_session import NamedSession, id_argument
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
from oceancode.protocol.events import LEAD
from oceancode.protocol.live import Event
from oceancode.protocol.queries import SessionSummary
from oceancode.session.holder import is_open
from oceancode.session.log import Log
from oceancode.session.store import SessionStore, last_used
from oceancode.text import count, headline


def _age(text: str) -> float:
    """Minutes are refused, since whoever writes `6m` may well mean months."""
    if not (age := re.fullmatch(r"([0-9]{1,6}) ?([hdw])", text.strip().lower())):
        raise ValueError(f'"{headline(text)}" is not in hours, days or weeks; write it like 30d')
    return int(age[1]) * 3600 * {"h": 1, "d": 24, "w": 7 * 24}[age[2]]


@click.group(cls=ExtensibleGroup, commands=[answer, send, stop, wait])
def sessions() -> None:
    """List, read, steer and delete this project's sessions.

    An ID is a session's id, any part of it that is unique, or `last`. Except for `delete`, it may
    also name a live session of another project.
    """


@sessions.command("list")
@click.option("--search", metavar="WORDS", default="", help="Only where all of these were said.")
@json_flag
def list_sessions(search: str, as_json: bool) -> None:
    """List the sessions, the last used first."""
    store = SessionStore(project_root())
    found = list(store.summaries(search))
    for each in found:
        each["reason"] = each["reason"] or _unfinished(store.find(each["id"]))
    if as_json:
        print_json(found)
    elif not found and search:
        say("No session of this project has all of those words in its title, prompts or answers.")
    elif not found:
        say('This project has no sessions. Start one with `oceancode`, or `oceancode -p "PROMPT"`.')
    else:
        print_table(map(_row, found), ("Session", "Outcome", "Cost", "Title"))


def _row(session: SessionSummary) -> tuple[str, str, str, str]:
    title = headline(session["title"], 100) + " (a fork)" * bool(session["forked_from"])
    found = session["found"] and f": {headline(session['found'], 100)}"
    return session["id"], str(session["reason"]), dollars(session["cost"]), title + found


@sessions.command()
@id_argument
def show(name: str) -> None:
    """Print the conversation, with a line for each tool call."""
    session = NamedSession(name)
    folder, state, log = session.folder, session.state, Log(session.folder)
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
@click.argument("words", metavar="TITLE", nargs=-1, required=True)
def rename(name: str, words: Sequence[str]) -> None:
    """Give a session a title. An empty one goes back to its first prompt."""
    from oceancode.client.attaching import attach

    async def send() -> None:
        async with attach(session.launch()) as client:
            client.send({"type": "rename", "title": " ".join(words)})

    session = NamedSession(name)
    was_open, used = session.holder, last_used(session.folder)
    asyncio.run(send())
    if not was_open:  # A new title is no use of the session, for `--continue` or for `prune`.
        os.utime(Log(session.folder).path, (used, used))
    say(f"Renamed session {session.id}.")


@sessions.command()
@id_argument
def delete(name: str) -> None:
    """Delete a session for good, with its undo history. The project's files stay."""
    from oceancode.host.deleting import delete_sessions

    folder = SessionStore(root := project_root()).find(name)
    asyncio.run(delete_sessions(root, [folder]))
    say(f"Deleted session {folder.name}.")


@sessions.command()
@click.option(
    "--older-than",
    "age",
    type=_age,
    metavar="TIME",
    required=True,
    help="How long a session must have lain unused, such as 30d, 8w or 12h.",
)
@click.option("--dry-run", "-n", is_flag=True, help="Only show what would be deleted.")
def prune(age: float, dry_run: bool) -> None:
    """Delete this project's old sessions for good. One that is open stays."""
    from oceancode.host.deleting import delete_sessions

    store, cutoff = SessionStore(root := project_root()), time.time() - age
    old = {
        folder: state
        for folder, state in store.states()
        if last_used(folder) < cutoff and not is_open(folder)
    }
    if not dry_run:
        asyncio.run(delete_sessions(root, old))
    for folder, state in old.items():
        say(f"{folder.name}  {headline(state.title, 100)}")
    say(f"{'Would delete' if dry_run else 'Deleted'} {count(len(old), 'session')}.")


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
