"""The one account of a run's money and steps. A request first reserves its worst case."""

from __future__ import annotations

import asyncio
from dataclasses import replace

from oceancode.errors import CannotRun, Stop
from oceancode.model.catalog import Model
from oceancode.model.info import Price, price_at, read_rate, write_rate
from oceancode.model.provider import Request, Usage
from oceancode.protocol.events import LEAD, Reserved, Spent, Tokens
from oceancode.protocol.live import Event
from oceancode.records import record
from oceancode.session.records import RunState
from oceancode.session.session import Session, log_failure
from oceancode.settings.project import Project

ROOMY_OUTPUT = 8000
"""A lower limit than this is taken only when no request in flight could give money back."""
LEAST_OUTPUT = 1000
_ROUNDING = 1e-9
_MOST_QUERIES = 50
"""Gemini takes no limit on the queries of a search, so the fees for this many are reserved."""


@record
class PromptSize:
    """The size of a request's prompt, in tokens."""

    likely: int
    most: int
    cached: int = 0
    """The part that the provider has probably kept from the request before."""


@record(eq=False)
class Hold:
    model: Model
    dollars: float
    max_output: int
    is_step: bool
    unbilled: Usage
    """What is booked if no bill comes: under a cap the worst case, else just the prompt."""
    reservation: Reserved | None = None
    """The reservation in the log. A request that has no price, or is free, has none."""


