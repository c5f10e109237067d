"""The walk through a diagram's steps. Whatever the journal already holds is not done again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from oceancode.diagram import facts
from oceancode.diagram.tree import Check, FanOut, Loop, Placed, Run, lanes, placed, walk
from oceancode.errors import Stop
from oceancode.text import clip
from oceancode.workflow import checking, proof
from oceancode.workflow.checks import CheckResult
from oceancode.workflow.copying import CopySet
from oceancode.workflow.fan_out import BRANCH, fan_out
from oceancode.workflow.scope import Final, Handoff, Scope, Unmet, bullets
from oceancode.workflow.stage import Stage
from oceancode.workflow.stalls import same_gaps

Results = list[Handoff]


class Walk:
    def __init__(self, stage: Stage) -> None:
        self.copies: list[CopySet] = []
        """Those that have neither come back nor been given up."""
        self._stage, self._journal = stage, stage.journal

    async def whole(self) -> Results:
        top, place = placed(self._stage.diagram.steps), self._stage.caller.place
        checked = any(isinstance(each.step, Check) for each in walk(top))
        base = await self._stage.snapshot("base", place) if checked else None
        await proof.drop_if_stale(self._stage)
        return await self._lane(top, Scope(place, base), [])

    async def _lane(self, lane: Sequence[Placed], scope: Scope, results: Results) -> Results:
        """Each step hands off to the next. Raises `Unmet` at a check that fails."""
        waiting: CopySet | None = None
        in_a_row: list[str] = []
        try:
            for index, each in enumerate(lane):
                step, key = each.step, f"{scope.key}/{index}".lstrip("/")
                handed = results
                in_a_row = [*in_a_row, key] if isinstance(step, Check) else []
                if isinstance(step, Check):
                    found = await self._check(step, each.position, scope, in_a_row, handed)
                    results = [*handed, *_findings(step, found)]
                    self._remember(step, scope, _findings(step, found))
                    if not found.passed:
                        raise Unmet(f"{step.check} did not pass", found.gaps, results)
                    if waiting and self._stage.checks[step.check].selects_branch:
                        results = await self._keep_selected(waiting, scope, found)
                        waiting, scope = None, replace(scope, attempts=())
                    continue
                handed = [*scope.recalled(step.from_), *handed]
                if isinstance(step, Run):
                    results = await self._run(step, each.position, scope, key, handed)
                elif isinstance(step, Loop):
                    results = await self._loop(each, step, scope, key, handed)
                else:
                    results, copies = await self._fan_out(each, step, scope, key, handed)
                    if copies and facts.selector(lane, index, self._stage.checks):
                        waiting, scope = copies, replace(scope, attempts=copies.attempts)
                    elif copies:
                        results += await self._merge(copies, each.position)
                self._remember(step, scope, results)
        except Unmet as unmet:
            if waiting:
                unmet.what += waiting.where_kept()
                await self._give_up(waiting)
            raise
        return results

    async def _run(
        self, step: Run, position: str, scope: Scope, key: str, handed: Results
    ) -> Results:
        instructions = step.prompt and f"## Your step\n{step.prompt}"
        with self._stage.display.lit(position, scope.lap):
            work = await self._stage.crew.work(
                step.run, key, scope, [*handed, *scope.gaps], instructions
            )
        report = Handoff("report", f"From {step.run}", work.answer or "(no words)", work.agent)
        attached = Handoff("evidence", f"Attached to the work of {step.run}", work.attached)
        return [report, attached] if work.attached else [report]

    async def _check(
        self, step: Check, position: str, scope: Scope, keys: Sequence[str], handed: Results
    ) -> CheckResult:
        """`keys` are those of the checks in a row that end with this one."""
        if position == scope.first_check:  # what the checks leave behind is not progress
            await self._stage.snapshot(f"{scope.key}/after", scope.place)
        if scope.attempts:  # what a branch said and saw is on its attempt
            handed = [each for each in handed if not each.title.startswith(BRANCH)]
        elif not scope.branch and (keys[1:] or step.agent):
            await proof.note_under_way(self._stage, keys)
        found = await checking.check(self._stage, step, position, scope, keys[-1], handed)
        if found.abort:
            by_user = self._stage.checks[step.check].decided_by == "user"
            cause = "; ".join(found.gaps) or f"{step.check} ended the workflow"
            raise Final("interrupted" if by_user else "check-failed", cause)
        for attempt in scope.attempts:
            if attempt.number in found.ranking:
                place = found.ranking.index(attempt.number)
                attempt.rank, attempt.reasons = place + 1, "".join(found.reasons[place : place + 1])
        return found

    def _remember(self, step: Run | Check | Loop | FanOut, scope: Scope, results: Results) -> None:
        if step.id is not None:
            scope.named[step.id] = results

    # Loops

    async def _loop(
        self, each: Placed, step: Loop, scope: Scope, key: str, handed: Results
    ) -> Results:
        (one_pass,), last = lanes(each), Unmet("", (), ())
        names = facts.reach(self._stage.diagram, facts.agents_in(one_pass))
        watched = step.pause_on_repeat and any(self._stage.diagram.agents[n].write for n in names)
        try:
            for number in range(1, step.max + 1):
                inner = self._begin_pass(each, step, scope, f"{key}/pass{number}", number, last)
                if watched:
                    inner.first_check = one_pass[len(step.loop)].position
                    await self._stage.snapshot(f"{inner.key}/before", scope.place)
                try:
                    results = await self._lane(one_pass, inner, _carried(handed, last.results))
                except Unmet as unmet:
                    if step.pause_on_repeat and number < step.max:
                        await self._pause_if_stalled(inner, unmet, last, watched=watched)
                    last = unmet
                else:
                    self._journal.warn(each.position, ())
                    return results
        finally:
            self._stage.display.count(each.position, None)
        passes = "1 pass" if step.max == 1 else f"{step.max} passes"
        if step.on_limit == "stop":
            raise Unmet(f"after {passes}, {last.what}", last.gaps, last.results)
        still_open = [f"still open after {passes}: {gap}" for gap in last.gaps or [last.what]]
        self._journal.warn(each.position, still_open)
        return [*last.results, Handoff("evidence", "Left open", str(last))]

    def _begin_pass(
        self, each: Placed, step: Loop, scope: Scope, key: str, number: int, last: Unmet
    ) -> Scope:
        lap = f"pass {number} of {step.max}"
        self._stage.display.count(each.position, number)
        if not self._journal.get(key):
            where = f" in branch {scope.branch}" if scope.branch else ""
            self._journal.note(
                key, f"{lap.capitalize()}{where}" if number > 1 else "", number=number
            )
        gaps = list(scope.gaps)
        if number > 1:
            gaps.append(Handoff("evidence", f"Open gaps after pass {number - 1}", str(last)))
        return replace(scope, key=key, lap=lap, gaps=gaps)

    async def _pause_if_stalled(
        self, scope: Scope, unmet: Unmet, last: Unmet, *, watched: bool
    ) -> None:
        if self._journal.get(f"{scope.key}/paused"):
            return  # and the user has since resumed it
        cause = ""
        if unmet.what == last.what and same_gaps(unmet.gaps, last.gaps):
            cause = "ended with the same gaps as the one before"
        elif watched:
            before = await self._stage.snapshot(f"{scope.key}/before", scope.place)
            if before and before == await self._stage.snapshot(f"{scope.key}/after", scope.place):
                cause = "changed no file, and gaps remain"
        if cause:
            self._journal.note(f"{scope.key}/paused", cause=cause)
            # The last words of a stalled agent often say what it needs from the user.
            said = [each for each in unmet.results if each.kind == "report"][-1:]
            words = "".join(f"\n\n{each.title}:\n{clip(each.text, 2000)}" for each in said)
            gaps = bullets(unmet.gaps or [unmet.what])
            raise Stop("paused", f"{scope.lap} {cause}:{gaps}{words}")

    # Fan-outs and their copies

    async def _fan_out(
        self, each: Placed, step: FanOut, scope: Scope, key: str, handed: Results
    ) -> tuple[Results, CopySet | None]:
        copies = CopySet(self._stage, scope.place, key) if step.copy else None
        if copies:
            self.copies.append(copies)
        return await fan_out(self._stage, each, scope, key, handed, copies, self._lane), copies

    async def _merge(self, copies: CopySet, position: str) -> Results:
        good = [each for each in copies.attempts if not each.failure]
        if not good:
            await self._give_up(copies)
            failures = [f"branch {each.number}: {each.failure}" for each in copies.attempts]
            raise Unmet(f"no copy was fit to merge{copies.where_kept()}", failures, [])
        left_out = [
            f"branch {each.number} was not merged; its work is kept in {each.patch}"
            for each in copies.attempts
            if each.failure and each.files
        ]
        self._journal.warn(f"{position}/merge", left_out)
        line = await copies.bring_back(good, f"Merged {len(good)} of {len(copies.attempts)} copies")
        await self._give_up(copies)
        return [Handoff("evidence", "Copies", line)]

    async def _keep_selected(self, copies: CopySet, scope: Scope, found: CheckResult) -> Results:
        chosen = next(each for each in scope.attempts if each.number == found.selected)
        line = await copies.bring_back([chosen], f"Applied attempt {chosen.number}")
        await self._give_up(copies)
        report = Handoff("report", f"From attempt {chosen.number}", chosen.report)
        return [report, Handoff("evidence", "Copies", line)]

    async def _give_up(self, copies: CopySet) -> None:
        await copies.remove()
        self.copies.remove(copies)


def _findings(step: Check, found: CheckResult) -> Results:
    title = f"From the {step.check} check{'' if found.passed else ', which did not pass'}"
    return [Handoff("evidence", title, found.evidence)] if found.evidence else []


def _carried(handed: Results, last_pass: Results) -> Results:
    """What a pass starts from: what the loop was handed, and how the pass before it ended."""
    return list(dict.fromkeys([*handed, *last_pass]))
