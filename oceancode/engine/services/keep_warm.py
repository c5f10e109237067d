"""Keeps the lead's prompt cache alive through a wait, for as long as that is the cheaper course."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import replace

from oceancode.clock import Clock
from oceancode.engine.services.ledger import Ledger, PromptSize
from oceancode.engine.tasks import cancel
from oceancode.errors import PLUGIN_FAULTS, Stop
from oceancode.model.catalog import Model
from oceancode.model.info import price_at, read_rate, write_rate
from oceancode.model.provider import ProviderError, Request, Usage
from oceancode.protocol.live import Event
from oceancode.records import record
from oceancode.session.session import Session
from oceancode.settings.project import Project

LONGEST_SECONDS = 40 * 3600
_RENEW_AT = 11 / 12
"""An entry is renewed at this share of its life: after 55 minutes of an hour."""
_RETRY_SECONDS = 60
_PASSING_FAULTS = ("transient", "unreachable")


@record
class _Entry:
    model: Model
    request: Request
    tokens: int
    used: float
    renewed: float
    spent: float = 0


class KeepWarm:
    def __init__(self, session: Session, project: Project, clock: Clock, ledger: Ledger) -> None:
        self.listeners: list[Callable[[], None]] = []
        """These are called when the cache is given up."""
        self.is_allowed: Callable[[], bool] = lambda: True
        """Whether anybody wants money spent on the session just now."""
        self._state, self._project, self._clock = session.state, project, clock
        self._ledger = ledger
        session.listeners.append(self._follow)
        self._unpaused = 0.0
        self._entry: _Entry | None = None
        self._task: asyncio.Task[None] | None = None

    @property
    def active(self) -> bool:
        return self._entry is not None

    def is_wanted(self, model: Model) -> bool:
        info = model.info
        return bool(self._project.settings.cache.keep_warm and info.cache_seconds and info.price)

    def keep(self, model: Model, request: Request, usage: Usage, sent: float) -> None:
        """The lead was answered, and this request's prefix is the one worth keeping."""
        earlier, self._entry, sent = self._entry, None, max(sent, self._unpaused)
        if self.is_wanted(model) and (usage.cached or usage.cache_write or usage.cache_write_long):
            self._entry = _Entry(model, request, usage.input, sent, sent)
            if self._task and not (earlier and earlier.model is model):
                self._task.cancel()  # It may be asleep for another provider's hours.
                self._task = None
            self._task = self._task or asyncio.create_task(self._keep_renewing())

    async def close(self) -> None:
        await cancel([self._task])

    def _follow(self, event: Event) -> None:
        if event["type"] == "chosen":  # The next request will start a new prefix anyway.
            self._entry = None
        elif event["type"] == "unpaused":
            self._unpaused = event["t"]

    async def _keep_renewing(self) -> None:
        clock = self._clock
        while entry := self._entry:
            due = entry.renewed + entry.model.info.cache_seconds * _RENEW_AT
            if clock.now() < due:
                await clock.sleep(due - clock.now())
            elif not (self._pays(entry) and await self._renew(entry)) and self._entry is entry:
                self._entry = None
                for listener in self.listeners:
                    listener()
        self._task = None

    def _pays(self, entry: _Entry) -> bool:
        info, now = entry.model.info, self._clock.now()
        assert info.price is not None
        price = price_at(info.price, entry.tokens)
        read = entry.tokens * read_rate(price) / 1e6
        saving = entry.tokens * write_rate(price, long=True) / 1e6 - read
        alive = now < entry.renewed + info.cache_seconds
        in_time = now < entry.used + LONGEST_SECONDS
        is_stalled = self._state.parked or self._state.pause
        is_wanted = self.is_wanted(entry.model) and self.is_allowed() and not is_stalled
        return is_wanted and alive and in_time and entry.spent + read <= saving

    async def _renew(self, entry: _Entry) -> bool:
        """Renew the cache entry, and return False if it is lost."""
        model = entry.model
        booked: Usage | None
        try:
            unanswered = replace(entry.request, max_output=0)
            size = PromptSize(entry.tokens, entry.tokens, cached=entry.tokens)
            hold = await self._ledger.reserve(model, unanswered, size, "keep-warm", is_step=False)
            sent, booked = self._clock.now(), hold.unbilled
            try:
                usage = booked = await model.provider.refresh(entry.request)
            except PLUGIN_FAULTS as error:
                booked = booked if isinstance(error, ProviderError) and error.unanswered else None
                raise
            finally:
                self._ledger.settle(hold, "keep-warm", booked)
        except Stop:
            return False
        except PLUGIN_FAULTS as error:
            passing = isinstance(error, ProviderError) and error.kind in _PASSING_FAULTS
            await self._clock.sleep(_RETRY_SECONDS if passing else 0)
            return passing
        assert model.info.price is not None
        entry.renewed, entry.spent = sent, entry.spent + model.info.price.cost(usage)
        return usage.cached > entry.tokens / 2
