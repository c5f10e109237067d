"""The engine's habits of concurrency: nothing is left running, and every error arrives."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")


async def together(work: Iterable[Awaitable[T]]) -> list[T]:
    """Run work side by side. If one raises, the rest are ended before its error is passed on."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        await cancel(tasks)


async def cancel(tasks: Iterable[asyncio.Future[Any] | None]) -> None:
    """Cancel tasks, and wait until each has cleaned up."""
    live = [task for task in tasks if task and task.cancel()]
    if live:
        await asyncio.gather(*live, return_exceptions=True)


@contextmanager
def plugin_code(is_stopping: Callable[[], object] = bool) -> Iterator[None]:
    """Turn a cancellation that nobody asked of this task into an ordinary error.

    A plugin raises one by awaiting a task that it has cancelled. That must not pass for a stop.
    """
    try:
        yield
    except asyncio.CancelledError as error:
        if is_stopping() or ((task := asyncio.current_task()) and task.cancelling()):
            raise
        slip = RuntimeError("it awaited something that was cancelled")
        raise slip.with_traceback(error.__traceback__) from None
