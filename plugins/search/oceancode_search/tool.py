"""This module words what a search found."""

from pathlib import Path

from oceancode import Json, Tool, ToolContext, ToolError

LONGEST_QUERY = 2000
MOST_SOURCES = 20


class Search(Tool):
    def __init__(self) -> None:
        self._instructions = Path(__file__).with_name("instructions.md").read_text("utf-8").strip()

    async def run(self, ctx: ToolContext, arguments: Json) -> str:
        query = arguments["query"].strip()
        if not 0 < len(query) <= LONGEST_QUERY:
            raise ToolError(f"`query` must have from 1 to {LONGEST_QUERY:,} characters")
        found = await ctx.search_web(query, self._instructions)
        lines = [found.text, ""] if found.text else []
        if found.denied:
            lines.append("[Some pages are on denied sites, so they and the digest are left out.]")
        lines.append("Sources:" if found.sources else "[No source was found.]")
        for source in found.sources[:MOST_SOURCES]:
            lines.append(" ".join(f"- {source.title[:200]} {source.url}".split()))
        return "\n".join(lines)
