"""How a model is asked for a verdict, and the tool with which it gives one."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from oceancode import CheckContext, Json, Tool, ToolContext, ToolError, clip

LONGEST_DIFF = 40_000


class VerdictTool(Tool):
    async def run(self, ctx: ToolContext, arguments: Json) -> str:
        ranking = arguments.get("ranking", [])
        if len(set(ranking)) < len(ranking):
            raise ToolError("`ranking` names an attempt twice; give each number once")
        if not all(each["reason"].strip() for each in arguments.get("accepts", [])):
            raise ToolError("each of `accepts` needs a `reason`, which the user will read")
        ctx.conclude(arguments)
        return "Recorded."


@dataclass
class Verdict:
    passed: bool
    gaps: list[str]
    reasons: list[str] = field(default_factory=list)
    ranking: list[int] = field(default_factory=list)
    accepts: dict[str, str] = field(default_factory=dict)
    """The reason for each file whose change to the tests is a part of the task."""


def prompt(name: str) -> str:
    return (Path(__file__).parent / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()


def section(title: str, text: str) -> str:
    return text and f"## {title}\n{text}"


async def the_work(ctx: CheckContext) -> list[str]:
    """Return the sections that show a judge what was done, and what is only said."""
    earlier = "".join(f"\n- {gap}" for gap in ctx.earlier_gaps)
    return [
        await _changes(ctx) or "No file has changed.",
        ctx.evidence,
        section("The author's report. This is a claim, and no evidence", ctx.previous),
        section("Earlier gaps", earlier and prompt("earlier") + clip(earlier, LONGEST_DIFF // 4)),
    ]


async def _changes(ctx: CheckContext) -> str:
    """Empty if no file has changed."""
    try:
        diff = await ctx.diff()
        if len(diff) > LONGEST_DIFF:
            files = "\n".join(f"{fate}: {path}" for path, fate in (await ctx.changes()).items())
            diff = f"{prompt('too_long')}\n{clip(files, LONGEST_DIFF // 4)}\n\n{diff}"
    except ToolError as error:
        diff = f"No diff could be taken ({error}). Read the files."
    return section("The changes so far", clip(diff, LONGEST_DIFF))


async def ask_for_verdict(ctx: CheckContext, sections: Iterable[str]) -> Verdict:
    """A model that gives none has not passed the work."""
    instructions = "\n\n".join(filter(None, sections))
    reply = await ctx.run_agent(instructions, abilities=["verdict"], reminder=prompt("reminder"))
    if (said := reply.conclusion) is None:
        name = ctx.options["agent"]
        cause = reply.failure and f": {reply.failure.removeprefix(f'{name}: ')}"
        return Verdict(False, [f"{name} gave no verdict{cause}"])
    reasons = said.get("reasons", [])
    reasons = [reasons] if isinstance(reasons, str) else reasons
    passed = said.get("passed") is True
    gaps = [gap.strip() for gap in said.get("gaps", []) if gap.strip()]
    if not (passed or gaps):
        gaps = list(filter(None, reasons)) or [reply.text or "rejected, with no gap named"]
    accepts = {
        path.strip().removeprefix("./"): " ".join(each["reason"].split())
        for each in said.get("accepts", [])
        for path in each["files"]
    }
    return Verdict(passed, gaps, reasons, said.get("ranking", []), accepts)
