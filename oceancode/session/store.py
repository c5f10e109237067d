"""Finds, lists and deletes the stored sessions of one project."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from oceancode.errors import CannotRun
from oceancode.paths import data_dir, project_data_dir
from oceancode.protocol.events import Card
from oceancode.session import checkpoint
from oceancode.session.holder import is_open
from oceancode.session.live import open_sessions
from oceancode.session.log import Log
from oceancode.session.search import search
from oceancode.session.state import State
from oceancode.text import headline

if TYPE_CHECKING:
    from oceancode.protocol.queries import SessionSummary

_LARGEST_BODY = 2**25


def diff_file(folder: Path, card_id: str) -> Path:
    """Name the file that holds a card's diff, which the log does not, while the card is open."""
    return folder / "cards" / f"{Path(card_id).name}.diff"


def open_cards(folder: Path, state: State) -> list[Card]:
    """Return the cards that wait for an answer, each with its body as it now is."""

    def whole(card: Card) -> Card:
        if card["format"] == "diff":
            gone = "[The diff is no longer on the disk.]"
            return {**card, "body": _text_of(diff_file(folder, card["id"])) or gone}
        edited = _text_of(Path(card["file"])).strip() if "file" in card else ""
        return {**card, "body": edited or card["body"]}

    return [whole(card) for card in state.cards.values()]


def _text_of(file: Path) -> str:
    with suppress(OSError, ValueError):
        if file.is_file() and file.stat().st_size <= _LARGEST_BODY:
            return file.read_text("utf-8-sig")
    return ""


def not_open(card_id: str, state: State) -> CannotRun:
    """Word the refusal of an answer to a card that does not wait for one."""
    for kept in state.answers.values():
        if kept.card["id"] == card_id:
            choice = kept.answer["choice"]
            said = kept.answer["text"] if choice is None else kept.card["options"][choice]["label"]
            first = f'another answer came first ("{headline(said) or "cancelled"}")'
            return CannotRun(f"card {card_id} is closed: {first}, so this one changed nothing")
    return CannotRun(f"card {headline(card_id)} is not open; `oceancode ps` shows those that are")


def find_anywhere(name: str, root: Path) -> Path:
    """Find a session of the project at `root`, or else a live one, or else any by its whole id."""
    try:
        return SessionStore(root).find(name)
    except CannotRun:
        found = [folder for folder in open_sessions() if name and name in folder.name]
        found = found or _with_the_id(name)
        if len(found) != 1 or SessionStore(root).matching(name):
            raise
        return found[0]


def _with_the_id(name: str) -> list[Path]:
    is_plain = re.fullmatch(r"[\w-]{1,64}", name)
    return list(data_dir().glob(f"projects/*/sessions/{name}")) if is_plain else []


def root_of(log: Log) -> Path:
    """Return the root of the project to which a session belongs."""
    for first in log.read([0]):
        if first["type"] == "session":
            root = Path(first["root"])
            is_at_home = log.path.is_relative_to(project_data_dir(root))
            # A fork's log may begin with that of another project's session.
            return root if is_at_home else Path(checkpoint.load(log).root)
    raise CannotRun(f"the start of {log.path} is damaged; open the session from its project")


def last_used(folder: Path) -> float:
    return (folder / "log.jsonl").stat().st_mtime


class SessionStore:
    def __init__(self, root: Path) -> None:
        self._folder = project_data_dir(root) / "sessions"

    def new(self) -> Path:
        return self._folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"

    def latest(self) -> Path:
        for summary in self.summaries():
            return self._folder / summary["id"]
        raise CannotRun("this project has no session to continue; start a new one")

    def find(self, name: str) -> Path:
        """Return the folder of the only session whose id contains `name`.

        `last` means the newest.
        """
        if name == "last":
            return self.latest()
        if len(matches := self.matching(name)) == 1:
            return matches[0]
        if not matches and (folder := next(iter(_with_the_id(name)), None)):
            raise CannotRun(
                f"session {name} is another project's; run this in {root_of(Log(folder))}"
            )
        found = f"{len(matches)} sessions match" if matches else "this project has no session"
        raise CannotRun(f'{found} "{name}"; see `oceancode sessions list`')

    def matching(self, name: str) -> list[Path]:
        logs = self._folder.glob("*/log.jsonl") if name else ()
        return [log.parent for log in logs if name in log.parent.name]

    def states(self) -> Iterator[tuple[Path, State]]:
        """Yield each session's folder and state, newest first."""
        for folder in self._folders():
            try:
                state = checkpoint.load(Log(folder))
            except CannotRun:
                continue  # A newer version wrote this session. Opening it by its id says so.
            yield folder, state

    def summaries(self, words: str = "") -> Iterator[SessionSummary]:
        """Yield a summary of each session in which anything was said, newest first.

        With `words`, only those in which each of them was said.
        """
        for folder, state in self.states():
            if state.is_empty or (found := search(folder, state.title, words)) is None:
                continue
            if state.reserved and not is_open(folder):
                state.book_reservations()
            yield {
                "id": folder.name,
                "title": state.title,
                "created": state.created,
                "updated": last_used(folder),
                "steps": state.totals.steps,
                "cost": state.totals.cost,
                "reason": state.run.reason,
                "forked_from": state.parent,
                "found": found,
            }

    def _folders(self) -> list[Path]:
        logs = self._folder.glob("*/log.jsonl")
        return [log.parent for log in sorted(logs, key=lambda log: -log.stat().st_mtime_ns)]
