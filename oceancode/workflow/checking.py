"""Runs one check, which is a plugin's code, and logs what it found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from oceancode.diagram.tree import CheckStep
from oceancode.engine.services.cards import Cards
from oceancode.engine.services.control import RunControl
from oceancode.engine.services.gate import Gate
from oceancode.engine.tasks import plugin_code
from oceancode.errors import PLUGIN_FAULTS, Stop, ToolError, describe_fault
from oceancode.plugin.registry import Registry
from oceancode.plugin.specs import CheckSpec
from oceancode.protocol.events import Checked
from oceancode.session.session import Session
from oceancode.targets import load
from oceancode.text import clip
from oceancode.workflow.check_context import Check, CheckContext
from oceancode.workflow.check_results import CheckResult
from oceancode.workflow.context import WorkflowContext
from oceancode.workflow.scope import Handoff, Scope, StepFailed, bullets

_MOST_GAPS = 50
_LONGEST_GAP = 2000
_LONGEST_EVIDENCE = 24_000


class CheckRunner:
    def __init__(self, session: Session, registry: Registry, gate: Gate, cards: Cards) -> None:
        self._session, self._registry, self._gate, self._cards = session, registry, gate, cards

    @property
    def specs(self) -> Mapping[str, CheckSpec]:
        return self._registry.checks

    async def run(
        self,
        context: WorkflowContext,
        step: CheckStep,
        position: str,
        scope: Scope,
        key: str,
        handed: Sequence[Handoff],
    ) -> CheckResult:
        """Return the check's result, from the journal if the check has already been run."""
        journal, spec = context.journal, self.specs[step.check]
        if noted := journal.get(key):
            return CheckResult(**noted["check"])
        ctx = CheckContext(self._gate, self._cards, context, step, scope, key, handed)
        commands = f"{ctx.test_command}\n{step.options.get('command')}"
        await self._session.secrets.source.prepare(commands, ctx.root, ctx.root)
        with context.display.lit(position, scope.pass_label):
            context.display.say(step.check)
            result, raised = await _outcome(spec, ctx, context.caller.run)
        context.caller.run.check()
        if not result.skipped:
            self._session.record(_event(step, scope, result, journal.id))
        journal.warn(position, result.warnings)
        lost_an_agent = ctx._lost_an_agent and not result.passed
        # No further pass of an agent's work can repair a check that raises, so no loop goes round.
        # The result stays out of the journal, so that a resume checks again and keeps the work.
        if raised or (lost_an_agent and not (scope.pass_label or scope.branch)):
            journal.note(f"{key}/undecided", verdict=[step.check, False])
            raise StepFailed(
                "check-failed", f"{step.check} could not decide:{bullets(result.gaps)}"
            )
        verdict = {} if result.skipped else {"verdict": [step.check, result.passed]}
        if verdict and not scope.branch and spec.decided_by != "user":
            said = f"{step.check} {'passed' if result.passed else 'did not pass'}"
            detail = f" ({result.summary})" if result.summary else ""
            journal.note(f"outcome/{position}", outcome=said + detail)
        journal.note(key, check=asdict(result), **verdict)  # A resume trusts this, so it is last.
        return result


async def _outcome(spec: CheckSpec, ctx: CheckContext, run: RunControl) -> tuple[CheckResult, bool]:
    """Return the check's result, and whether that only stands in for an exception."""
    try:
        check: Check = load(spec.target)()
        with plugin_code(lambda: run.stopped):
            result = _tidied(await check.run(ctx))
        selected_one = 0 < (result.selected or 0) <= len(ctx.attempts)
        if spec.selects_branch and result.passed and not selected_one:
            raise ToolError("it selected none of the attempts")
    except Stop:
        raise
    except PLUGIN_FAULTS as error:
        cause = str(error) if isinstance(error, ToolError) else describe_fault(error)
        return CheckResult(False, [f"the {spec.id} check could not run: {cause}"]), True
    finally:
        ctx._access.close()
        await ctx._access.settle()
    return result, False


def _tidied(result: object) -> CheckResult:
    """Turn whatever the plugin returned into plain data of a bounded size."""
    if not isinstance(result, CheckResult):
        raise ToolError(f"it returned {type(result).__name__} and not a CheckResult")
    if result.passed and result.passed is not True:  # This may be an exit code, or a gap.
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


def _event(step: CheckStep, scope: Scope, result: CheckResult, workflow: str) -> Checked:
    event: Checked = {
        "type": "check",
        "name": step.check,
        "passed": result.passed,
        "gaps": list(result.gaps),
        "evidence": result.evidence,
        "workflow": workflow,
    }
    if result.summary:
        event["summary"] = result.summary
    if scope.branch:
        event["branch"] = scope.branch
    return event
