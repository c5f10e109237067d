"""`judge`: one model reviews the work, or ranks the attempts."""

from collections.abc import Iterator

from oceancode import Check, CheckContext, CheckResult, clip, excerpt
from oceancode_checks.audit import Audit
from oceancode_checks.verdict import (
    LONGEST_DIFF,
    Verdict,
    ask_for_verdict,
    prompt,
    section,
    the_work,
)

_ALL_DIFFS = 150_000


class Judge(Check):
    async def run(self, ctx: CheckContext) -> CheckResult:
        if ctx.attempts and ctx.options.get("rank"):
            verdict = await ask_for_verdict(ctx, [*_attempts(ctx), prompt("rank")])
            return _ranked(verdict, {each.number: each.letter for each in ctx.attempts})
        audit = await Audit.for_judges(ctx)
        work = list(_attempts(ctx)) if ctx.attempts else await the_work(ctx)
        verdict = await ask_for_verdict(ctx, [*work, audit.brief(), prompt("judge")])
        unaccepted = await audit.settle([verdict])
        return CheckResult(
            verdict.passed and not unaccepted,
            [*unaccepted, *verdict.gaps],
            "\n".join(verdict.reasons),
            "the original tests object" if unaccepted else "",
            audit.warnings,
        )


def _attempts(ctx: CheckContext) -> Iterator[str]:
    """Without their models or their own accounts, so that only the work is judged."""
    room = min(LONGEST_DIFF, _ALL_DIFFS // len(ctx.attempts))
    for each in ctx.attempts:
        parts = [
            f"# Attempt {each.number} ({each.letter})",
            section("Its diff", clip(each.diff, room) or "No file changed."),
            excerpt(each.evidence, room // 4),
            section("It failed", excerpt(each.failure, 2000)),
        ]
        yield "\n\n".join(filter(None, parts))


def _ranked(verdict: Verdict, letters: dict[int, str]) -> CheckResult:
    ranking = [number for number in verdict.ranking if number in letters]
    one_each = ranking and len(verdict.reasons) == len(verdict.ranking)
    by_number = dict(zip(verdict.ranking, verdict.reasons, strict=True)) if one_each else {}
    remarks = [] if one_each else list(verdict.reasons)
    if not verdict.passed:
        remarks.append("The judge would keep none of them.")
    remarks += [gap for gap in verdict.gaps if gap not in verdict.reasons]
    return CheckResult(
        verdict.passed,
        [] if verdict.passed else verdict.gaps,  # These may be about the losers alone.
        "\n\n".join(remarks),
        summary=f"ranked {', '.join(letters[each] for each in ranking)}" if ranking else "",
        ranking=ranking,
        reasons=[by_number.get(number, "") for number in ranking],
    )
