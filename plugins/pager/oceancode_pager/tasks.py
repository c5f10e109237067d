"""Work that may wait or fail runs in the background, so that the screen stays alive."""

from collections.abc import Awaitable
from typing import TypeVar

from textual.app import App

from oceancode import CannotRun

Result = TypeVar("Result")


def attempt(app: App[Result], work: Awaitable[object]) -> None:
    """Start `work` in the background, and show the reason in a toast if it fails."""

    async def run() -> None:
        try:
            await work
        except (CannotRun, OSError) as error:
            app.notify(str(error), severity="warning", timeout=10)
        except Exception as error:
            # A fault in one command must not end a run that has taken hours.
            app.notify(f"Internal error: {error!r}", severity="warning", timeout=30)

    app.run_worker(run())
