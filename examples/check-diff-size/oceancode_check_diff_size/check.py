import re

from oceancode import Check, CheckContext, CheckResult

HUNK = re.compile(r"^@@ .*\n((?:[-+ \\].*\n?)*)", re.MULTILINE)


class DiffSize(Check):
    async def run(self, ctx: CheckContext) -> CheckResult:
        limit = ctx.options.get("lines", 400)
        lines = "".join(HUNK.findall(await ctx.diff())).split("\n")
        size = sum(line.startswith(("+", "-")) for line in lines)
        if size <= limit:
            return CheckResult(True, summary=f"{size} of {limit} lines")
        gap = f"{size} lines changed, over the limit of {limit}; keep only what the task needs"
        return CheckResult(False, gaps=[gap], evidence="\n".join(await ctx.changes()))
