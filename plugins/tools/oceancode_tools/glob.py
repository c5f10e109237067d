"""`glob`: the files whose paths match a pattern.

The workspace only lists the files. ripgrep would let a pattern override the ignore rules.
"""

import asyncio
import fnmatch
import os
import re
from pathlib import Path

from oceancode import Json, Tool, ToolContext, ToolError
from oceancode_tools.missing import meant, require_existing
from oceancode_tools.searching import MOST_RESULTS, listing

MOST_ALTERNATIVES = 256
LONGEST_PATTERN = 1000

_FIXED_START = re.compile(r"(?:[^*?\[{/]*/)*")
_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")

Pattern = list[re.Pattern[str] | None]
"""A pattern has one item for each part of a path. None stands for `**`."""


class Glob(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> str:
        text = arguments["pattern"].rstrip()
        if not 0 < len(text) <= LONGEST_PATTERN:
            raise ToolError(f"`pattern` needs 1 to {LONGEST_PATTERN} characters, such as **/*.py")
        text = f"**/{text}" if "/" not in text else f"{text}**" if text.endswith("/") else text
        rest = _FIXED_START.sub("", text, count=1)
        fixed = os.path.expanduser(text.removesuffix(rest))  # noqa: PTH111 (never raises)
        patterns = [_compile(each) for each in _alternatives(rest)]
        workspace = ctx.workspace
        folder = await meant(workspace, str(Path(arguments.get("path") or ".", fixed)))
        if (start := await require_existing(workspace, folder)).kind != "folder":
            raise ToolError(f"{folder} is a {start.kind}; `path` is the folder to look in")
        found = await workspace.list_files(folder)
        names = await asyncio.to_thread(_matching, found.names, patterns)
        results = [workspace.relative(start.path / name) for name in names[: MOST_RESULTS + 1]]
        shown = listing(results, f"{len(names):,} files", found.cut_short)
        return (
            shown or "No files match.\n[Git-ignored files and links are skipped; find sees them.]"
        )


def _alternatives(text: str) -> list[str]:
    done, pending = [], [text]
    while pending:
        text = pending.pop()
        if choice := _CHOICE.search(text):
            before, after = text[: choice.start()], text[choice.end() :]
            pending += (before + each + after for each in choice[1].split(","))
        else:
            done.append(text)
        if len(done) + len(pending) > MOST_ALTERNATIVES:
            raise ToolError(f"the braces make over {MOST_ALTERNATIVES} patterns; use fewer")
    return done


def _compile(text: str) -> Pattern:
    parts = re.sub(r"(?<![^/])\*\*(?=[^/*])", "**/*", text).split("/")  # `**.py` means `**/*.py`
    parts += ["*"] * (parts[-1] == "**")
    return [None if part == "**" else _compile_part(part) for part in parts if part]


def _compile_part(part: str) -> re.Pattern[str]:
    """Brackets match themselves too: web frameworks have folders such as `[id]`."""
    return re.compile(rf"{re.escape(part)}\Z|{fnmatch.translate(part)}")


def _matching(names: list[str], patterns: list[Pattern]) -> list[str]:
    return sorted(name for name in names if any(_fits(name.split("/"), each) for each in patterns))


def _fits(path: list[str], pattern: Pattern) -> bool:
    if not (pattern and pattern[-1] and pattern[-1].match(path[-1])):
        return False
    reached = {0}
    for part in pattern:
        if part is None:
            reached = set(range(min(reached, default=len(path)), len(path)))
        else:
            reached = {at + 1 for at in reached if at < len(path) and part.match(path[at])}
    return len(path) in reached
