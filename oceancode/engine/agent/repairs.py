"""Finds a form in which a server takes a request that it has refused.

Each change is only tried out. If the same refusal comes again, it is taken back for the next one.
If another refusal comes, it has helped and stays. Nothing is kept until the server has answered.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import field, replace

from oceancode.engine.agent.changes import Change, Changes
from oceancode.engine.agent.cutting import Cutter
from oceancode.engine.agent.turn import Turn
from oceancode.engine.services.dialects import Dialects
from oceancode.errors import Stop
from oceancode.model import refusals
from oceancode.model.provider import ProviderError, Request
from oceancode.model.workarounds import Workaround, loss
from oceancode.records import record
from oceancode.session.session import Session

_MOST_TRIES = 30
"""Each tool adds a try to these, since a server may refuse their schemas one at a time."""
_REPAIRABLE = ("overflow", "echo", "image", "invalid")
_TOO_LONG = "cutting the history did not help; use a model with a larger window"
_NOTHING_HELPED = "no other form of it helped; reword the prompt, or go on with another model"


@record
class _Repair:
    """One refusal, and the change that is being tried for it."""

    error: ProviderError
    request: Request
    others: Iterator[Change]
    change: Change = field(default_factory=Change)


class Repairs:
    """The tries for one answer."""

    def __init__(self, session: Session, cutter: Cutter, dialects: Dialects, turn: Turn) -> None:
        self._session, self._cutter, self._dialects, self._turn = session, cutter, dialects, turn
        self._repairs: list[_Repair] = []
        self._tries_left = _MOST_TRIES + len(turn.tools)

    @property
    def workarounds(self) -> set[Workaround]:
        """The workarounds for the next try."""
        on_trial = (repair.change.workarounds for repair in self._repairs)
        return self._dialects.of(self._turn.model).union(*on_trial)

    def after(self, error: ProviderError, request: Request) -> None:
        """Get ready for another try, or raise `Stop` if nothing is left that could help."""
        self._tries_left -= 1
        is_a_new_stop = error.kind == "refused" and not self._repairs
        if not (self._tries_left and (error.kind in _REPAIRABLE or is_a_new_stop)):
            raise self._stop(error) from error
        repair = self._repair_for(error, request)
        self._try_out()
        if (change := next(repair.others, None)) is None:
            raise self._stop(error) from error
        repair.change = change
        self._try_out()
        line = f"{error} — trying another form"
        self._session.emit(
            {"type": "retrying", "agent": self._turn.agent.id, "seconds": 0, "line": line}
        )

    def keep(self) -> None:
        """Keep what was tried out, since the server has answered."""
        self._dialects.note_an_answer(self._turn.model)
        for repair in self._repairs:
            self._keep(repair.error, repair.change)

    def _repair_for(self, error: ProviderError, request: Request) -> _Repair:
        """Take back what was tried for this refusal, if it has come before."""
        for index, repair in enumerate(self._repairs):
            if refusals.are_alike(repair.error, error, repair.request):
                del self._repairs[index + 1 :]
                repair.change = Change()
                return repair
        changes = Changes(self._session, self._cutter, self._turn, request, error).in_order(
            self.workarounds, has_answered=self._dialects.has_answered(self._turn.model)
        )
        self._repairs.append(_Repair(error, request, changes))
        return self._repairs[-1]

    def _try_out(self) -> None:
        self._turn.try_out([event for each in self._repairs for event in each.change.history])

    def _keep(self, error: ProviderError, change: Change) -> None:
        model, memory = self._turn.model, self._turn.agent.memory
        spare = {each.path for each in error.optional if each.worth in ("little", "all")}
        missed = sorted(each for each in change.workarounds if each.value not in spare)
        lost = ", ".join(dict.fromkeys(filter(None, [*map(loss, missed), change.loss])))
        if lost or change.is_guess:
            lost = lost or "another form of it was taken"
            self._session.warn(f"{model.name} refused a request ({error}); {lost}")
        is_sure = not change.is_guess and (not lost or refusals.says_unwanted(error))
        self._dialects.learn(model, change.workarounds, for_good=is_sure)
        for event in change.history:
            self._session.record(event)
        if change.window:
            model.info = replace(model.info, context=change.window)
        # A passing fault can make one guess look right, so only a second lowers the mark.
        if change.most_tokens and (not change.is_guess or memory.was_cut_on_a_guess):
            memory.overflowed_at[model.name] = change.most_tokens
        memory.was_cut_on_a_guess |= bool(change.most_tokens and change.is_guess)

    def _stop(self, error: ProviderError) -> Stop:
        remedy = error.remedy
        if not remedy and error.kind in _REPAIRABLE:
            remedy = _TOO_LONG if refusals.says_too_long(error) else _NOTHING_HELPED
        detail = "; ".join(filter(None, [f"{self._turn.model.name}: {error}", remedy]))
        return Stop("refused" if error.kind == "refused" else "failed", detail)
