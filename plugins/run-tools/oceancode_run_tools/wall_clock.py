"""Finds when the local clock shows a reading, which a change of the clocks can skip or repeat."""

from bisect import bisect_left
from datetime import datetime, timedelta

LARGEST_CHANGE = timedelta(hours=3)
"""No zone's clocks go back further than this for the winter."""


def is_skipped(reading: datetime) -> bool:
    return datetime.fromtimestamp(reading.timestamp(), reading.tzinfo) != reading


def moments(reading: datetime) -> list[float]:
    """Return the one or two Unix times of a reading. A skipped one is due as the clocks jump."""
    both = sorted({reading.replace(fold=fold).timestamp() for fold in (0, 1)})
    if len(both) == 1 or not is_skipped(reading):
        return both
    seconds = range(int(both[0]), int(both[1]) + 1)
    return [seconds[bisect_left(seconds, reading, key=datetime.fromtimestamp)]]
