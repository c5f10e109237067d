"""Puts the sceptics' findings into one form and one list, and loses none."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

_PLACE = re.compile(
    r"(?:[-*] )?[`*]*(?P<path>[^:`*]+?)[`*]*(?::L?|,? line |#L)(?P<line>\d{1,9})(?:[-–:]\d+)?"
    r"[`*]*(?:[:,]| [-–—])? (?P<words>.+)"
)
_LONGEST_JOINED = 1800
"""The engine clips a gap that is much longer."""


def merged(findings: Iterable[str], root: Path, changed: Collection[str]) -> list[str]:
    """Sort by place, and join what is said of one line. Findings with no place come last."""
    placed: dict[tuple[str, int], list[str]] = {}
    others = []
    for finding in (" ".join(each.split()) for each in findings):
        found = _PLACE.fullmatch(finding)
        path = _from_the_top(found["path"], root, changed) if found else ""
        if found and (path in changed or " " not in path):
            placed.setdefault((path, int(found["line"])), []).append(found["words"])
        elif finding:
            others.append(finding)
    lines = [
        f"{path}:{line}: {words}"
        for (path, line), said in sorted(placed.items())
        for words in _joined(_distinct(said))
    ]
    return [*lines, *_distinct(others)]


def _from_the_top(path: str, root: Path, changed: Collection[str]) -> str:
    """A sceptic that works in a subfolder may well cite a path from there."""
    path = path.removeprefix(f"{root}/").removeprefix("./")
    tail = re.sub(r"^(?:\.\./)+", "", path)
    fits = [each for each in changed if f"/{each}".endswith(f"/{tail}")]
    is_as_meant = tail == path and (path in changed or _exists(root / path))
    return fits[0] if len(fits) == 1 and not is_as_meant else path


def _exists(file: Path) -> bool:
    try:
        return file.exists()
    except OSError:
        return False


def _distinct(texts: list[str]) -> list[str]:
    """Drop a text only if another says all of it. One word may make it a different fault."""
    kept: dict[str, str] = {}
    for text in sorted(texts, key=lambda text: (-len(text), text)):
        plain = f" {text.casefold().replace('`', '').rstrip('.')} "
        if not any(plain in re.sub(r"[,;:.] ", " ", each) or plain in each for each in kept):
            kept[plain] = text
    return list(kept.values())


def _joined(texts: list[str]) -> list[str]:
    joined = texts[:1]
    for text in texts[1:]:
        if len(joined[-1]) + len(text) > _LONGEST_JOINED:
            joined.append(text)
        else:
            joined[-1] = f"{joined[-1].removesuffix('.')}. Also: {text}"
    return joined
