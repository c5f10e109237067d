"""Runs one check, which is a plugin's code, and logs what it found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from oceancode.engine.services.control import RunControl
from oceancode.engine.tasks import plugin_code
from oceancode.errors import PLUGIN_FAULTS, Stop, ToolError, describe_fault
from oceancode.plugin.registry import Registry
from oceancode.plugin.specs import CheckSpec
from oceancode.protocol.events import Checked
from oceancode.session.session import Session
from oceancode.targets import load
from oceancode.text import clip
from oceancode.workflow.check_context import Check, CheckCall, CheckContext, CheckServices
from oceancode.workflow.check_results import CheckResult
from oceancode.workflow.context import WorkflowContext
from oceancode.workflow.journal import Journal
from oceancode.workflow.scope import StepFailed, bullets

_MOST_GAPS = 200
_LONGEST_GAP = 2000
_LONGEST_EVIDENCE = 24_000


class CheckRunner:
    def __init__(self, session: Session, registry: Registry, services: CheckServices) -> None:
        self._session, self._registry, self._services = session, registry, services

    @property
    def specs(self) -> Mapping[str, CheckSpec]:
        return self._registry.checks

    async def run(self, context: WorkflowContext, call: CheckCall) -> CheckResult:
        """Return the check's result, from the journal if the check has already been run."""
        journal, step, scope, key = context.journal, call.step, call.scope, call.key
        if noted := journal.get(key):
            return CheckResult(**noted["check"])
        with context.lit(call.position, scope):
            result, undecided = await self._decide(context, call)
        if not result.skipped:
            self._session.record(_event(context, call, result))
        in_spite = [f"passed in spite of a gap: {gap}" for gap in result.gaps if result.passed]
        journal.warn(call.position, [*result.warnings, *in_spite], scope.branch)
        # No further pass of an agent's work can repair a check that raises, so no loop goes round.
        # The result stays out of the journal, so that a resume checks again and keeps the work.
        if undecided:
            journal.note(f"{key}/undecided", verdict=[step.check, False])
            raise StepFailed(
                "check-failed", f"{step.check} could not decide:{bullets(result.gaps)}"
            )
        verdict = {} if result.skipped else {"verdict": [step.check, result.passed]}
        if verdict and not scope.branch and self.specs[step.check].decided_by != "user":
            said = f"{step.check} {'passed' if result.passed else 'did not pass'}"
            detail = f" ({result.summary})" if result.summary else ""
            journal.note(f"outcome/{call.position}", outcome=said + detail)
        if self.specs[step.check].decided_by != "user":
            _keep_gaps(journal, call, result)
        journal.note(key, check=asdict(result), **verdict)  # A resume trusts this, so it is last.
        return result

    async def _decide(self, context: WorkflowContext, call: CheckCall) -> tuple[CheckResult, bool]:
        """Return the check's result, and whether that decides nothing."""
        spec, scope, run = self.specs[call.step.check], call.scope, context.caller.run
        while True:
            # A verdict must not rest on less than the user has said, even at the last moment.
            context.agents.reopen_if_outdated(call.key)
            ctx = CheckContext(self._services, context, call, "test_command" in spec.needs)
            commands = f"{ctx.test_command}\n{call.step.options.get('command')}"
            await self._session.secrets.source.prepare(commands, ctx.root, ctx.root)
            context.display.say(call.step.check)
            result, raised = await _outcome(spec, ctx, run)
            run.check()
            lost_an_agent = ctx._lost_an_agent and not result.passed
            if raised or lost_an_agent or not context.agents.outdated(call.key):
                return result, raised or (lost_an_agent and not (scope.pass_label or scope.branch))


def _keep_gaps(journal: Journal, call: CheckCall, result: CheckResult) -> None:
    """Note the gaps that are open now, and all that this check has ever found."""
    earlier = (journal.get(call.gaps_key) or {}).get("all", [])
    if every := list(dict.fromkeys([*earlier, *result.gaps]))[-_MOST_GAPS:]:
        still_open = [] if result.passed or call.scope.branch else list(result.gaps)
        journal.note(call.gaps_key, all=every, open_gaps=[call.step.check, still_open])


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
    gaps = _lines(result.gaps)
    if rest := gaps[_MOST_GAPS:]:
        gaps[_MOST_GAPS:] = [clip(f"and {len(rest)} more: {'; '.join(rest)}", _LONGEST_EVIDENCE)]
    return replace(
        result,
        passed=bool(result.passed and not result.abort),
        gaps=gaps,
        evidence=clip(str(result.evidence), _LONGEST_EVIDENCE),
        summary=str(result.summary),
        warnings=_lines(result.warnings),
        abort=bool(result.abort),
        skipped=bool(result.skipped and result.passed),
        ranking=[int(number) for number in result.ranking],
        reasons=_lines(result.reasons),
        selected=None if result.selected is None else int(result.selected),
        revised=None if result.revised is None else str(result.revised),
    )


def _lines(texts: Sequence[str]) -> list[str]:
    return [
        clip(str(each), _LONGEST_GAP) for each in ([texts] if isinstance(texts, str) else texts)
    ]


def _event(context: WorkflowContext, call: CheckCall, result: CheckResult) -> Checked:
    event: Checked = {
        "type": "check",
        "name": call.step.check,
        "passed": result.passed,
        "gaps": list(result.gaps),
        "evidence": result.evidence,
        "workflow": context.journal.id,
    }
    # Where the check is the whole script, as in a review, the answer lists its gaps at once.
    if context.journal.mode and context.diagram.steps == [call.step] and not result.passed:
        event["gaps"] = []
        event["evidence"] = f"{bullets(result.gaps)}\n\n{result.evidence}".strip()
    attempt = call.titles.attempt and f"attempt {call.titles.attempt}"
    if summary := " · ".join(filter(None, [attempt, result.summary])):
        event["summary"] = summary
    if call.scope.branch:
        event["branch"] = call.scope.branch
    if call.titles.attempt:
        event["attempt"] = call.titles.attempt
    return event
