"""The walk through a diagram's steps. Whatever the journal already holds is not done again."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from oceancode.diagram import facts
from oceancode.diagram.tree import CheckStep, FanOut, Loop, Placed, RunStep, lanes, placed
from oceancode.errors import Stop
from oceancode.workflow import stale_checks
from oceancode.workflow.check_context import CheckCall
from oceancode.workflow.check_results import CheckResult
from oceancode.workflow.checking import CheckRunner
from oceancode.workflow.context import WorkflowContext
from oceancode.workflow.copying import CopySet
from oceancode.workflow.fan_out import BRANCH, fan_out
from oceancode.workflow.scope import (
    Base,
    CheckFailed,
    FinalStop,
    Handoff,
    Scope,
    StepFailed,
    bullets,
)
from oceancode.workflow.stalls import same_gaps
from oceancode.workflow.titles import Titles
from oceancode.workspace.place import Place

Results = list[Handoff]


class Walk:
    """Goes through the steps of one workflow. A lane is a list of steps that run in order."""

    def __init__(
        self,
        context: WorkflowContext,
        checks: CheckRunner,
        make_copies: Callable[[WorkflowContext, Place, str], CopySet],
    ) -> None:
        self.copies: list[CopySet] = []
        """The copies that have neither come back nor been given up."""
        self._context, self._journal = context, context.journal
        self._checks, self._make_copies = checks, make_copies

    async def whole(self) -> Results:
        diagram, backend = self._context.diagram, self._context.caller.backend
        is_followed = facts.checks_in(diagram) or facts.has_writer(diagram)
        base = await self._context.base("base", backend) if is_followed else Base()
        await stale_checks.drop_if_stale(self._context)
        return await self._lane(placed(diagram.steps), Scope(backend, base), [])

    async def _lane(self, lane: Sequence[Placed], scope: Scope, results: Results) -> Results:
        """Run steps, each handing off to the next. Raises `CheckFailed` at a check that fails."""
        waiting: CopySet | None = None
        chooser: Placed | None = None
        try:
            for index, each in enumerate(lane):
                step, key = each.step, _key(scope, index)
                if isinstance(step, CheckStep):
                    found = await self._check(lane, index, step, scope, results)
                    results = [*_revised(results, found, scope), *_findings(step, found)]
                    self._remember(step, scope, _findings(step, found))
                    # Whoever chooses after a ranking may overrule it.
                    advises = waiting and each != chooser and facts.ranks(step, self._checks.specs)
                    if not (found.passed or advises):
                        raise CheckFailed(f"{step.check} did not pass", found.gaps, results)
                    if waiting and each == chooser:
                        results = await self._keep_one(waiting, scope, found)
                        waiting, scope = None, replace(scope, attempts=())
                    continue
                handed = [*scope.recalled(step.from_), *results]
                if isinstance(step, RunStep):
                    results = await self._run(step, each.position, scope, key, handed)
                elif isinstance(step, Loop):
                    results = await self._loop(each, step, scope, key, handed)
                else:
                    results, copies = await self._fan_out(each, step, scope, key, handed)
                    if copies and (chooser := facts.selector(lane, index, self._checks.specs)):
                        waiting, scope = copies, replace(scope, attempts=copies.attempts)
                    elif copies:
                        results += await self._merge(copies, each.position)
                self._remember(step, scope, results)
        except CheckFailed as failure:
            if waiting:
                failure.what += waiting.where_kept()
                await self._give_up(waiting)
            raise
        except StepFailed as failure:
            failure.results = failure.results or results
            raise
        return results

    async def _run(
        self, step: RunStep, position: str, scope: Scope, key: str, handed: Results
    ) -> Results:
        instructions = step.prompt and f"## Your step\n{step.prompt}"
        title = self._titles(position, scope).of()
        with self._context.lit(position, scope):
            work = await self._context.agents.work(
                step.run, title, key, scope, [*handed, *scope.gaps], instructions
            )
        report = Handoff("report", f"From {step.run}", work.answer or "(no words)", work.agent)
        attached = Handoff("evidence", f"Attached to the work of {step.run}", work.attached)
        return [report, attached] if work.attached else [report]

    async def _check(
        self, lane: Sequence[Placed], index: int, step: CheckStep, scope: Scope, handed: Results
    ) -> CheckResult:
        position, before = lane[index].position, _row(reversed(lane[:index]))[::-1]
        keys = [_key(scope, each) for each in range(index - len(before), index + 1)]
        if position == scope.first_check:  # What the checks leave behind is not progress.
            await self._context.snapshot(f"{scope.key}/after", scope.backend)
        if scope.attempts:  # What a branch said and saw is on its attempt.
            handed = [each for each in handed if not each.title.startswith(BRANCH)]
        elif not scope.branch and (before or step.agent):
            await stale_checks.note_under_way(self._context, keys)
        after, titles = _row(lane[index + 1 :]), self._titles(position, scope)
        call = CheckCall(step, position, scope, keys[-1], handed, before, after, titles)
        found = await self._checks.run(self._context, call)
        if found.abort:
            by_user = self._checks.specs[step.check].decided_by == "user"
            cause = "; ".join(found.gaps) or f"{step.check} ended the workflow"
            raise FinalStop("interrupted" if by_user else "check-failed", cause)
        for attempt in scope.attempts:
            attempt.rejected |= not found.passed
            if attempt.number in found.ranking:
                place = found.ranking.index(attempt.number)
                attempt.rank, attempt.reasons = place + 1, "".join(found.reasons[place : place + 1])
        return found

    def _titles(self, position: str, scope: Scope) -> Titles:
        return Titles(self._context.diagram, self._checks.specs, position, scope.passes)

    def _remember(
        self, step: RunStep | CheckStep | Loop | FanOut, scope: Scope, results: Results
    ) -> None:
        if step.id is not None:
            scope.named[step.id] = results

    # Loops

    async def _loop(
        self, each: Placed, step: Loop, scope: Scope, key: str, handed: Results
    ) -> Results:
        (one_pass,), last = lanes(each), CheckFailed("", (), ())
        names = facts.reach(self._context.diagram, facts.agents_in(one_pass))
        watched = step.pause_on_repeat and any(self._context.diagram.agents[n].write for n in names)
        try:
            for number in range(1, step.max + 1):
                inner = self._begin_pass(each, step, scope, f"{key}/pass{number}", number, last)
                if watched:
                    inner.first_check = one_pass[len(step.loop)].position
                    await self._context.snapshot(f"{inner.key}/before", scope.backend)
                try:
                    results = await self._lane(one_pass, inner, _carried(handed, last.results))
                except CheckFailed as failure:
                    if step.pause_on_repeat and number < step.max:
                        await self._pause_if_stalled(inner, failure, last, watched=watched)
                    last = failure
                else:
                    self._journal.warn(each.position, (), scope.branch)
                    return results
        finally:
            self._context.display.count(each.position, None)
        passes = "1 pass" if step.max == 1 else f"{step.max} passes"
        if step.on_limit == "stop":
            raise CheckFailed(f"after {passes}, {last.what}", last.gaps, last.results)
        still_open = [f"still open after {passes}: {gap}" for gap in last.gaps or [last.what]]
        self._journal.warn(each.position, still_open, scope.branch)
        return [*last.results, Handoff("evidence", "Left open", str(last))]

    def _begin_pass(
        self, each: Placed, step: Loop, scope: Scope, key: str, number: int, last: CheckFailed
    ) -> Scope:
        pass_label = f"pass {number} of {step.max}"
        self._context.display.count(each.position, number)
        if not self._journal.get(key):
            where = f" in branch {scope.branch}" if scope.branch else ""
            self._journal.note(
                key, f"{pass_label.capitalize()}{where}" if number > 1 else "", number=number
            )
        gaps = list(scope.gaps)
        if number > 1:
            # The check's evidence is handed on too, so its lines need no repeating.
            shown = " ".join(" ".join(e.text for e in last.results if e.kind == "evidence").split())
            news = CheckFailed(last.what, [gap for gap in last.gaps if gap not in shown], ())
            gaps.append(Handoff("evidence", f"Open gaps after pass {number - 1}", str(news)))
        passes = (*scope.passes, number)
        return replace(scope, key=key, pass_label=pass_label, passes=passes, gaps=gaps)

    async def _pause_if_stalled(
        self, scope: Scope, failure: CheckFailed, last: CheckFailed, *, watched: bool
    ) -> None:
        if self._journal.get(f"{scope.key}/paused"):
            return  # The user has resumed the loop since that pause.
        cause = ""
        if failure.what == last.what and same_gaps(failure.gaps, last.gaps):
            cause = "ended with the same gaps as the one before"
        elif watched:
            before = await self._context.snapshot(f"{scope.key}/before", scope.backend)
            if before and before == await self._context.snapshot(
                f"{scope.key}/after", scope.backend
            ):
                cause = "changed no file, and gaps remain"
        if cause:
            self._journal.note(f"{scope.key}/paused", cause=cause)
            gaps = bullets(failure.gaps or [failure.what])
            raise Stop("paused", f"{scope.pass_label} {cause}:{gaps}")

    # Fan-outs and their copies

    async def _fan_out(
        self, each: Placed, step: FanOut, scope: Scope, key: str, handed: Results
    ) -> tuple[Results, CopySet | None]:
        copies = self._make_copies(self._context, scope.backend.place, key) if step.copy else None
        if copies:
            self.copies.append(copies)
        return await fan_out(self._context, each, scope, key, handed, copies, self._lane), copies

    async def _merge(self, copies: CopySet, position: str) -> Results:
        good = [each for each in copies.attempts if not each.failure]
        if not good:
            await self._give_up(copies)
            failures = [f"branch {each.number}: {each.failure}" for each in copies.attempts]
            raise CheckFailed(f"no copy was fit to merge{copies.where_kept()}", failures, [])
        left_out = [
            f"branch {each.number} was not merged; its work is kept in {each.patch}"
            for each in copies.attempts
            if each.failure and each.files
        ]
        self._journal.warn(f"{position}/merge", left_out)
        line = await copies.bring_back(good, f"Merged {len(good)} of {len(copies.attempts)} copies")
        await self._give_up(copies)
        return [Handoff("evidence", "Copies", line)]

    async def _keep_one(self, copies: CopySet, scope: Scope, found: CheckResult) -> Results:
        """Bring back the attempt that was selected or, after a ranking, the best that passed."""
        passed = (each for each in scope.attempts if not each.failure)
        best = sorted(passed, key=lambda each: each.rank or math.inf)
        selected = [each for each in scope.attempts if each.number == found.selected]
        if not (chosen := next(iter(selected or best), None)):
            failures = [f"attempt {each.letter}: {each.failure}" for each in scope.attempts]
            raise CheckFailed("no attempt passed its checks", failures, [])
        for each in scope.attempts:
            if each is not chosen:
                self._journal.drop_warnings_of(f"{scope.branch}.{each.number}".lstrip("."))
        unmended = [f"attempt {chosen.letter} was applied, although {chosen.failure}"]
        self._journal.warn(f"{scope.key}/chosen", unmended * bool(chosen.failure), scope.branch)
        line = await copies.bring_back([chosen], f"Applied attempt {chosen.letter}")
        await self._give_up(copies)
        report = Handoff("report", f"From attempt {chosen.letter}", chosen.report)
        return [report, Handoff("evidence", "Copies", line)]

    async def _give_up(self, copies: CopySet) -> None:
        await copies.remove()
        self.copies.remove(copies)


def _key(scope: Scope, index: int) -> str:
    return f"{scope.key}/{index}".lstrip("/")


def _row(steps: Iterable[Placed]) -> list[CheckStep]:
    """Return the checks with which these steps begin."""
    first = takewhile(lambda each: isinstance(each.step, CheckStep), steps)
    return [each.step for each in first if isinstance(each.step, CheckStep)]


def _revised(results: Results, found: CheckResult, scope: Scope) -> Results:
    """Put a check's revision in place of the last report, also where a step's id names it."""
    old = next((each for each in reversed(results) if each.kind == "report"), None)
    if found.revised is None or old is None:
        return results
    new = Handoff("report", f"{old.title}, as the user revised it", found.revised)
    for id, named in scope.named.items():
        if old in named:
            scope.named[id] = [new if each == old else each for each in named]
    return [new if each == old else each for each in results]


def _findings(step: CheckStep, found: CheckResult) -> Results:
    title = f"From the {step.check} check{'' if found.passed else ', which did not pass'}"
    return [Handoff("evidence", title, found.evidence)] if found.evidence else []


def _carried(handed: Results, last_pass: Results) -> Results:
    """Start a pass from what the loop was handed, and how the pass before it ended."""
    return list(dict.fromkeys([*handed, *last_pass]))
