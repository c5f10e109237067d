"""Keys are handled strictly in the order in which they were typed.

Textual sends each key to the focused widget at once, but runs its binding only when the key has
bubbled back up to the app. In a burst, as over a slow link, later keys would overtake a Backspace
or go to a widget that has just lost the focus.
"""

import asyncio
from collections import deque
from typing import Any

from textual import events
from textual.app import App
from textual.message import Message

_TIMEOUT_SECONDS = 0.5
"""The queue waits no longer than this for a marker, since a removed widget never passes it on."""


class KeyHandled(Message):
    """This marker bubbles up behind a key, so its arrival shows that the key has been handled."""


class KeyQueue:
    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._waiting: deque[events.Event] = deque()
        self._next: events.Event | None = None
        self._marker: KeyHandled | None = None

    def admits(self, event: events.Event) -> bool:
        """Return whether the event may be handled now. If not, it is posted again in its turn."""
        if event is self._next or not (self._marker or self._next):
            self._next = None
            return True
        self._waiting.append(event)
        return False

    def send_marker(self) -> None:
        """Send a marker after the admitted event, and hold later events until it returns."""
        self._marker = marker = KeyHandled()
        (self._app.focused or self._app.screen).post_message(marker)
        asyncio.get_running_loop().call_later(_TIMEOUT_SECONDS, self.handled, marker)

    def handled(self, marker: KeyHandled) -> None:
        if marker is self._marker:
            self._marker = None
            if self._waiting:
                self._next = self._waiting.popleft()
                self._app.post_message(self._next)
