"""`tests`: a command decides."""

from oceancode import Check, CheckContext, CheckResult, printable
from oceancode_checks.audit import Audit, audits
from oceancode_checks.outcomes import DEFAULT_TIMEOUT, gaps_of

_JUDGES = ("judge", "sceptics")


class Tests(Check):
    async def run(self, ctx: CheckContext) -> CheckResult:
        if not (command := (ctx.options.get("command") or ctx.test_command or "").strip()):
            return CheckResult(True, skipped=True)
        code, output = await ctx.run(command, timeout=ctx.options.get("timeout", DEFAULT_TIMEOUT))
        ending, *details = gaps_of(command, code, output)
        evidence = f"{ending}\n{printable(output).strip()}".strip()
        options = {**ctx.options, "command": command}
        audit = await Audit.of(ctx, options) if audits(ctx.options) else Audit(ctx)
        gaps, summary = [ending, *details] if code else [], command
        # Judges who come next may accept a change to the tests, so the originals are left to them.
        if not (code or any(id in _JUDGES for id, _ in ctx.checks_after)):
            await audit.run_originals()
            if gaps := await audit.settle():
                summary = f"{command} passes, but not the original tests"
        return CheckResult(not gaps, gaps, evidence, summary, audit.warnings)
