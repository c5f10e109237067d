"""Work that may fail is shown as a toast, and work that may wait runs in the background."""

from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from textual.app import App

from oceancode import CannotRun

Result = TypeVar("Result")


@contextmanager
def toast_on_failure(app: App[Result]) -> Iterator[None]:
    """Every command and query belongs in such a block, since the session's process may be gone."""
    try:
        yield
    except (CannotRun, OSError) as error:
        app.notify(str(error), severity="warning", timeout=10)
    except Exception as error:
        # A fault in one command must not close the pager.
        app.notify(f"Internal error: {error!r}", severity="warning", timeout=30)


def attempt(app: App[Result], work: Awaitable[object]) -> None:
    """Start `work` in the background, and show the reason in a toast if it fails."""

    async def run() -> None:
        with toast_on_failure(app):
            await work

    app.run_worker(run())
