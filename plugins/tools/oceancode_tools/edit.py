"""`edit`: one piece of a file's text for another."""

import os

from oceancode import Json, ToolContext, ToolError, ToolOutput
from oceancode_tools import changing, exact, lines
from oceancode_tools.target import Target


class Edit:
    async def run(self, ctx: ToolContext, arguments: Json) -> ToolOutput:
        changing.check_text(arguments, "old_string", "new_string")
        target = Target(ctx, arguments["path"])
        old, new = arguments["old_string"], arguments["new_string"]
        if not old:
            raise ToolError("old_string is empty; name the text to replace, or use write")
        if old == new:
            raise ToolError("old_string and new_string are the same")
        if not os.path.lexists(target.path):
            from oceancode_tools.missing import no_such_path

            await ctx.permit("read", target.name)
            raise await no_such_path(ctx, target)

        def change(before: bytes | None) -> tuple[bytes, str]:
            everywhere = arguments.get("replace_all", False)
            was = lines.decode(before or b"")
            real = (changing.real_text(ctx, each, was) for each in (old, new))
            text, places = exact.edited(was, *real, everywhere=everywhere)
            text = ctx.real_text(
                text, was
            )  # Only the whole file shows whether it has gained a mark.
            where = f" in {places} places" if places > 1 else ""
            return lines.encode(text), f"Edited {target.name}{where}."

        return await changing.apply(ctx, target, change)
