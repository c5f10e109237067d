"""Spots the plain commands that `read` or ripgrep can answer. Any doubt leaves one as typed."""

import re
import shlex

from oceancode import ToolContext, ToolError, ToolOutput, Workspace
from oceancode_tools import read
from oceancode_tools.seen import LARGEST_HELD

# These words mean to bash what they mean to shlex: nothing to expand, redirect or chain.
_PLAIN = re.compile(
    r"""(?: --include=\*[\w.]+(?!\S) | [\w./,:=@%+\ -] | '[^'\n]*'
          | "(?: [^"$`\\\n] | \\[^$`\n] | \$(?=") )*+" )++""",
    re.VERBOSE,
)
_LONGEST = 2000
_COUNT = re.compile(r"(?:-n ?|--lines=)(\+?[1-9]\d{0,8})|-([1-9]\d{0,8})|")
_SED_RANGE = re.compile(r"-n (?:-e )?([1-9]\d{0,8})(?:,(\d{1,9}|\$))?p;?")


def words(command: str) -> list[str]:
    """Split a line that is one command whose words are all literal. Any other line gives none."""
    command = command.strip(" \n")
    return shlex.split(command) if len(command) <= _LONGEST and _PLAIN.fullmatch(command) else []


async def answer_by_reading(ctx: ToolContext, command: str) -> str | ToolOutput | None:
    if len(parts := words(command)) < 2:
        return None
    program, *options, name = parts
    wanted = _lines_wanted(program, " ".join(options))
    if not wanted or not name or name.startswith(("-", "~", "/dev/", "/proc/")) or "\0" in name:
        return None
    if not await _suits_read(ctx.workspace, name, from_end=wanted[0] < 0):
        return None
    if not (ctx.allows("bash", command) and ctx.workspace.may_read(name)):
        return None  # The command itself may need no card, if it can run in the sandbox.
    return await read.show(ctx, name, *wanted)


async def as_ripgrep(command: str, workspace: Workspace) -> str | None:
    if (parts := words(command))[:1] != ["grep"]:
        return None
    from oceancode_tools import grep_options

    program = await workspace.ripgrep()
    arguments = await grep_options.for_ripgrep(parts[1:], workspace)
    return shlex.join([program, *arguments]) if program and arguments else None


async def _suits_read(workspace: Workspace, name: str, *, from_end: bool) -> bool:
    try:
        file = await workspace.stat(name)
    except ToolError:
        return False
    fits = file.kind == "file" and not (from_end and file.size > LARGEST_HELD)
    # For a missing file, `read` names the nearest real paths.
    return fits or file.kind == "missing"


def _lines_wanted(program: str, options: str) -> tuple[int, int | None] | None:
    """Return the first line, which counts from the end if negative, and the number of lines."""
    if program == "cat" and options in ("", "-n"):
        return 1, None
    if program == "sed" and (span := _SED_RANGE.fullmatch(options)):
        first, last = int(span[1]), span[2] or span[1]
        return first, None if last == "$" else max(1, int(last) - first + 1)
    if program in ("head", "tail") and (given := _COUNT.fullmatch(options)):
        count = given[1] or given[2] or "10"
        if program == "head":
            return 1, int(count)
        return (int(count) if count.startswith("+") else -int(count)), None
    return None
