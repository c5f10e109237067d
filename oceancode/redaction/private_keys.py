"""Recognises a private key by its armour, in a file, a diff, numbered lines or a JSON string."""

import re
from collections.abc import Iterator

LONGEST = 16_000
BEGIN, END = "-----BEGIN ", "-----END "

_SIGN = "PRIVATE KEY"
_HEADER = rf"{BEGIN}[A-Z0-9 ]*{_SIGN}(?: BLOCK)?-----"
_BASE64 = r"[A-Za-z0-9+/]{8,}+=*+(?!\Z)"
_WIDTHS = (64, 70, 76)


def key_lines(text: str) -> Iterator[str]:
    """Yield the lines of each key's body. They are hidden one by one, so line numbers hold."""
    if _SIGN not in text:
        return
    for header in re.finditer(_HEADER, text):
        following = text[header.end() : header.end() + LONGEST].partition(BEGIN)[0]
        body, end, _ = following.partition(END)
        body = re.sub(r"\\+[nr]", "\n", body).replace("\\/", "/")
        words = re.findall(_BASE64, f"{body}\n" if end else body)
        # Code that only names the armour has no such lines.
        lines = [word for word in words if len(word) >= min(_WIDTHS) and _is_mixed(word)]
        for line in lines:
            yield line.removeprefix("+") if len(line) - 1 in _WIDTHS else line
        if lines and end and re.search(rf"{re.escape(words[-1])}[\W\d]*\Z", body):
            yield words[-1].removeprefix("+")


def _is_mixed(word: str) -> bool:
    return word.lower() != word != word.upper()
