"""`write`: a file's whole content."""

from oceancode import Json, ToolContext, ToolError, ToolOutput
from oceancode_tools import changing, exact, lines
from oceancode_tools.target import Target


class Write:
    async def run(self, ctx: ToolContext, arguments: Json) -> ToolOutput:
        changing.check_text(arguments, "content")
        target, content = Target(ctx, arguments["path"]), arguments["content"]
        if target.name.endswith("/"):
            raise ToolError(f"{target.name} names a folder; add the file's name")
        count = len(lines.split(content))
        length = "1 line" if count == 1 else f"{count} lines"

        def change(before: bytes | None) -> tuple[bytes, str]:
            if before is None:
                return ctx.real_text(content, "").encode(), f"Created {target.name} ({length})."
            if target.changed_since_seen(before):
                raise ToolError(
                    f"{target.name} has changed since you read it, so nothing was written; "
                    "read it again and keep those changes"
                )
            was = "" if lines.is_binary(before) else lines.decode(before)
            text = exact.overwritten(was, changing.real_text(ctx, content, was))
            kept = ", keeping its CRLF line ends" * (text.count("\r\n") > content.count("\r\n"))
            return lines.encode(text), f"Wrote {target.name} ({length}){kept}."

        return await changing.apply(ctx, target, change)
