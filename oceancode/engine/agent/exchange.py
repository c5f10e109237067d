"""Sends one request, however many tries it takes, and pays for each through the ledger."""

from __future__ import annotations

from dataclasses import replace

from oceancode.clock import Clock
from oceancode.engine.agent.agent import Agent
from oceancode.engine.agent.live_text import LiveText
from oceancode.engine.services.dialects import Dialects
from oceancode.engine.services.ledger import Hold, Ledger, PromptSize
from oceancode.engine.tasks import plugin_code
from oceancode.model.catalog import Model
from oceancode.model.messages import Message, Text
from oceancode.model.provider import ProviderError, Request, Usage
from oceancode.model.response import Response
from oceancode.model.retry import Backoff
from oceancode.model.workarounds import worked_around
from oceancode.redaction import Secrets
from oceancode.session.session import Session
from oceancode.session.tideline import BYTES_PER_TOKEN
from oceancode.settings.project import Project

_SIDE_REQUEST_SECONDS = 2
_OUTLASTED = "waiting that out would pass retry.give_up_seconds, so resume the session later"
_FASTEST_OUTPUT = 250
"""This is in tokens a second. Reasoning is billed though unseen, so only time measures it."""


class Exchange:
    def __init__(
        self, session: Session, project: Project, clock: Clock, ledger: Ledger, dialects: Dialects
    ) -> None:
        self._session, self._project, self._clock, self._ledger = session, project, clock, ledger
        self._dialects = dialects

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
        and is soon given up. Raises `ProviderError` once retrying is no use, and `Stop` at a bound.
        """
        source = side_request or (agent.profile.name if agent.parent else "lead")
        backoff = Backoff(
            _SIDE_REQUEST_SECONDS if side_request else self._project.settings.retry.give_up_seconds
        )

        while True:
            agent.run.check()
            hold = await self._ledger.reserve(
                model, request, tokens, source, agent.id, is_step=not side_request
            )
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
            finally:
                response.usage = _to_book(response, failure, hold, tokens, self._clock.now() - sent)
                model.has_answered |= response.usage is not None
                retried = failure and failure.kind != "refused" and not side_request
                self._ledger.settle(
                    hold, "retries" if retried else source, response.usage, agent.id
                )
            if failure is None:
                return response
            model.has_answered |= failure.kind != "unreachable"
            wait = backoff.wait_after(failure, has_answered=model.has_answered)
            if wait is None and failure.kind == "transient" and not side_request:
                raise ProviderError("fatal", f"{failure}; {_OUTLASTED}") from failure
            if wait is None:
                raise failure
            line = f"{failure} — retrying"
            self._session.emit(
                {"type": "retrying", "agent": agent.id, "seconds": wait, "line": line}
            )
            await self._clock.sleep(wait)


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
