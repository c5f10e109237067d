"""`sceptics`: several models, each with a fresh context, look for gaps."""

import asyncio

from oceancode import Check, CheckContext, CheckResult
from oceancode_checks import panel
from oceancode_checks.audit import audit
from oceancode_checks.verdict import Verdict, ask_for_verdict, changes_section, prompt, section


class Sceptics(Check):
    async def run(self, ctx: CheckContext) -> CheckResult:
        count, quorum = panel(ctx.options)
        weakened = await audit(ctx) if ctx.options.get("audit_tests") else []
        listed = "".join(f"\n- {each}" for each in weakened)
        # The worker's account would only sway them, unless words are all that it made.
        work = await changes_section(ctx) or section(
            "No file has changed. This is claimed, and is no evidence", ctx.previous
        )
        sections = [
            work,
            ctx.evidence,
            section("Changes to the tests", listed and prompt("audit") + listed),
            prompt("sceptic"),
        ]
        verdicts = await asyncio.gather(*(ask_for_verdict(ctx, sections) for _ in range(count)))
        convinced = sum(verdict.passed for verdict in verdicts)
        summary = f"{convinced} of {count} convinced"
        if convinced < quorum:
            gaps = list(dict.fromkeys(gap for each in verdicts for gap in each.gaps))
            return CheckResult(False, gaps, summary=summary, warnings=weakened)
        evidence = "\n".join(_account(number, each) for number, each in enumerate(verdicts, 1))
        doubts = dict.fromkeys(doubt for each in verdicts for doubt in each.doubts)
        return CheckResult(True, [], evidence, summary, [*weakened, *doubts])


def _account(number: int, verdict: Verdict) -> str:
    words = "; ".join(dict.fromkeys([*verdict.gaps, *verdict.reasons]))
    stance = (
        "found no gap" if not verdict.gaps else "passed it" if verdict.passed else "is outvoted"
    )
    return f"Sceptic {number} {stance}: {words}" if words else f"Sceptic {number} {stance}."
