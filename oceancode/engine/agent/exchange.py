"""One request, however many tries it takes, each paid for through the ledger."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from oceancode.engine.services.ledger import Hold, PromptSize
from oceancode.model.catalog import Model
from oceancode.model.provider import ProviderError, Request, TextDelta, ThinkingDelta, Usage
from oceancode.model.response import Response
from oceancode.model.retry import Backoff
from oceancode.session.tideline import BYTES_PER_TOKEN

if TYPE_CHECKING:
    from oceancode.engine.agent.agent import Agent

_ASIDE_PATIENCE = 2
_OUTLASTED = "waiting that out would pass retry.give_up_seconds, so resume the session later"
_FASTEST_OUTPUT = 250
"""Tokens a second. Reasoning is billed though unseen, so time is the only measure of it."""


async def exchange(
    agent: Agent, model: Model, request: Request, tokens: PromptSize, aside: str = ""
) -> Response:
    """The answer, with its usage.

    An `aside`, such as a summary, is booked under that name, is not a step, is not shown, and is
    soon given up. Raises `ProviderError` once retrying is no use, and `Stop` at a bound.
    """
    engine = agent.engine
    backoff = Backoff(_ASIDE_PATIENCE if aside else engine.settings.retry.give_up_seconds)

    def show(delta: TextDelta | ThinkingDelta) -> None:
        if aside:
            return
        kind: Literal["text", "thinking"] = "text" if isinstance(delta, TextDelta) else "thinking"
        engine.session.emit({"type": "delta", "agent": agent.id, "kind": kind, "text": delta.text})

    while True:
        engine.runs.check()
        source = aside or agent.source
        hold = await engine.ledger.reserve(
            model, request, tokens, source, agent.id, is_step=not aside
        )
        response, failure, sent = Response(), None, engine.clock.now()
        affordable = replace(request, max_output=hold.max_output)
        engine.runs.request_sent()
        try:
            await response.gather(model.provider, affordable, show)
        except ProviderError as error:
            failure = error
        finally:
            response.usage = _to_book(response, failure, hold, tokens, engine.clock.now() - sent)
            model.has_answered |= response.usage is not None
            retried = failure and failure.kind != "refused" and not aside
            engine.ledger.settle(hold, "retries" if retried else source, response.usage, agent.id)
        if failure is None:
            return response
        model.has_answered |= failure.kind != "unreachable"
        wait = backoff.wait_after(failure, has_answered=model.has_answered)
        if wait is None and failure.kind == "transient" and not aside:
            raise ProviderError("fatal", f"{failure}; {_OUTLASTED}") from failure
        if wait is None:
            raise failure
        line = f"{failure} — retrying"
        engine.session.emit({"type": "retrying", "agent": agent.id, "seconds": wait, "line": line})
        await engine.clock.sleep(wait)


def _to_book(
    response: Response,
    failure: ProviderError | None,
    hold: Hold,
    tokens: PromptSize,
    seconds: float,
) -> Usage | None:
    """What the provider reported, with estimates for what it did not get to report."""
    usage, began = response.usage or Usage(), bool(response.usage or response.size)
    if response.finish and usage.input and usage.output:
        return usage
    if failure and not (began or failure.unanswered):
        return None  # It was turned away.
    # Unless the server itself ended the answer, it may have gone on with it, unheard.
    unheard = not response.finish and (failure is None or failure.unanswered)
    broken = failure is not None and failure.kind != "refused"
    if (unheard or (broken and response.size)) and (hold.dollars or not began):
        return hold.unbilled
    prompt, output = tokens.likely, response.size / BYTES_PER_TOKEN
    if hold.dollars and broken:  # Before its first word, as when the server is overloaded.
        prompt, output = tokens.most, int(seconds) * _FASTEST_OUTPUT
    output = max(usage.output, min(round(output), hold.max_output))
    return replace(usage, input=usage.input or prompt, output=output)
