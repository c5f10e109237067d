"""What `write` and `edit` share: the permission, the last look at the file, and the saving."""

import asyncio
from collections.abc import Callable

from oceancode import Json, ToolContext, ToolError, ToolOutput
from oceancode_tools import lines
from oceancode_tools.diffing import unified
from oceancode_tools.lines import LONGEST_LINE
from oceancode_tools.saving import save
from oceancode_tools.target import Target, relative

_TRIES = 5

Change = Callable[[bytes | None], tuple[bytes, str]]
"""From a file's bytes, None if it is missing, to its new bytes and the words for the model."""


def check_text(arguments: Json, *names: str) -> None:
    for name in names:
        try:
            arguments[name].encode()
        except UnicodeEncodeError:
            raise ToolError(f"`{name}` holds half of a surrogate pair, which is not text") from None


def real_text(ctx: ToolContext, text: str, current: str) -> str:
    """The model's `text` for a file that holds `current`, without what only stood in for it."""
    shown = lines.as_shown(current)
    if "…" in text:
        cut = (line[:LONGEST_LINE] for line in shown.split("\n") if len(line) > LONGEST_LINE)
        for end in (f"{line[-40:]}…" for line in cut):
            if end in text and end not in shown:
                raise ToolError(
                    f"Refused: the line that ends `{end}` was cut when you read it, and writing "
                    "that would destroy its rest. Make smaller edits that leave its end alone."
                )
    return ctx.real_text(text, shown)


async def apply(ctx: ToolContext, target: Target, change: Change) -> ToolOutput:
    """If another agent gets to the file first, `change` is tried on what it left. Not after a
    question, though: the user agreed to the diff that they saw."""
    for _ in range(_TRIES if ctx.allows("edit", target.name) else 1):
        before, after, words = await _propose(ctx, target, change)
        diff = await asyncio.to_thread(unified, relative(ctx, target.path), before, after)
        await ctx.permit("edit", target.name, diff)
        # No await from here on, so that no other edit can come between this look and the save.
        if ctx.resolve(target.name) == target.path and target.load() == before:
            break
    else:
        raise ToolError(f"{target.name} changed just now, so nothing was written; read it again")
    if after != before:
        with target.explaining("write"):
            save(target.path, before, after)
    if before is not None and target.changed_since_seen(before):
        words += " The file has other changes that you have not read."
    else:
        target.remember(after)
    if after == before:
        return ToolOutput(f"{target.name} has that content already.")
    return ToolOutput(words, diff=diff, files=[target.path])


async def _propose(
    ctx: ToolContext, target: Target, change: Change
) -> tuple[bytes | None, bytes, str]:
    try:
        before = target.load()
        return before, *await asyncio.to_thread(change, before)
    except ToolError:
        if not ctx.allows("read", target.name):
            # The error tells of the file, and so would a refusal unlike that of an edit that fits.
            await ctx.permit("edit", target.name)
            await ctx.permit("read", target.name)
        raise
