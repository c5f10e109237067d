"""`write`: a file's whole content."""

from oceancode import Json, Tool, ToolContext, ToolError, ToolOutput
from oceancode_tools import changing, exact, lines
from oceancode_tools.missing import meant
from oceancode_tools.seen import Seen


class Write(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> ToolOutput:
        changing.check_text(arguments, "content")
        name, content = arguments["path"], arguments["content"]
        if name.endswith("/"):
            raise ToolError(f"{name[:300]} names a folder; add the file's name")
        name = await meant(ctx.workspace, name)
        path, seen = ctx.workspace.resolve(name), Seen(ctx)
        await seen.look_back(name)

        def change(before: bytes | None) -> bytes:
            if before is None:
                return ctx.real_text(content, "").encode()
            if seen.has_changed(path, before):
                raise ToolError(
                    f"{name} has changed since you read it, so nothing was written; "
                    "read it again and keep those changes"
                )
            was = "" if lines.is_binary(before) else lines.decode(before)
            text = exact.overwritten(was, changing.real_text(ctx, content, was))
            if seen.is_unread(path, before) and lines.encode(text) != before:
                raise ToolError(
                    f"{name} exists and you have not read it, so nothing was written; "
                    "read it first, or change a part of it with edit"
                )
            if lines.STRAY_BYTE.search(text):
                changing.check_encoding(name, was, text)
            return lines.encode(text)

        done = await ctx.workspace.edit(name, change)
        count = len(lines.split(content))
        length = "1 line" if count == 1 else f"{count} lines"
        kept = ", keeping its CRLF line ends" * (done.after.count(b"\r\n") > content.count("\r\n"))
        if done.before and changing.is_converted(done.before, done.after):
            kept += ". It was in another encoding, and is now UTF-8"
        verb = "Created" if done.before is None else "Wrote"
        return await changing.report(ctx, name, done, f"{verb} {name} ({length}){kept}.")
