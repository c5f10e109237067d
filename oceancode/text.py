"""Small conversions between values and the words that people and models read."""

import os
import re
from collections.abc import Sequence

_ESCAPES = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\))"
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_DURATION = r"(\d+(?:\.\d+)?)\s*([dhms])\s*"
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def printable(text: str) -> str:
    """Return `text` without anything that a terminal would obey. Newlines and tabs stay."""
    return re.sub(_CONTROLS, "\ufffd", re.sub(_ESCAPES, "", text).replace("\r\n", "\n"))


def terminal_notice(words: str) -> str:
    """Return the codes that make this terminal show a desktop notification and ring its bell."""
    code = "9"
    if "KITTY_WINDOW_ID" in os.environ:
        code = "99;"
    elif "VTE_VERSION" in os.environ or os.environ.get("TERM", "").startswith(("foot", "rxvt")):
        code = "777;notify;Ocean Code"
    notice = f"\x1b]{code};{' '.join(printable(words[:1000]).split())[:200]}\a"
    return f"\x1bPtmux;\x1b{notice}\x1b\\\a" if "TMUX" in os.environ else f"{notice}\a"


def clip(text: str, limit: int) -> str:
    """Shorten a text over `limit` characters to its head and tail, and say how much is left out."""
    if len(text) <= limit:
        return text
    half = limit // 2
    left_out = len(text) - 2 * half
    return f"{text[:half]}\n[… {left_out:,} characters left out …]\n{text[len(text) - half :]}"


def headline(text: str, width: int = 80) -> str:
    """Return the first line of `text`, shortened to `width`."""
    line = text.strip().partition("\n")[0].strip()
    return line if len(line) <= width else line[: width - 1] + "…"


def is_question(prompt: str) -> bool:
    return prompt.rstrip().endswith(("?", "？", "؟"))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def name_files(files: Sequence[str], most: int = 20) -> str:
    return ", ".join(files[:most]) + (f" and {len(files) - most:,} more" if files[most:] else "")


def parse_duration(text: str) -> float:
    """Return the seconds in `90s`, `45m`, `8h` or `1h30m`. Raises ValueError for other forms."""
    lowered = text.strip().lower()[:100]
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_DURATION, lowered))
    if re.sub(_DURATION, "", lowered) or not seconds:
        raise ValueError(f'"{text[:100]}" is not a duration; write it like 90s, 45m, 8h or 1h30m')
    return seconds


def parse_size(text: str) -> int:
    """Return the bytes in `512MB` or `8GB`. Raises ValueError for other forms."""
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([mgt])(?:i?b)?", text.strip().lower()[:100])
    size = int(float(found[1]) * 1024 ** (2 + "mgt".index(found[2]))) if found else 0
    if not size:
        raise ValueError(f'"{text[:100]}" is not a size; write it like 512MB or 8GB')
    return size


def format_size(size: int) -> str:
    return f"{size / 2**30:.1f} GB" if size >= 2**30 else f"{size // 2**20} MB"


def format_duration(seconds: float) -> str:
    """Write a duration like `48s`, `6m38s` or `2h05m`."""
    minutes, whole = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{whole:02}s" if minutes else f"{whole}s"
