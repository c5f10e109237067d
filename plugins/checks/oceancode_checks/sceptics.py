"""`sceptics`: several models, each with a fresh context, look for gaps."""

import asyncio

from oceancode import Check, CheckContext, CheckResult
from oceancode_checks import panel
from oceancode_checks.audit import Audit
from oceancode_checks.verdict import Verdict, ask_for_verdict, prompt, the_work


class Sceptics(Check):
    async def run(self, ctx: CheckContext) -> CheckResult:
        count, quorum = panel(ctx.options)
        audit = await Audit.for_judges(ctx)
        sections = [*await the_work(ctx), audit.brief(), prompt("sceptic")]
        verdicts = await asyncio.gather(*(ask_for_verdict(ctx, sections) for _ in range(count)))
        convinced = sum(verdict.passed for verdict in verdicts)
        summary = f"{convinced} of {count} convinced"
        unaccepted = await audit.settle(verdicts, quorum)
        gaps = list(dict.fromkeys([*unaccepted, *(gap for each in verdicts for gap in each.gaps)]))
        if unaccepted or convinced < quorum:
            summary += ", and the original tests object" * bool(unaccepted)
            return CheckResult(False, gaps, summary=summary, warnings=audit.warnings)
        evidence = "\n".join(_account(number, each) for number, each in enumerate(verdicts, 1))
        return CheckResult(True, gaps, evidence, summary, audit.warnings)


def _account(number: int, verdict: Verdict) -> str:
    words = "; ".join(dict.fromkeys([*verdict.gaps, *verdict.reasons]))
    stance = (
        "found no gap" if not verdict.gaps else "passed it" if verdict.passed else "is outvoted"
    )
    return f"Sceptic {number} {stance}: {words}" if words else f"Sceptic {number} {stance}."
