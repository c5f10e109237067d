"""Runs a fan-out's branches side by side, and gathers what each made."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, replace

from oceancode.diagram.facts import race_in
from oceancode.diagram.tree import Placed, Times, lanes
from oceancode.engine.tasks import together
from oceancode.records import record
from oceancode.text import clip
from oceancode.workflow.check_results import Attempt
from oceancode.workflow.context import WorkflowContext
from oceancode.workflow.copying import CopySet
from oceancode.workflow.journal import restored, stored
from oceancode.workflow.scope import CheckFailed, Handoff, Scope, StepFailed, joined

LONGEST_DIFF = 200_000
BRANCH = "Branch "
"""This starts the title of every result that a fan-out has gathered."""

RunLane = Callable[[Sequence[Placed], Scope, list[Handoff]], Awaitable[list[Handoff]]]


@record
class _Branch:
    number: int
    scope: Scope
    results: Sequence[Handoff] = ()
    """The branch's own results, without what it was handed."""
    failure: CheckFailed | StepFailed | None = None


async def fan_out(
    context: WorkflowContext,
    each: Placed,
    scope: Scope,
    key: str,
    handed: list[Handoff],
    copies: CopySet | None,
    run_lane: RunLane,
) -> list[Handoff]:
    """Run the branches. One that fails is marked, and the others go on."""

    async def run(number: int, lane: Sequence[Placed]) -> _Branch:
        branch = _Branch(number, _scope_of(context, each, number, scope, key))

        async def in_its_copy(inner: Scope) -> list[Handoff]:
            base = await context.base(f"{inner.key}/base", inner.backend)
            return await run_lane(lane, replace(inner, base=base), handed)

        try:
            if copies:
                branch.scope = await copies.enter(number, branch.scope)
                results = await copies.work_in(number, branch.scope, in_its_copy)
            else:
                results = await run_lane(lane, branch.scope, handed)
        except (CheckFailed, StepFailed) as failure:
            results, branch.failure = list(failure.results), failure
        branch.results = [result for result in results if result not in handed]
        return branch

    if not (noted := context.journal.get(key)):
        branches = await together(run(n, lane) for n, lane in enumerate(lanes(each), 1))
        if all(isinstance(branch.failure, StepFailed) for branch in branches):
            assert branches[0].failure
            raise branches[0].failure
        attempts = [await _attempt(context, copies, branch) for branch in branches if copies]
        marks = [f"branch {b.scope.branch}: {b.failure}" for b in branches if b.failure]
        context.journal.warn(each.position, [] if copies else marks)
        # A branch also holds the names from the scopes around it, which are not stored again.
        named = {
            id: stored(results)
            for branch in branches
            for id, results in branch.scope.named.items()
            if results is not scope.named.get(id)
        }
        noted = context.journal.note(
            key,
            results=stored(result for branch in branches for result in _gathered(branch)),
            named=named,
            attempts=[asdict(attempt) for attempt in attempts],
        )
    scope.named.update({id: restored(results) for id, results in noted["named"].items()})
    if copies:
        copies.attempts = [Attempt(**attempt) for attempt in noted["attempts"]]
    results = restored(noted["results"])
    return results if any(result.kind == "report" for result in results) else [*handed, *results]


def _scope_of(context: WorkflowContext, each: Placed, number: int, scope: Scope, key: str) -> Scope:
    models = each.step.models if isinstance(each.step, Times) else []
    if each.step is race_in(context.diagram):
        models = context.journal.race_models or models
    return replace(
        scope,
        key=f"{key}/branch{number}",
        branch=f"{scope.branch}.{number}".lstrip("."),
        model=models[(number - 1) % len(models)] if models else scope.model,
        named=dict(scope.named),
    )


def _gathered(branch: _Branch) -> list[Handoff]:
    mark = [Handoff("evidence", "It failed", str(branch.failure))] if branch.failure else []
    return [
        result._replace(title=f"{BRANCH}{branch.number} · {result.title}")
        for result in (*branch.results, *mark)
    ]


async def _attempt(context: WorkflowContext, copies: CopySet, branch: _Branch) -> Attempt:
    patch, under = await copies.patch(branch.number), f"{branch.scope.key}/"
    return Attempt(
        branch.number,
        joined(result for result in branch.results if result.kind == "report"),
        clip(patch.diff, LONGEST_DIFF),
        patch.files,
        str(patch.path),
        list(dict.fromkeys(context.journal.collect("model", under))),
        context.agents.cost(under),
        dict(context.journal.collect("verdict", under)),
        "\n\n".join(str(result) for result in branch.results if result.kind == "evidence"),
        str(branch.failure or ""),
    )
