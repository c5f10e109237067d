"""Gives the memory that a host has finished with back to the system.

Python looks at old garbage only when the number of objects has grown, and the C library keeps freed
pages that lie between used ones. Left alone, a host that works for hours creeps upwards.
"""

import asyncio
import gc
from collections.abc import Callable

_SECONDS = 20


async def keep_trim(progress: Callable[[], int]) -> None:
    """Trim the heap now and then, unless `progress` shows that nothing has happened."""
    trimmed_at = None
    while True:
        await asyncio.sleep(_SECONDS)
        if (now := progress()) != trimmed_at:
            trimmed_at = now
            _trim()


def _trim() -> None:
    import ctypes

    gc.collect()
    if malloc_trim := getattr(ctypes.pythonapi, "malloc_trim", None):  # Only glibc has it.
        malloc_trim(ctypes.c_size_t(0))
