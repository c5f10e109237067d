"""How a file's bytes look to the model: no BOM, one kind of line end, and � for a stray byte."""

import re

LONGEST_LINE = 2000
BOM = "\ufeff"
UNKNOWN = "\ufffd"
STRAY_BYTE = re.compile("[\udc80-\udcff]")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def decode(data: bytes) -> str:
    """Decode `data` so that `encode` gives back the same bytes, whatever they are."""
    return data.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def as_shown(text: str) -> str:
    return STRAY_BYTE.sub(UNKNOWN, text.replace("\r\n", "\n"))


def split(text: str) -> list[str]:
    """Split `text` into lines with their ends, as git and grep do and `str.splitlines` does not."""
    return _LINE.findall(text)


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8192]
