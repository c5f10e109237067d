"""Sends one request, however many tries it takes, and pays for each through the ledger."""

from __future__ import annotations

import asyncio
from dataclasses import replace

from oceancode.clock import Clock
from oceancode.engine.agent.agent import Agent
from oceancode.engine.agent.live_text import LiveText
from oceancode.engine.services.dialects import Dialects
from oceancode.engine.services.ledger import Hold, Ledger, PromptSize
from oceancode.engine.services.pause import Pause, local_time
from oceancode.engine.tasks import plugin_code
from oceancode.errors import Stop
from oceancode.model.catalog import Model
from oceancode.model.messages import Message, Text
from oceancode.model.provider import ProviderError, Request, Usage
from oceancode.model.response import Response
from oceancode.model.retry import OUTLASTED, Backoff, quota_wait
from oceancode.model.workarounds import worked_around
from oceancode.redaction import Secrets
from oceancode.session.session import Session
from oceancode.session.tideline import BYTES_PER_TOKEN
from oceancode.settings.project import Project

_SIDE_REQUEST_SECONDS = 2
_FASTEST_OUTPUT = 250
"""This is in tokens a second. Reasoning is billed though unseen, so only time measures it."""


class Exchange:
    def __init__(
        self,
        session: Session,
        project: Project,
        clock: Clock,
        ledger: Ledger,
        dialects: Dialects,
        pause: Pause,
    ) -> None:
        self._session, self._project, self._clock, self._ledger = session, project, clock, ledger
        self._dialects, self._pause = dialects, pause

    async def send_aside(
        self, agent: Agent, model: Model, request: Request, tokens: PromptSize, source: str
    ) -> Response:
        """Send a side request, in the form that the model's server is known to take."""
        request = worked_around(_redacted(request, self._session.secrets), self._dialects.of(model))
        return await self.send(agent, model, request, tokens, source)

    async def send(
        self,
        agent: Agent,
        model: Model,
        request: Request,
        tokens: PromptSize,
        side_request: str = "",
    ) -> Response:
        """Return the answer, with its usage.

        A `side_request`, such as a summary, is booked under that name, is no step, is not shown,
        and is soon given up, unless a pause has held it. Raises `ProviderError` once retrying is
        no use, and `Stop` at a bound.
        """
        patience = self._project.settings.retry.give_up_seconds
        backoff = Backoff(_SIDE_REQUEST_SECONDS if side_request else patience)

        while True:
            async with self._pause.sending(agent.id, model.name) as was_held:
                if was_held and side_request:  # A rate limit is likely when all agents go on.
                    backoff = Backoff(patience)
                try:
                    response = await self._try(agent, model, request, tokens, side_request)
                except ProviderError as error:
                    failure = error
                else:
                    if response is None:
                        continue
                    self._pause.note_an_answer(model.name)
                    return response
                model.has_answered |= failure.kind != "unreachable"
                if seconds := quota_wait(failure):
                    self._pause_the_run(agent, model, request, failure, seconds)
                    continue
            wait = backoff.wait_after(failure, has_answered=model.has_answered)
            if wait is None and failure.kind == "transient" and not side_request:
                raise ProviderError("fatal", f"{failure}; {OUTLASTED}") from failure
            if wait is None:
                raise failure
            self._announce_a_retry(agent, wait, f"{failure} — retrying")
            await self._clock.sleep(wait)

    async def _try(
        self, agent: Agent, model: Model, request: Request, tokens: PromptSize, side_request: str
    ) -> Response | None:
        """Send the request once, and pay for it. Return None if a pause has kept it from going."""
        source = side_request or (agent.profile.name if agent.parent else "lead")
        agent.run.check()
        hold = await self._ledger.reserve(
            model, request, tokens, source, agent.id, is_step=not side_request
        )
        if self._pause.is_on:  # It began while this request waited for money.
            self._ledger.settle(hold, source, None, agent.id)
            return None
        response, failure, sent = Response(), None, self._clock.now()
        affordable = replace(request, max_output=hold.max_output)
        if agent.run.may_write:
            agent.run.undo.take_inventory_soon()
        live = LiveText(self._session, None if side_request else agent.id)
        try:
            with plugin_code():
                await response.gather(model.provider, affordable, live.show)
            live.flush()
        except ProviderError as error:
            failure = error
            raise
        finally:
            response.usage = _to_book(response, failure, hold, tokens, self._clock.now() - sent)
            model.has_answered |= response.usage is not None
            retried = failure and failure.kind != "refused" and not side_request
            self._ledger.settle(hold, "retries" if retried else source, response.usage, agent.id)
        return response

    def _pause_the_run(
        self, agent: Agent, model: Model, request: Request, failure: ProviderError, seconds: float
    ) -> None:
        """Pause for a spent quota, or stop the run if its reset is out of reach."""
        try:
            until = self._pause.begin(model.name, failure, seconds)
        except Stop as stop:
            if request.searches:  # Searches may have a quota of their own. The next step tells.
                raise failure from None
            agent.run.stop(stop)
            raise asyncio.CancelledError from None
        now = self._clock.now()
        line = f"{failure} — retrying at {local_time(until, now)}"
        self._announce_a_retry(agent, until - now, line)

    def _announce_a_retry(self, agent: Agent, seconds: float, line: str) -> None:
        self._session.emit(
            {"type": "retrying", "agent": agent.id, "seconds": seconds, "line": line}
        )


def _redacted(request: Request, secrets: Secrets) -> Request:
    """A side request is not built from the log, which would have hidden its secrets."""
    messages = [
        Message(
            message.role,
            tuple(
                Text(secrets.redact(p.text)) if isinstance(p, Text) else p for p in message.parts
            ),
        )
        for message in request.messages
    ]
    return replace(request, system=secrets.redact(request.system), messages=messages)


def _to_book(
    response: Response,
    failure: ProviderError | None,
    hold: Hold,
    tokens: PromptSize,
    seconds: float,
) -> Usage | None:
    """Return what the provider reported, with estimates for what it did not get to report."""
    usage, began = response.usage or Usage(), bool(response.usage or response.size)
    if response.finish and usage.input and usage.output:
        return usage
    if failure and not (began or failure.unanswered):
        return None  # The request was turned away.
    # Unless the server itself ended the answer, it may have gone on with it, unheard.
    unheard = not response.finish and (failure is None or failure.unanswered)
    broken = failure is not None and failure.kind != "refused"
    if (unheard or (broken and response.size)) and (hold.dollars or not began):
        return hold.unbilled
    prompt, output = tokens.likely, response.size / BYTES_PER_TOKEN
    if hold.dollars and broken:  # It broke before its first word, as in an overload.
        prompt, output = tokens.most, int(seconds) * _FASTEST_OUTPUT
    output = max(usage.output, min(round(output), hold.max_output))
    return replace(usage, input=usage.input or prompt, output=output)
