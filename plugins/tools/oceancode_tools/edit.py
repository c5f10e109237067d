"""`edit`: one piece of a file's text for another."""

from contextlib import suppress
from itertools import zip_longest

from oceancode import Json, Tool, ToolContext, ToolError, ToolOutput
from oceancode_tools import changing, exact, lines
from oceancode_tools.missing import meant, require_existing


class Edit(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> ToolOutput:
        changing.check_text(arguments, "old_string", "new_string")
        old, new = arguments["old_string"], arguments["new_string"]
        if not old:
            raise ToolError("old_string is empty; name the text to replace, or use write")
        if old == new:
            raise ToolError("old_string and new_string are the same")
        name = await meant(ctx.workspace, arguments["path"])
        if (await ctx.workspace.stat(name)).kind == "missing":
            await require_existing(ctx.workspace, name)
        matches = line = 0

        def change(before: bytes | None) -> bytes:
            nonlocal matches, line
            was = lines.decode(before or b"")
            real = _real_texts(ctx, old, new, was)
            text, matches = exact.edited(was, *real, everywhere=arguments.get("replace_all", False))
            changing.check_encoding(name, was, text)
            line = _first_changed_line(was, text)
            # Only the whole file shows whether it has gained a mark.
            return lines.encode(ctx.real_text(text, was))

        done = await ctx.workspace.edit(name, change)
        where = f" in {matches} places" if matches > 1 else f" at line {line}"
        return await changing.report(ctx, name, done, f"Edited {name}{where}.")


def _real_texts(ctx: ToolContext, old: str, new: str, was: str) -> tuple[str, str]:
    real_old = changing.real_text(ctx, old, was)
    if real_old != old:
        # Of several keys that look alike, the new text means those in the text that it replaces.
        with suppress(ToolError):
            return real_old, changing.real_text(ctx, new, real_old)
    return real_old, changing.real_text(ctx, new, was)


def _first_changed_line(before: str, after: str) -> int:
    """The model is asked to cite lines, and should not have to read the file again for that."""
    pairs = enumerate(zip_longest(before.split("\n"), after.split("\n")), 1)
    return next((number for number, (old, new) in pairs if old != new), 1)
