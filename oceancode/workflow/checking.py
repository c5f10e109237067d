"""Runs one check, which is a plugin's code, and logs what it found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace

from oceancode.diagram.tree import Check
from oceancode.errors import PLUGIN_FAULTS, Stop, ToolError, describe
from oceancode.plugin.specs import load
from oceancode.protocol.events import Checked
from oceancode.text import clip
from oceancode.workflow.checks import CheckContext, CheckResult
from oceancode.workflow.scope import Handoff, Scope, Unmet
from oceancode.workflow.stage import Stage

_MOST_GAPS = 50
_LONGEST_GAP = 2000
_LONGEST_EVIDENCE = 24_000


async def check(
    stage: Stage, step: Check, position: str, scope: Scope, key: str, handed: Sequence[Handoff]
) -> CheckResult:
    if noted := stage.journal.get(key):
        return CheckResult(**noted["check"])
    ctx = CheckContext(stage, step, scope, key, handed)
    with stage.display.lit(position, scope.lap):
        stage.display.say(step.check)
        result, errored = await _outcome(stage, step, ctx)
    stage.engine.runs.check()
    if not result.skipped:
        _announce(stage, step, scope, result)
    stage.journal.warn(position, result.warnings)
    if errored and not (scope.lap or scope.branch):
        # Left out of the log, so that a resume checks again and the work so far is not lost.
        raise Stop("check-failed", str(Unmet(f"{step.check} could not decide", result.gaps, ())))
    verdict = {} if result.skipped else {"verdict": [step.check, result.passed]}
    if verdict and not scope.branch and stage.checks[step.check].decided_by != "user":
        said = f"{step.check} {'passed' if result.passed else 'did not pass'}"
        detail = f" ({result.summary})" if result.summary else ""
        stage.journal.note(f"outcome/{position}", outcome=said + detail)
    stage.journal.note(key, check=asdict(result), **verdict)  # last, since a resume trusts it
    return result


async def _outcome(stage: Stage, step: Check, ctx: CheckContext) -> tuple[CheckResult, bool]:
    """The result, and whether it comes from a fault rather than from the work."""
    spec = stage.checks[step.check]
    try:
        result = _tidied(await load(spec.target)().run(ctx))
        if (
            spec.selects_branch
            and result.passed
            and not 0 < (result.selected or 0) <= len(ctx.attempts)
        ):
            raise ToolError("it selected none of the attempts")
    except Stop:
        raise
    except PLUGIN_FAULTS as error:
        cause = str(error) if isinstance(error, ToolError) else describe(error)
        return CheckResult(False, [f"the {step.check} check could not run: {cause}"]), True
    return result, ctx._lost_an_agent and not result.passed


def _tidied(result: object) -> CheckResult:
    """Plain data of a bounded size, whatever the plugin made."""
    if not isinstance(result, CheckResult):
        raise ToolError(f"it returned {type(result).__name__} and not a CheckResult")
    if result.passed and result.passed is not True:  # an exit code, or a gap in the wrong place
        raise ToolError(f"its `passed` is of type {type(result.passed).__name__}, not bool")
    return replace(
        result,
        passed=bool(result.passed and not result.abort),
        gaps=_lines(result.gaps)[:_MOST_GAPS],
        evidence=clip(str(result.evidence), _LONGEST_EVIDENCE),
        summary=str(result.summary),
        warnings=_lines(result.warnings),
        abort=bool(result.abort),
        skipped=bool(result.skipped and result.passed),
        ranking=[int(number) for number in result.ranking],
        reasons=_lines(result.reasons),
        selected=None if result.selected is None else int(result.selected),
    )


def _lines(texts: Sequence[str]) -> list[str]:
    return [
        clip(str(each), _LONGEST_GAP) for each in ([texts] if isinstance(texts, str) else texts)
    ]


def _announce(stage: Stage, step: Check, scope: Scope, result: CheckResult) -> None:
    event: Checked = {
        "type": "check",
        "name": step.check,
        "passed": result.passed,
        "gaps": list(result.gaps),
        "evidence": result.evidence,
        "workflow": stage.journal.id,
    }
    if result.summary:
        event["summary"] = result.summary
    if scope.branch:
        event["branch"] = scope.branch
    stage.engine.session.record(event)
