"""`tests`: a command decides."""

import re

from oceancode import Check, CheckContext, CheckResult, is_failure, printable
from oceancode_checks.audit import audit

DEFAULT_TIMEOUT = 3600
_MOST_LINES = 15
_TELLING = re.compile(r"(?i)fail|error|assert|\bexpected|panic|^not ok|^E\s|^\s*[✗✕×●]")
_NO_GAP = re.compile(r"\[… |\s*(PASS|ok|[✓✔√])\s")
"""Neither a test that passed nor the mark of a cut, whose file is new each time, is a gap."""
_FAILED_TEST = re.compile(r"(FAILED|ERROR) \S+\.\w+|E   ")


class Tests(Check):
    async def run(self, ctx: CheckContext) -> CheckResult:
        if not (command := (ctx.options.get("command") or ctx.test_command or "").strip()):
            warning = "no test_command is set, so no tests were run"
            return CheckResult(True, warnings=[warning], skipped=True)
        weakened = await audit(ctx) if ctx.options.get("audit_tests") else []
        code, output = await ctx.run(command, timeout=ctx.options.get("timeout", DEFAULT_TIMEOUT))
        output = printable(output).strip()
        ending = f"`{command}` exited {code}"
        gaps = [ending, *_telling_lines(output)] if code else []
        evidence = f"{ending}\n{output}".strip()
        return CheckResult(not code, gaps, evidence, summary=command, warnings=weakened)


def _telling_lines(output: str) -> list[str]:
    """Those that tell one failure from another. Runners sum up at the end, so the last count."""
    lines = [line for line in output.splitlines() if line.strip() and not _NO_GAP.match(line)]
    if named := list(filter(_FAILED_TEST.match, lines)):
        lines = [*named, lines[-1]]
    elif len(lines) > _MOST_LINES:
        telling = [line for line in lines if is_failure(line) or _TELLING.search(line)]
        lines = telling or lines
    tidied = dict.fromkeys(" ".join(line.strip("=_ ").split())[:300] for line in lines)
    # Passing tests with a word such as "error" in their names must not crowd out a failure.
    kept = sorted(filter(None, tidied), key=is_failure)[-_MOST_LINES:]
    return [line for line in tidied if line in kept]
