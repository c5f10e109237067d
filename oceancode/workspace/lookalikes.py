"""Finds the file that is meant by a name which only looks like its own.

A model cannot tell a narrow space from a space, nor how an accent or a quote is encoded.
"""

import unicodedata
from pathlib import Path

from oceancode.workspace.backend import Backend

_MOST_ENTRIES = 100_000
_PLAIN = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b\u2032\u02bc", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u202a\u202b\u202c\u2060\u2068\u2069\ufe0f\ufeff", "")
)


async def lookalikes(backend: Backend, path: Path) -> list[Path]:
    """Return the paths that exist and look like `path`, each relative if that is."""
    found = [Path()]
    for part in path.parts:
        found = [each for folder in found for each in await _within(backend, folder, part)]
    return found


async def _within(backend: Backend, folder: Path, name: str) -> list[Path]:
    place = backend.place.cwd / folder
    try:
        if (await backend.stat(place / name)).kind != "missing":
            return [folder / name]
        names = [each.removesuffix("/") for each in await backend.entries(place, _MOST_ENTRIES)]
    except OSError:
        return []
    wanted = _look(name)
    return [folder / each for each in names if _look(each) == wanted]


def _look(name: str) -> str:
    if name.isascii():
        return name
    spaced = (" " if unicodedata.category(each) == "Zs" else each for each in name)
    return unicodedata.normalize("NFC", "".join(spaced).translate(_PLAIN))