class Ledger:
    def __init__(self, session: Session, project: Project, *, asks: bool = False) -> None:
        """If it `asks`, the front end sets the cap anew for each request."""
        self._session, self._project, self._asks = session, project, asks
        self._one_question, self._answered = asyncio.Lock(), asyncio.Event()
        self._answered.set()
        if asks:
            session.listeners.append(self._hear_the_answer)
        self._holds: set[Hold] = set()
        self._settled = asyncio.Event()

    @property
    def available(self) -> float:
        """The money that is neither spent nor reserved."""
        cap = self._project.settings.bounds.max_cost
        if cap is None:
            return float("inf")
        return cap - self._session.state.run.against_the_cap - sum(h.dollars for h in self._holds)

    def require_price(self, name: str, price: Price | None) -> None:
        if price is None and self._project.settings.bounds.max_cost is not None:
            raise CannotRun(
                f"a money cap needs the price of {name}, which is not known. Put it in "
                f'oceancode.json, in USD per million tokens: "models": {{"{name}": '
                '{"price": {"input": 1, "output": 5}}}'
            )

    async def reserve(
        self,
        model: Model,
        request: Request,
        tokens: PromptSize,
        source: str,
        agent: str = LEAD,
        *,
        is_step: bool,
    ) -> Hold:
        """Wait until the request fits the bounds, and log that it is about to be sent.

        Raises `Stop` when it never will fit.
        """
        self.require_price(model.name, model.info.price)
        while True:
            settled = self._settled
            if self._asks:
                await self._ask_for_money(model.info.price, request, tokens)
            bounds, run = self._project.settings.bounds, self._session.state.run
            steps = run.totals.steps + sum(hold.is_step for hold in self._holds)
            if is_step and bounds.max_steps is not None and steps >= bounds.max_steps:
                stop = Stop("step-limit", f"the limit of {bounds.max_steps} steps was reached")
            elif hold := self._affordable(model, request, tokens, is_step):
                if hold.unbilled.cost:
                    hold.reservation = self.expect(source, model.name, hold.unbilled, agent)
                self._holds.add(hold)
                return hold
            else:
                stop = Stop("budget-exceeded", _out_of_money(run, bounds.max_cost or 0))
            if not (self._holds or settled.is_set()):
                raise stop
            await settled.wait()

    def expect(self, source: str, model: str, usage: Usage, agent: str = LEAD) -> Reserved:
        """Log what a request is to be booked as, should its bill never come."""
        session = self._session
        event: Reserved = {
            "type": "reserved",
            "agent": agent,
            "id": session.next_id("r", "reserved"),
            "source": source,
            "model": model,
            "tokens": _tokens(usage),
            "cost": usage.cost or 0,
        }
        session.record(event)
        if error := session.log.error:  # After a kill, nothing would tell of this request.
            self.release(event)
            raise log_failure(error)
        if self._project.settings.bounds.max_cost is not None:
            session.log.force()
        return event

    def release(self, reservation: Reserved) -> None:
        self._session.record({"type": "released", "id": reservation["id"]})

    def settle(self, hold: Hold, source: str, usage: Usage | None, agent: str = LEAD) -> None:
        """End a hold. With no `usage`, the request was turned away and costs nothing."""
        self._holds.remove(hold)
        if usage is not None:
            price = hold.model.info.price
            cost = price.cost(usage) if price and usage.cost is None else usage.cost
            self.book(source, hold.model.name, replace(usage, cost=cost), agent, hold.reservation)
        elif hold.reservation:
            self.release(hold.reservation)
        self._settled.set()
        self._settled = asyncio.Event()

    def book(
        self,
        source: str,
        model: str,
        usage: Usage,
        agent: str = LEAD,
        reservation: Reserved | None = None,
    ) -> None:
        event: Spent = {
            "type": "spend",
            "agent": agent,
            "source": source,
            "model": model,
            "tokens": _tokens(usage),
            "cost": usage.cost,
        }
        self._session.record(event | {"reservation": reservation["id"]} if reservation else event)

    async def _ask_for_money(
        self, price: Price | None, request: Request, tokens: PromptSize
    ) -> None:
        """Say which caps would serve the request, and wait for the front end's `bound`."""
        async with self._one_question:
            await self._answered.wait()  # An agent that was stopped may have left its question.
            cap = self._project.settings.bounds.max_cost
            if price is None or cap is None:
                return
            prompt, rate = _worst_case(price, request, tokens)
            least, enough, most = (
                cap - self.available + prompt + min(output, request.max_output) * rate / 1e6
                for output in (LEAST_OUTPUT, ROOMY_OUTPUT, request.max_output)
            )
            self._answered.clear()
            self._session.emit(
                {
                    "type": "wants_money",
                    "least": least + _ROUNDING,
                    "enough": enough + _ROUNDING,
                    "most": most + _ROUNDING,
                }
            )
            await self._answered.wait()

    def _hear_the_answer(self, event: Event) -> None:
        if event["type"] == "bounds":
            self._answered.set()

    def _affordable(
        self, model: Model, request: Request, tokens: PromptSize, is_step: bool
    ) -> Hold | None:
        if model.info.price is None or self._project.settings.bounds.max_cost is None:
            likely = Usage(tokens.likely, cached=tokens.cached)
            likely.cost = model.info.price.cost(likely) if model.info.price else None
            return Hold(model, 0, request.max_output, is_step, likely)
        prompt, price = _worst_case(model.info.price, request, tokens)
        left, output = self.available - prompt, request.max_output
        if price:
            # Half stays free if it can, so that one lost answer does not end the run.
            fits = left * 1e6 / price
            sparing = fits if self._asks else max(fits / 2, ROOMY_OUTPUT)
            output = int(max(0, min(output, fits, sparing)))
        least = min(request.max_output, ROOMY_OUTPUT if self._holds else LEAST_OUTPUT)
        if left < 0 or output < least:
            return None
        dollars = prompt + output * price / 1e6
        return Hold(model, dollars, output, is_step, Usage(tokens.most, output, cost=dollars))


def _worst_case(listed: Price, request: Request, tokens: PromptSize) -> tuple[float, float]:
    """Return the most dollars that the prompt can cost, and the price of a million tokens out."""
    price = price_at(listed, tokens.most)
    dearest = max(price.input, read_rate(price), write_rate(price, long=request.long_cache))
    fees = _MOST_QUERIES * listed.search if request.searches else 0
    return tokens.most * dearest / 1e6 + fees, price.output


def _tokens(usage: Usage) -> Tokens:
    return {"input": usage.input, "cached": usage.cached, "output": usage.output}


def _out_of_money(run: RunState, cap: float) -> str:
    digits = 2 if (cap or 1) >= 0.1 else 4
    spent = f"${run.against_the_cap:.{digits}f} of ${cap:.{digits}f} is spent"
    carried = f" (${run.carried:.{digits}f} by the run that was cut short)" if run.carried else ""
    return f"{spent}{carried}, and the next request could pass the cap"
