"""`write`: a file's whole content."""

from oceancode import Json, Tool, ToolContext, ToolError, ToolOutput
from oceancode_tools import changing, exact, lines
from oceancode_tools.seen import Seen


class Write(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> ToolOutput:
        changing.check_text(arguments, "content")
        name, content = arguments["path"], arguments["content"]
        path = ctx.workspace.resolve(name)
        if name.endswith("/"):
            raise ToolError(f"{name} names a folder; add the file's name")

        def change(before: bytes | None) -> bytes:
            if before is None:
                return ctx.real_text(content, "").encode()
            if Seen(ctx).has_changed(path, before):
                raise ToolError(
                    f"{name} has changed since you read it, so nothing was written; "
                    "read it again and keep those changes"
                )
            was = "" if lines.is_binary(before) else lines.decode(before)
            return lines.encode(exact.overwritten(was, changing.real_text(ctx, content, was)))

        done = await ctx.workspace.edit(name, change)
        count = len(lines.split(content))
        length = "1 line" if count == 1 else f"{count} lines"
        kept = ", keeping its CRLF line ends" * (done.after.count(b"\r\n") > content.count("\r\n"))
        verb = "Created" if done.before is None else "Wrote"
        return changing.report(ctx, name, done, f"{verb} {name} ({length}){kept}.")
