"""A wire sends its requests through this module, so that borrowers and refusals work alike."""

from __future__ import annotations

import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from typing import Any

from oceancode.model import resets
from oceancode.model.encoding import HttpRequest
from oceancode.model.http import HttpResponse, events_of, response_to
from oceancode.model.messages import Json
from oceancode.model.provider import Endpoint, OptionalField, ProviderError, Request


@asynccontextmanager
async def open_stream(
    request: Request,
    http: HttpRequest,
    classify: Callable[[HttpResponse], ProviderError],
    optional: Sequence[OptionalField] = (),
) -> AsyncGenerator[AsyncGenerator[Json]]:
    """Send `http`, which is `request` in a wire's form, and give the stream's events.

    This does what `stream_events` does, and more. It leaves out the `optional` fields that the
    server has refused, and tells the engine of the others if a `ProviderError` leaves the block.
    It applies `Endpoint.amend`. A closing `[DONE]` comes as the event `{"type": "[DONE]"}`.
    """
    endpoint, http = request.endpoint, _without(http, request)
    try:
        events = events_of(await _amended(http, endpoint), classify, endpoint.stall_seconds)
        async with aclosing(events):
            yield events
    except ProviderError as error:
        error.optional = [each for each in optional if _pruned(http.body, each.path) != http.body]
        # In mid-answer there are no headers, and a wait is only in the words.
        if error.kind == "transient" and error.retry_after is None and error.status is None:
            error.retry_after = resets.in_words(str(error), time.time())
        raise


async def send_request(
    to: Request | Endpoint, http: HttpRequest, timeout: float | None = None
) -> HttpResponse:
    """Send `http` as `open_stream` would, for an answer that is no stream, whatever its status."""
    endpoint, http = (to.endpoint, _without(http, to)) if isinstance(to, Request) else (to, http)
    return await response_to(await _amended(http, endpoint), timeout or endpoint.stall_seconds)


async def _amended(http: HttpRequest, endpoint: Endpoint) -> HttpRequest:
    return await endpoint.amend(http) if endpoint.amend else http


def _without(http: HttpRequest, request: Request) -> HttpRequest:
    for path in request.left_out:
        http = replace(http, body=_pruned(http.body, path))
    return http


def _pruned(value: Any, path: str) -> Any:
    """Return a copy without `path`, since parts of a body are shared between requests."""
    key, _, rest = path.partition(".")
    if isinstance(value, list):
        return [_pruned(each, path) for each in value]
    if not isinstance(value, dict) or key not in value:
        return value
    if rest:
        return {**value, key: _pruned(value[key], rest)}
    return {name: each for name, each in value.items() if name != key}
