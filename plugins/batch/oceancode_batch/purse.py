"""Shares the cap among the jobs, one request at a time."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from oceancode_batch.ledger import Ledger

_FIRST_SHARE = 0.001
_ROUNDING = 1e-9


class Want(NamedTuple):
    """The shares with which a request could be sent at all, with fair room, and at full length."""

    least: float
    enough: float
    most: float


@dataclass(eq=False)
class Account:
    job: int
    task: str
    share: float = 0
    spent: float = 0
    """What the worker has reported so far."""
    has_begun: bool = False


class _Question(NamedTuple):
    account: Account
    want: Want
    answer: asyncio.Future[bool]

    def room(self, half: float) -> float:
        """As in a single session, a request takes no more than half of what is left, if it can."""
        return min(self.want.most, max(self.want.enough, self.account.share + half))


class Purse:
    """A request waits for its room, and is not cut down to fit beside others.

    A short limit would fail a model that thinks at length, so results would depend on `--jobs`.
    """

    def __init__(self, ledger: Ledger, cap: float | None) -> None:
        self.cap, self._ledger = cap, ledger
        self.unfinished = 0
        """How many attempts there are still to make."""
        self._at_first = (cap or 0) - ledger.total
        self._open: list[Account] = []
        self._questions: dict[Account, _Question] = {}
        self._at_work = 0
        self._finished, self._their_cost, self._dearest = 0, 0.0, 0.0

    @property
    def spent(self) -> float:
        return self._ledger.total + sum(each.spent for each in self._open)

    @contextmanager
    def at_work(self) -> Iterator[None]:
        """A seat is busy. While any is busy and does not wait here, money may yet come back."""
        self._at_work += 1
        try:
            yield
        finally:
            self._at_work -= 1
            asyncio.get_running_loop().call_soon(self._serve)  # It may take more work at once.

    async def open(self, task: str) -> Account | None:
        """Return an account whose first share is on the disk, or None if there is no money."""
        account = Account(self._ledger.new_job(), task)
        self._open.append(account)
        try:
            if self.cap is None:
                self._ledger.hold(account.job, task, 0, durably=False)
                account.has_begun = True
            else:
                first = min(_FIRST_SHARE, max(self.cap - self.spent, 0) / 100)
                await self.ask(account, Want(first, first, first))
        finally:
            if not account.has_begun:
                self._forget(account)
        return account if account.has_begun else None

    def ask(self, account: Account, want: Want, needed: float = 0) -> asyncio.Future[bool]:
        """The answer says whether the account's share now covers the request.

        Meanwhile the account keeps only `needed`: what it has spent, and its requests in flight.
        """
        answer = asyncio.get_running_loop().create_future()
        self._questions[account] = _Question(account, want, answer)
        self.note_spending(account, account.spent, needed)
        return answer

    def note_spending(self, account: Account, spent: float, needed: float | None = None) -> None:
        """With `needed`, the worker gives the rest of its share back."""
        account.spent = spent
        if self.cap is None or (needed is not None and needed < account.share):
            account.share = max(spent, needed or 0)
            self._ledger.hold(account.job, account.task, account.share, durably=False)
        self._serve()

    def close(self, account: Account, bill: float | None, *, priced: bool = True) -> None:
        """With no `bill`, the whole share is lost."""
        self._forget(account)
        if bill is None:
            self._ledger.write_off(account.task, max(account.share, account.spent))
        else:
            self._ledger.settle(account.job, account.task, bill, priced=priced)
        self._serve()

    def note_finished(self, cost: float) -> None:
        if cost:
            self._finished, self._their_cost = self._finished + 1, self._their_cost + cost
            self._dearest = max(self._dearest, cost)

    def turn_away_newcomers(self) -> None:
        for question in self._waiting():
            if not question.account.has_begun:
                question.answer.set_result(False)

    def _forget(self, account: Account) -> None:
        self._open.remove(account)
        if question := self._questions.pop(account, None):
            question.answer.cancel()

    def _waiting(self) -> list[_Question]:
        """The oldest comes first, so that a tight cap finishes some tasks and not half of all."""
        questions = (self._questions.get(account) for account in self._open)
        return [each for each in questions if each and not each.answer.done()]

    def _serve(self) -> None:
        if self.cap is None or not (waiting := self._waiting()):
            return
        free = self.cap - self._ledger.total - sum(max(a.share, a.spent) for a in self._open)
        unspent = self.cap - self.spent
        half = unspent / 2  # So much stays free, so that one kill cannot use up the cap.
        line = [each for each in waiting if not self._must_yield(each, unspent)]
        for question in line:
            share = question.room(half)
            more = share - question.account.share
            if more > free - half + _ROUNDING:
                break  # Nobody overtakes it, or all the money would go on beginnings.
            free -= more
            self._grant(question, share)
        if len(self._waiting()) >= max(self._at_work, 1):
            self._end_the_standstill(line[0] if line else None, free, half)

    def _end_the_standstill(self, first: _Question | None, free: float, half: float) -> None:
        """Every seat waits, so the first in line gets what there is, or else one is refused."""
        waiting = self._waiting()
        # One that has requests in flight loses nothing by a no: it asks again when they end.
        in_flight = [
            each for each in waiting if each.account.share > each.account.spent + _ROUNDING
        ]
        if first:
            # A request is shortened only when no other could give money back.
            room, left = first.room(half), first.account.share + free
            if (room if in_flight else first.want.least) <= left:
                return self._grant(first, min(room, left))
        refused = in_flight[0] if in_flight else first or max(waiting, key=_spent)
        return refused.answer.set_result(False)

    def _must_yield(self, question: _Question, unspent: float) -> bool:
        """Whether a job must wait until the others have had their turn."""
        account = question.account
        if not self._finished:
            # What a task costs is not known, so half of the money is for the oldest to find out.
            if account is not self._open[0]:
                return unspent < self._at_first / 2
            return self.unfinished > 1 and account.spent > self._at_first / 2
        usual = self._their_cost / self._finished
        if not account.has_begun:  # Those that have begun may need all the rest.
            begun = sum(each.has_begun for each in self._open)
            return begun > 0 and (begun + 1) * usual > unspent
        others = self.unfinished - 1
        is_dear = account.spent > max((unspent + account.spent) / 4, 3 * self._dearest)
        # The others need room for a worst case too, or they could not send even one request.
        request = question.want.enough - account.spent
        return is_dear and others > 0 and 2 * (others * usual + request) > unspent

    def _grant(self, question: _Question, share: float) -> None:
        account = question.account
        try:
            self._ledger.hold(account.job, account.task, share)
        except OSError as error:
            return question.answer.set_exception(error)
        account.share, account.has_begun = share, True
        return question.answer.set_result(True)


def _spent(question: _Question) -> float:
    return question.account.spent
