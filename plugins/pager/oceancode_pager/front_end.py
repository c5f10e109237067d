"""The front end runs the pager, and restores the terminal however the pager ends."""

import asyncio
import gc
import os
import signal
import sys
from contextlib import suppress
from types import FrameType

from oceancode import FrontEnd, Launch
from oceancode_pager import pastes, terminal
from oceancode_pager.app import PagerApp

_SECONDS_TO_CLOSE = 10


class Pager(FrontEnd):
    def run(self, launch: Launch) -> int:
        # If these variables were exported, Textual would ignore every resize.
        for name in ("COLUMNS", "LINES"):
            os.environ.pop(name, None)
        # Textual draws on stderr, so stderr must be the terminal.
        if not sys.stderr.isatty():
            os.dup2(1, 2)
        pastes.install()
        app = PagerApp(launch)
        # Freezing keeps full garbage collections from scanning every module between two keys.
        gc.freeze()

        def leave(number: int, _: FrameType | None) -> None:
            # After a hang-up the terminal is gone, and writing to it would fail.
            if number == signal.SIGHUP:
                for descriptor in (1, 2):
                    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
                # The alarm ends the process if closing hangs. The log is already safe.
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
        if app.has_history:
            session = app.session.client.session_id
            print(f"To come back: oceancode --resume {session}", file=sys.stderr)
        if app.failure:
            raise app.failure
        return app.return_code or 0
