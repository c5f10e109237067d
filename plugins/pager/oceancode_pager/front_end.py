"""The front end runs the pager, and restores the terminal however the pager ends."""

from __future__ import annotations

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Awaitable
from contextlib import suppress
from types import FrameType
from typing import TYPE_CHECKING

from oceancode import Client, FrontEnd, Launch
from oceancode_pager.connecting import connect

if TYPE_CHECKING:
    from oceancode_pager.app import PagerApp

_SECONDS_TO_CLOSE = 10


class Pager(FrontEnd):
    def run(self, launch: Launch) -> int:
        # If these variables were exported, Textual would ignore every resize.
        for name in ("COLUMNS", "LINES"):
            os.environ.pop(name, None)
        app = _shown(launch, connect(launch))
        from oceancode_pager import farewell

        if app.has_session:
            for line in farewell.lines(app.session, is_lost=app.has_lost_session):
                print(line, file=sys.stderr)
        if app.failure:
            raise app.failure
        return app.return_code or 0


def _shown(launch: Launch, coming: Awaitable[Client]) -> PagerApp:
    """Run the app to its end. Textual loads only now, while the session's process does too."""
    from oceancode_pager import sequences, terminal
    from oceancode_pager.app import PagerApp

    # Textual draws on stderr, so stderr must be the terminal.
    if not sys.stderr.isatty():
        os.dup2(1, 2)
    sequences.install()
    app = PagerApp(launch, coming)
    # Freezing keeps full garbage collections from scanning every module between two keys.
    gc.freeze()

    def leave(number: int, _: FrameType | None) -> None:
        # After a hang-up the terminal is gone, and writing to it would fail.
        if number == signal.SIGHUP:
            for descriptor in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        # The alarm ends the process if closing hangs. The session is not in this process.
        signal.alarm(_SECONDS_TO_CLOSE)
        # The signal may come before the event loop starts, or after it ends.
        with suppress(RuntimeError):
            asyncio.get_running_loop().call_soon_threadsafe(app.exit, None, 128 + number)

    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, leave)
    print(terminal.SAVE_TITLE, end="", flush=True)
    try:
        app.run()
    finally:
        with suppress(OSError):
            print(terminal.title("") + terminal.RESTORE_TITLE, end="", flush=True)
    return app
