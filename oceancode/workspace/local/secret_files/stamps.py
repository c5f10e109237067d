"""Tells cheaply whether a file or folder has changed."""

import os
import time

Stamp = tuple[int, int, int]

_TICK = 20_000_000
"""Two changes within this many nanoseconds may get the same time."""


def stamp_of(info: os.stat_result) -> Stamp | None:
    """None means that the last change is too recent for the next to be told from it."""
    if 0 <= time.time_ns() - info.st_ctime_ns < _TICK:
        return None
    return info.st_ino, info.st_ctime_ns, info.st_size


def has_changed(info: os.stat_result, stamp: Stamp | None) -> bool:
    return stamp != (info.st_ino, info.st_ctime_ns, info.st_size)
