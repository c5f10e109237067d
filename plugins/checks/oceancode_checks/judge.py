"""`judge`: one model reviews the work, or ranks the attempts."""

from collections.abc import Iterator

from oceancode import Check, CheckContext, CheckResult, clip, excerpt
from oceancode_checks.verdict import (
    LONGEST_DIFF,
    Verdict,
    ask_for_verdict,
    changes_section,
    prompt,
    section,
)

_ALL_DIFFS = 150_000


class Judge(Check):
    async def run(self, ctx: CheckContext) -> CheckResult:
        if ctx.attempts and ctx.options.get("rank"):
            verdict = await ask_for_verdict(ctx, [*_attempts(ctx), prompt("rank")])
            return _ranked(verdict, [each.number for each in ctx.attempts])
        work = (
            list(_attempts(ctx))
            if ctx.attempts
            else [section("The report", ctx.previous), ctx.evidence, await changes_section(ctx)]
        )
        verdict = await ask_for_verdict(ctx, [*work, prompt("judge")])
        evidence = "\n".join(verdict.reasons)
        return CheckResult(verdict.passed, verdict.gaps, evidence, warnings=verdict.doubts)


def _attempts(ctx: CheckContext) -> Iterator[str]:
    """Without their models or their own accounts, so that only the work is judged."""
    room = min(LONGEST_DIFF, _ALL_DIFFS // len(ctx.attempts))
    for each in ctx.attempts:
        parts = [
            f"# Attempt {each.number}",
            section("Its diff", clip(each.diff, room) or "No file changed."),
            excerpt(each.evidence, room // 4),
            section("It failed", excerpt(each.failure, 2000)),
        ]
        yield "\n\n".join(filter(None, parts))


def _ranked(verdict: Verdict, numbers: list[int]) -> CheckResult:
    """A ranking is what was asked for, so it passes even if the judge would keep none."""
    ranking = [number for number in verdict.ranking if number in numbers]
    if not ranking:
        return CheckResult(verdict.passed, verdict.gaps, "\n".join(verdict.reasons))
    one_each = len(verdict.reasons) == len(verdict.ranking)
    by_number = dict(zip(verdict.ranking, verdict.reasons, strict=True)) if one_each else {}
    remarks = [] if one_each else list(verdict.reasons)
    if not verdict.passed:
        remarks.append("The judge would keep none of them.")
    remarks += [gap for gap in verdict.gaps if gap not in verdict.reasons]
    return CheckResult(
        True,
        evidence="\n\n".join(remarks),
        summary=f"ranked {', '.join(map(str, ranking))}",
        ranking=ranking,
        reasons=[by_number.get(number, "") for number in ranking],
    )
