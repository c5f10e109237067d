"""An open session: the one place where events are stored, applied and handed to listeners."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from oceancode.clock import Clock
from oceancode.errors import CannotRun, Stop
from oceancode.paths import clear_leftovers, private_dir
from oceancode.protocol.events import FORMAT_VERSION, Refusal, StoredEvent
from oceancode.protocol.live import Event
from oceancode.redaction import Secrets, all_text
from oceancode.session import checkpoint, live
from oceancode.session.holder import lock
from oceancode.session.log import Log, encode
from oceancode.text import headline, printable

CHECKPOINT_EVERY = 1000
_BOOKKEEPING = {"session", "chosen", "bounds", "routed", "prefix", "surveyed", "recording"}
_BOOKKEEPING |= {"reserved", "spend", "response", "turn_ended", "ran", "tested"}
"""These events quote no file and no command, so they cannot hold a secret that is new."""


class Session:
    def __init__(
        self,
        folder: Path,
        root: Path,
        clock: Clock,
        keys: Iterable[str] = (),
        *,
        served: bool = False,
    ) -> None:
        self.id, self.folder = folder.name, folder
        self.is_served = served
        """The session has a process of its own, to which front ends attach."""
        self.output_folder = folder / "output"
        """What is too long for a context is saved here, where every agent may read it."""
        self.listeners: list[Callable[[Event], None]] = []
        self._followers: dict[object, Callable[[StoredEvent], None]] = {}
        self._clock = clock
        self.secrets = Secrets(keys)
        self._since_checkpoint = 0
        try:
            self._lock = lock(private_dir(folder), serves=served)
            self.log = Log(folder)
            self.state = checkpoint.load(self.log)
            self.log.open_for_writing()
        except OSError as error:
            raise CannotRun(
                f"cannot store the session in {folder} ({error.strerror}); "
                "make that place writable, or set XDG_DATA_HOME to one that is"
            ) from None
        if not self.log.end:
            self.record(
                {"type": "session", "version": FORMAT_VERSION, "id": self.id, "root": str(root)}
            )
        live.announce(folder)
        clear_leftovers()

    @property
    def output_folders(self) -> list[Path]:
        """The session's own and its ancestors', whose files a fork's history still names."""
        return [self.output_folder, *(Path(each, "output") for each in self.state.ancestors)]

    def record(self, event: StoredEvent, only_shown: Mapping[str, str] | None = None) -> None:
        """Store a fact. If the disk fails, it is kept in memory and `log.error` says so.

        The listeners get the keys of `only_shown` too, in place of what is stored under them.
        """
        event["t"] = round(self._clock.now(), 3)
        if event["type"] not in _BOOKKEEPING:
            self.secrets.source.refresh(all_text([event, dict(only_shown or {})]))
        if event["type"] == "run_started":
            checkpoint.keep_milestone(self.log, self.state)
        event = self._redacted(event)
        event["at"] = self.log.append(event, encode(event))
        self.state.apply(event)
        self._since_checkpoint += 1
        if self._since_checkpoint >= CHECKPOINT_EVERY:
            self._since_checkpoint = 0
            checkpoint.save(self.log, self.state)
        if follower := self._followers.get(event.get("agent")):
            follower(event)
        if only_shown:
            shown = {key: self.secrets.redact(text) for key, text in only_shown.items()}
            event = cast(StoredEvent, {**event, **shown})
        for listener in self.listeners:
            listener(event)

    def emit(self, event: Event) -> None:
        """Tell the listeners of something that is not worth storing."""
        event["t"] = round(self._clock.now(), 3)
        event = self.secrets.redact_data(event)
        for listener in self.listeners:
            listener(event)

    @contextmanager
    def following(self, agent: str, follower: Callable[[StoredEvent], None]) -> Iterator[None]:
        """Within this block, hand each stored event of one agent to `follower`."""
        self._followers[agent] = follower
        try:
            yield
        finally:
            del self._followers[agent]

    def redacted(self, text: str) -> str:
        self.secrets.source.refresh(text)
        return self.secrets.redact(text)

    def rename(self, title: str) -> None:
        self.record({"type": "titled", "title": headline(printable(title), 200)})

    def load_tools(self, agent: str, names: Iterable[str]) -> None:
        if new := sorted({*names} - {*self.state.agents[agent].loaded_tools}):
            self.record({"type": "tools_loaded", "agent": agent, "names": new})

    def warn(self, text: str) -> None:
        if text not in self.state.warnings:
            self.record({"type": "warning", "text": text})

    def refuse(self, action: str, subject: str) -> None:
        refusal: Refusal = {"action": action, "subject": subject}
        if refusal not in self.state.refused:
            self.record({"type": "refused", "action": action, "subject": subject})

    def notify(self, text: str, *, error: bool = False) -> None:
        self.emit({"type": "notice", "text": text, "level": "error" if error else "info"})

    def next_id(self, letter: str, event_type: str) -> str:
        return f"{letter}{self.state.counts[event_type] + 1}"

    def close(self) -> None:
        self.log.close()
        if not self.state.is_empty:
            checkpoint.save(self.log, self.state)
        elif not self.log.damaged:  # What could not be read may be the whole conversation.
            shutil.rmtree(self.folder, ignore_errors=True)
        live.withdraw(self.id, os.getpid())
        self._lock.close()
        clear_leftovers()  # A killed process's children may have held some until now.

    def _redacted(self, event: StoredEvent) -> StoredEvent:
        shown = self.secrets.redact_data(event)
        # A command's output is redacted as it comes, and a resumed session must know that too.
        is_news = self.secrets.has_hidden and not self.state.may_hold_stand_ins
        if shown is not event or (is_news and event["type"] in ("tool_result", "message")):
            shown["key_hidden"] = True
        return shown


def log_failure(error: OSError) -> Stop:
    cause = f"the session cannot be stored ({error.strerror})"
    return Stop("failed", f"{cause}; make room, then resume it")
