"""This module tells when a day's quota is reset, which is at midnight Pacific time."""

import time
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from email.utils import parsedate_to_datetime

from oceancode import HttpResponse

_MINUTES_DELAY = 120
"""A delay up to this long is that of the minute's quota, which comes with the day's error too."""
_LATE_RESET = 900
_ASK_AGAIN = 300


def until_the_days_reset(stated: float | None, response: HttpResponse | None) -> float:
    """Return the seconds to wait. `stated` is the delay that the server gave, if any."""
    if stated and stated > _MINUTES_DELAY:
        return stated
    now = _server_time(response)
    today = datetime.fromtimestamp(now, _pacific()).replace(
        hour=0, minute=0, second=0, microsecond=0
    )
    if now - today.timestamp() < _LATE_RESET:  # A reset that is a little late must not cost a day.
        return _ASK_AGAIN
    return (today + timedelta(days=1)).timestamp() - now


def _server_time(response: HttpResponse | None) -> float:
    """The server's clock is preferred, since ours may be wrong."""
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(response.headers.get("date", "") if response else "")
        if date.year < datetime.max.year:  # The calendar has no day after its last.
            return date.timestamp()
    return time.time()


def _pacific() -> tzinfo:
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return ZoneInfo("America/Los_Angeles")
    except ZoneInfoNotFoundError:  # A bare container has no zones. Winter's midnight is the later.
        return timezone(timedelta(hours=-8))
