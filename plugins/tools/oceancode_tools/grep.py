"""`grep`: the lines that match a regular expression."""

from itertools import islice

from oceancode import Json, Tool, ToolContext
from oceancode_tools.missing import meant, require_existing
from oceancode_tools.searching import MOST_RESULTS, listing

# This is the same whether or not such a file matched, or a pattern could spell out a secret.
_NOTHING = "No matches.\n[Skipped: git-ignored and binary files, and those that need permission.]"


class Grep(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> str:
        workspace = ctx.workspace
        path = await meant(workspace, arguments.get("path") or ".")
        await require_existing(workspace, path)
        found = await workspace.search(arguments["pattern"], path)
        results = (
            f"{workspace.relative(file)}:{number}:{text}"
            for file, lines in found.files.items()
            for number, text in lines
        )
        total = (
            f"{'at least ' * bool(found.cut_short)}{sum(map(len, found.files.values())):,} lines"
        )
        return listing(list(islice(results, MOST_RESULTS + 1)), total, found.cut_short) or _NOTHING
