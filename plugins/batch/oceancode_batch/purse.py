"""Shares the cap among the jobs, one request at a time."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from oceancode_batch.ledger import Ledger

_FIRST_SHARE = 0.001
_GREEDIEST = 4
"""While others wait, an attempt may always spend one part in this many."""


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
    want: Want | None = None
    answer: asyncio.Future[bool] | None = None


class Purse:
    def __init__(self, ledger: Ledger, cap: float | None) -> None:
        self.cap, self.unfinished = cap, 0
        """`unfinished` is how many attempts there are still to make."""
        self._ledger = ledger
        self._open: list[Account] = []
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
        granted = False
        try:
            if self.cap is None:
                self._ledger.hold(account.job, task, 0, durably=False)
            else:
                first = min(_FIRST_SHARE, max(self.cap - self.spent, 0) / 100)
                if not await self.ask(account, Want(first, first, first)):
                    return None
            granted = True
            return account
        finally:
            if not granted:
                self._open.remove(account)

    def ask(self, account: Account, want: Want) -> asyncio.Future[bool]:
        """The answer says whether the account's share now covers the request."""
        account.want, account.answer = want, asyncio.get_running_loop().create_future()
        answer = account.answer
        self._serve()
        return answer

    def note_spending(self, account: Account, spent: float) -> None:
        account.spent = spent
        if self.cap is None:
            self._ledger.hold(account.job, account.task, spent, durably=False)
        self._serve()

    def close(self, account: Account, bill: float | None, *, priced: bool = True) -> None:
        """With no `bill`, the whole share is lost."""
        self._open.remove(account)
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
        for account in self._waiting():
            if not account.share:
                self._reply(account, None)

    def _waiting(self) -> list[Account]:
        return [each for each in self._open if each.answer and not each.answer.done()]

    def _serve(self) -> None:
        """The oldest comes first, so that a tight cap finishes some tasks and not half of all."""
        if self.cap is None or not (waiting := self._waiting()):
            return
        free = self.cap - self._ledger.total - sum(max(a.share, a.spent) for a in self._open)
        unspent = self.cap - self.spent
        modest = [each for each in waiting if not self._is_greedy(each, unspent)]
        is_held_up = False
        for account in modest:
            assert account.want
            _, enough, most = account.want
            share = min(most, max(enough, account.spent + unspent / (2 * self._at_work or 1)))
            # Half of the money stays free, so that one kill of the driver cannot lose it all.
            share = min(share, account.share + max(0, free - unspent / 2))
            if share >= enough and not (is_held_up or self._is_one_too_many(account, unspent)):
                free -= max(0, share - account.share)
                self._reply(account, share)
            else:
                is_held_up = True
        if len(self._waiting()) >= max(self._at_work, 1):
            self._end_the_standstill(modest, free, unspent)

    def _end_the_standstill(self, modest: list[Account], free: float, unspent: float) -> None:
        """Every seat waits, so one of them gets what there is, or else one must give up."""
        waiting = self._waiting()
        begun = [each for each in waiting if each.spent]
        # The first in line is never overtaken, or all the money would go on beginnings.
        for account in modest[:1]:
            assert account.want
            least, enough, _ = account.want
            if least <= account.share + max(free, 0):
                sparing = min(enough, account.share + free - unspent / 2)
                return self._reply(account, max(least, sparing))
        giving_up = max(begun, key=lambda each: each.spent) if begun else waiting[0]
        return self._reply(giving_up, None)

    def _is_greedy(self, account: Account, unspent: float) -> bool:
        """Whether it has had so much that it must wait for the others to have their turn."""
        assert account.want
        pool, others = unspent + account.spent, self.unfinished - 1
        if others < 1 or account.spent <= max(
            pool / min(_GREEDIEST, others + 1), 3 * self._dearest
        ):
            return False
        # The others need room for a worst case too, or they could not send even one request.
        request = account.want.enough - account.spent
        needed = others * 2 * self._their_cost / (self._finished or 1) + 2 * request
        return not self._finished or needed > unspent

    def _is_one_too_many(self, account: Account, unspent: float) -> bool:
        """Whether a job should not begin, as those that have will probably need the rest."""
        if account.share or not self._finished:
            return False
        begun = sum(1 for each in self._open if each.share)
        return (begun + 1) * self._their_cost / self._finished > unspent

    def _reply(self, account: Account, share: float | None) -> None:
        assert account.answer
        if share is not None and share >= account.share:
            try:
                self._ledger.hold(account.job, account.task, share)
            except OSError as error:
                return account.answer.set_exception(error)
            account.share = share
        return account.answer.set_result(share is not None)
