"""`review`: sceptics look for faults in the user's own change, and any one's finding counts."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from oceancode import CannotRun, Check, CheckContext, CheckResult, GitChange, ToolError
from oceancode_review import SCEPTICS
from oceancode_review.findings import merged
from oceancode_review.showing import shown
from oceancode_review.task import base_in

MOST_FILES = 500
_MOST_NAMED = 10


class Review(Check):
    async def run(self, ctx: CheckContext) -> CheckResult:
        base = base_in(ctx.task)
        change = await _change(ctx, base)
        if not change.files:
            hint = f"since {base}" if base else "uncommitted; name a base to review commits"
            return CheckResult(True, summary=f"no change to review: there is nothing {hint}")
        text, cut = shown(change.files)
        sections = [
            _prompt("change").format(commit=change.commit, root=ctx.root),
            _prompt("too_long").format(commit=change.commit) if cut else "",
            text,
            _prompt("verdict"),
        ]
        instructions = "\n\n".join(filter(None, sections))
        count = ctx.options.get("count", SCEPTICS)
        answers = await asyncio.gather(*(_ask(ctx, instructions, n + 1) for n in range(count)))
        paths = {file.path for file in change.files}
        findings = merged((each for found, _ in answers for each in found), ctx.root, paths)
        failures = [failure for _, failure in answers if failure]
        summary = (
            f"{_counted(len(findings), 'finding')} in {_counted(len(paths), 'changed file')},"
            f" from {count - len(failures)} of {_counted(count, 'sceptic')}"
        )
        gaps = [*findings, *failures]
        return CheckResult(not gaps, gaps, summary=summary, warnings=_unseen(change, cut))


async def _change(ctx: CheckContext, base: str | None) -> GitChange:
    try:
        change = await ctx.workspace.git_change(base)
    except ToolError as error:
        raise CannotRun(str(error)) from None
    if len(change.files) > MOST_FILES:
        raise CannotRun(
            f"{len(change.files):,} files have changed, and a review takes {MOST_FILES} at most;"
            " list generated files in .gitignore, or commit a part and name a nearer base"
        )
    return change


async def _ask(ctx: CheckContext, instructions: str, number: int) -> tuple[list[str], str]:
    """Return one sceptic's findings, or why there is no verdict."""
    reply = await ctx.run_agent(instructions, abilities=["verdict"], reminder=_prompt("reminder"))
    if (verdict := reply.conclusion) is None:
        cause = reply.failure.removeprefix(f"{ctx.options['agent']}: ")
        cause = cause or (reply.text and f"it said: {' '.join(reply.text.split())}")
        failure = f"the review is incomplete, since sceptic {number} gave no verdict"
        return [], f"{failure} ({cause})" if cause else failure
    gaps = [gap for gap in verdict.get("gaps", []) if gap.strip()]
    if gaps or verdict.get("passed") is True:
        return gaps, ""
    reasons = verdict.get("reasons", [])
    reasons = [
        each for each in ([reasons] if isinstance(reasons, str) else reasons) if each.strip()
    ]
    return reasons or [f"sceptic {number} rejected the change, but named no fault"], ""


def _unseen(change: GitChange, cut: list[str]) -> list[str]:
    """A review must not seem to cover what no sceptic was shown."""
    by_cause: dict[str, list[str]] = {}
    for file in change.files:
        if file.not_shown:
            by_cause.setdefault(file.not_shown, []).append(file.path)
    warnings = [f"not shown ({cause}): {_named(paths)}" for cause, paths in by_cause.items()]
    if cut:
        warnings.append(f"too long to show whole, so left for the sceptics to read: {_named(cut)}")
    return warnings


def _named(paths: Sequence[str]) -> str:
    rest = len(paths) - _MOST_NAMED
    return ", ".join(paths[:_MOST_NAMED]) + f" and {rest} more" * (rest > 0)


def _counted(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'s' * (number != 1)}"


def _prompt(name: str) -> str:
    return (Path(__file__).parent / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()
