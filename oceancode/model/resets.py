"""This module reads when a server will take requests again. The forms may come over any wire.

Each function gives seconds from now, or None if nothing believable is stated.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from oceancode.model.messages import Json

LONGEST_RATE_LIMIT = 120
"""A server that asks for a longer wait than this has a quota that is spent."""
_FARTHEST = 400 * 86400
_JUST_PAST = 600
"""A server may be this late with a reset that it has announced."""
_UNIX_SECONDS, _UNIX_MILLISECONDS = 1e9, 1e12
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = r"(\d{1,12}(?:\.\d+)?) ?(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?)"
_DURATION = rf"(?:{_AMOUNT}(?![a-z])(?:,? and |,? )?)+"
# A time with no zone is left unread, since it may be many hours off.
_MOMENT = r"(\d{4}-\d\d-\d\d)(?:t| at | )(\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(z|utc|[+-]\d\d:\d\d)\b"
_LEAD_IN = r"(?:try again|retry|resets?|regain access) (?:in|after|at|on) (?:about )?"
_UNIFIED = "anthropic-ratelimit-unified"


def believable(seconds: object) -> float | None:
    """Return a wait as it is, unless it is no number, long past or over a year away."""
    if isinstance(seconds, int | float) and -_JUST_PAST <= seconds <= _FARTHEST:
        return max(0, seconds)
    return None


def longest(waits: Iterable[float | None]) -> float | None:
    return max((wait for wait in waits if wait is not None), default=None)


def server_time(headers: Mapping[str, str]) -> float:
    """A moment is measured on the server's clock if that is known, since ours may be wrong."""
    return _http_date(headers.get("date", "")) or time.time()


def in_retry_after(headers: Mapping[str, str], now: float) -> float | None:
    with suppress(KeyError, ValueError):
        if (wait := believable(float(headers["retry-after-ms"]) / 1000)) is not None:
            return wait
    return _in_value(headers.get("retry-after"), now)


def in_limit_headers(headers: Mapping[str, object], now: float) -> float | None:
    """Read the headers that describe each limit. Only a limit with nothing left counts."""
    named = {name.lower(): str(value) for name, value in headers.items()}
    spent = [
        name.replace("remaining", "reset")
        for name, value in named.items()
        if re.search("rate-?limit.*remaining", name) and value == "0"
    ]
    if named.get(f"{_UNIFIED}-status") == "rejected":
        spent.append(f"{_UNIFIED}-reset")
    return longest(_in_value(named.get(name), now) for name in spent)


def in_body(body: Json, now: float) -> float | None:
    """Read an error's fields and its message."""
    error = body.get("error") or body
    match error:
        case {"metadata": {"headers": dict(headers)}}:  # OpenRouter has its headers here.
            relayed = in_limit_headers(headers, now)
        case dict():
            relayed = None
        case _:
            return in_words(str(error), now)
    waits = [
        _in_value(error.get("resets_in_seconds"), now),
        _in_value(error.get("resets_at"), now),
        in_words(str(error.get("message")), now),
        relayed,
    ]
    return next((wait for wait in waits if wait is not None), None)


def in_words(message: str, now: float) -> float | None:
    """Read a message such as `try again in 1h39m` or `resets at 2027-01-01T00:00:00Z`."""
    found = re.search(rf"{_LEAD_IN}({_MOMENT}|{_DURATION})", message[:4000].lower())
    return _in_value(found[1], now) if found else None


def _in_value(value: object, now: float) -> float | None:
    """Read seconds, a Unix time, a duration or a date."""
    if not value and value != 0:
        return None
    text = str(value).lower()[:100]
    with suppress(ValueError):
        number = float(text)
        number /= 1000 if number >= _UNIX_MILLISECONDS else 1
        return believable(number - now if number >= _UNIX_SECONDS else number)
    if re.fullmatch(_DURATION, text):
        amounts = re.findall(_AMOUNT, text)
        return believable(sum(float(each) * _seconds_in(unit) for each, unit in amounts))
    moment = _iso_date(text) or _http_date(text)
    return believable(moment - now) if moment else None


def _seconds_in(unit: str) -> float:
    return 0.001 if unit == "ms" else _UNITS[unit[0]]


def _iso_date(text: str) -> float | None:
    if found := re.fullmatch(_MOMENT, text):
        zone = "Z" if found[3].isalpha() else found[3]
        with suppress(ValueError):
            return datetime.fromisoformat(f"{found[1]}T{found[2]}{zone}").timestamp()
    return None


def _http_date(text: str) -> float | None:
    from email.utils import parsedate_to_datetime

    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
