"""These functions format numbers for people to read."""

import time


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def tokens(number: float) -> str:
    if number >= 1_000_000:
        return f"{number / 1_000_000:.1f}M".replace(".0", "")
    return f"{number / 1000:.0f}k" if number >= 1000 else f"{number:.0f}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "$?"
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def time_of_day(moment: float, now: float) -> str:
    """Return the local time, with the day of the week unless that is today."""
    then = time.localtime(moment)
    return time.strftime("%H:%M" if then[:3] == time.localtime(now)[:3] else "%a %H:%M", then)


def ago(seconds: float) -> str:
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= size:
            return f"{count(int(seconds // size), unit)} ago"
    return "just now"
