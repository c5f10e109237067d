"""Shows the last lines of what running work has printed, a few times a second."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from oceancode.errors import PLUGIN_FAULTS, describe_fault
from oceancode.redaction import RedactedStream
from oceancode.session.session import Session
from oceancode.terminal import terminal_text
from oceancode.text import printable

FIRST_LOOK_SECONDS = 0.5
"""Work that ends sooner shows nothing, and so costs nothing."""
LOOK_SECONDS = 0.25
_MOST_LINES = 40
_MOST_SHOWN = 4000
_MOST_READ = 20_000


class LiveOutput:
    def __init__(self, session: Session, agent: str, id: str | None) -> None:
        """`id` is that of the call or job. Without one, nothing is shown."""
        self._session, self._agent, self._id = session, agent, id
        self._source: Callable[[], str] = str
        self._timer: asyncio.TimerHandle | None = None
        self._shown = ""

    def follow(self, source: Callable[[], str]) -> None:
        self._source = source
        if not self._timer:
            self._look_in(FIRST_LOOK_SECONDS)

    def so_far(self) -> str:
        try:
            return str(self._source())
        except PLUGIN_FAULTS as error:
            self._source = str
            self._session.warn(f"a tool's output cannot be shown: {describe_fault(error)}")
            return ""

    def close(self) -> None:
        self._id = None
        if self._timer:
            self._timer.cancel()

    def _look_in(self, seconds: float) -> None:
        if self._id:
            self._timer = asyncio.get_running_loop().call_later(seconds, self._look, self._id)

    def _look(self, id: str) -> None:
        # The text is cut to size only after its secrets are hidden, one that has just begun too.
        text = terminal_text(self.so_far()[-_MOST_READ:])
        text = RedactedStream(self._session.secrets).glimpse(text).rstrip()
        text = printable("\n".join(text[-_MOST_SHOWN:].split("\n")[-_MOST_LINES:]))
        if text != self._shown:
            self._shown = text
            self._session.emit(
                {"type": "tool_output", "agent": self._agent, "id": id, "text": text}
            )
        self._look_in(LOOK_SECONDS)
