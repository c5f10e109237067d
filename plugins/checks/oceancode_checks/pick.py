"""`pick`: the user chooses the copy that comes back."""

import re

from oceancode import Attempt, Check, CheckContext, CheckResult, Option, excerpt

_HUNK = re.compile(r"(?m)^@@ .*\n((?:[-+ \\].*\n?)*)")


class Pick(Check):
    async def run(self, ctx: CheckContext) -> CheckResult:
        attempts = sorted(ctx.attempts, key=_standing)
        options: list[Option] = [
            *map(_option, attempts),
            {"label": "None of them", "kind": "reject"},
        ]
        # A hasty Enter must not apply what failed.
        fit = (n for n, each in enumerate(attempts) if not (each.failure or each.rejected))
        options[next(fit, -1)]["preferred"] = True
        title = "Which attempt should reach your files?"
        # The evidence may quote output, so it is shown as text, in which a heading needs no marks.
        body = re.sub(r"(?m)^## (From the .*)", r"\1:", ctx.evidence)
        choice = (await ctx.ask(title, options, body=body, format="text"))["choice"]
        if choice is None or choice == len(attempts):
            return CheckResult(False, ["the user kept no attempt"], abort=True)
        chosen = attempts[choice]
        return CheckResult(True, summary=f"attempt {chosen.letter}", selected=chosen.number)


def _standing(attempt: Attempt) -> tuple[float, bool, int]:
    return attempt.rank or float("inf"), bool(attempt.failure), attempt.number


def _option(attempt: Attempt) -> Option:
    checks = [f"{name} {'passed' if ok else 'failed'}" for name, ok in attempt.checks.items()]
    unfinished = attempt.failure and all(attempt.checks.values())
    facts = [
        f"Attempt {attempt.letter}",
        f"rank {attempt.rank}" if attempt.rank else "",
        *checks,
        "did not finish" if unfinished else "",
        _cost(attempt.cost),
        _size(attempt),
    ]
    paragraphs = [
        attempt.reasons and f"**The judge:** {attempt.reasons}",
        attempt.failure and f"**Failed:**\n\n{_verbatim(excerpt(attempt.failure, 1500))}",
        attempt.report and f"**Its report** ({', '.join(attempt.models)}):\n\n{attempt.report}",
    ]
    return {
        "label": " · ".join(filter(None, facts)),
        "detail": "\n\n".join(filter(None, paragraphs)),
        "diff": attempt.diff,
    }


def _verbatim(output: str) -> str:
    """Indent a command's output as a block of code, in which Markdown means nothing."""
    return "\n".join(f"    {line}" for line in output.splitlines())


def _cost(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    return "under $0.01" if 0 < cost < 0.01 else f"${cost:.2f}"


def _size(attempt: Attempt) -> str:
    if not attempt.files:
        return "no change"
    lines = "".join(_HUNK.findall(attempt.diff)).split("\n")
    added, removed = (sum(line.startswith(mark) for line in lines) for mark in "+-")
    files = f"{len(attempt.files)} file{'s' * (len(attempt.files) > 1)}"
    is_clipped = "\n[… " in attempt.diff
    return f"{files}, {'over ' * is_clipped}+{added} −{removed}"
