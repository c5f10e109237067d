"""Two habits of the engine's concurrency: nothing is left running, and errors arrive unwrapped."""

import asyncio
from collections.abc import Awaitable, Iterable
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
