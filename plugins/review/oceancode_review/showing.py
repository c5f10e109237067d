"""Shows a change to a model, with line numbers that it can cite, in a bounded space."""

import re
from collections.abc import Iterator, Sequence

from oceancode import ChangedFile

ROOM = 60_000
_LONGEST_LINE = 500
_HUNK = re.compile(r"@@ -\S+ \+(\d+)")


def shown(files: Sequence[ChangedFile]) -> tuple[str, list[str]]:
    """Return the text, and the paths that did not fit. Every file is named, and small ones fit."""
    bodies = {file.path: "\n".join(_numbered(file.hunks)) for file in files}
    room, cut = ROOM, []
    for place, path in enumerate(sorted(bodies, key=lambda path: len(bodies[path]))):
        share = room // (len(bodies) - place)
        if len(bodies[path]) > share:
            kept = bodies[path][:share].rpartition("\n")[0]
            bodies[path] = f"{kept}\n[The rest is left out.]".lstrip("\n")
            cut.append(path)
        room -= min(share, len(bodies[path]))
    parts = (f"{_heading(file)}\n{bodies[file.path]}".rstrip() for file in files)
    return "\n\n".join(parts), sorted(cut)


def _heading(file: ChangedFile) -> str:
    fate = f"renamed from {file.old_path}" if file.old_path else file.fate
    not_shown = file.not_shown and f"not shown: {file.not_shown}"
    staged = "staged, and no longer in the file" if file.is_only_staged else ""
    facts = filter(None, [fate, staged, file.mode_change, not_shown])
    return f"### {file.path} ({'; '.join(facts)})"


def _numbered(hunks: str) -> Iterator[str]:
    number = 0
    # Only a line feed ends a line for git, whereas `splitlines` knows many more.
    lines = hunks.split("\n")[:-1]
    # Where line ends differ they are shown, or a changed line would seem to be the same.
    is_mixed = any(line[:1] in "+-" and not line.endswith("\r") for line in lines)
    for line in lines:
        line = re.sub(r"\r$", "␍" * is_mixed, line)
        if len(line) > _LONGEST_LINE:
            # The cut falls between words, since half a secret would no longer be recognised.
            line = f"{line[0]}{line[1:_LONGEST_LINE].rpartition(' ')[0]} [The line goes on.]"
        if hunk := _HUNK.match(line):
            number = int(hunk[1])
            yield line
        elif line.startswith(("-", "\\")):
            yield f"{'':5} {line}"
        else:
            yield f"{number:5} {line}"
            number += 1
