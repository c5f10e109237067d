"""Writes numbers, times and long texts in the form in which the report shows them."""

import time


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def first_line(text: str, width: int) -> str:
    line = text.strip().partition("\n")[0].strip()
    return line if len(line) <= width else line[: width - 1] + "…"
