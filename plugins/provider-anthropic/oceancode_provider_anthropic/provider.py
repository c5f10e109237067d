"""This module sends the requests to the service."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from urllib.parse import quote

from oceancode import (
    Endpoint,
    HttpRequest,
    Json,
    ModelInfo,
    Part,
    Provider,
    ProviderError,
    Request,
    Usage,
    open_stream,
    send_request,
)
from oceancode_provider_anthropic.answer import Answer, read_usage
from oceancode_provider_anthropic.body import OPTIONAL_FIELDS, request_body
from oceancode_provider_anthropic.errors import classify
from oceancode_provider_anthropic.models import OFFICIAL_URL, table_row, with_capabilities


class Anthropic(Provider):
    async def stream(self, request: Request) -> AsyncIterator[Part]:
        answer = Answer()
        async with open_stream(
            request,
            _post(request, {"stream": True}),
            lambda response: classify(request, response.json(), response),
            OPTIONAL_FIELDS,
        ) as events:
            async for event in events:
                # Look-alike servers may send an error without its envelope.
                if event.get("error") or str(event.get("type")).endswith("error"):
                    raise classify(request, event)
                for part in answer.take(event):
                    yield part

    async def refresh(self, request: Request) -> Usage:
        response = await send_request(request, _post(request, {"max_tokens": 0}))
        if response.status != 200 or "usage" not in response.json():
            raise classify(request, response.json(), response)
        return read_usage(response.json()["usage"])

    async def prepare(
        self,
        model: str,
        info: ModelInfo,
        endpoint: Endpoint,
        progress: Callable[[str, int, int], None],
    ) -> tuple[str, ModelInfo]:
        """Ask about a Claude that the table lacks. With no answer, it runs on the defaults."""
        if known := table_row(model, endpoint.prefix):
            return model, known
        if model.startswith("claude-"):
            url = f"{endpoint.base_url}/v1/models/{quote(model, safe='')}"
            with suppress(ProviderError):
                reply = await send_request(endpoint, HttpRequest("GET", url, headers(endpoint)), 10)
                info = with_capabilities(info, reply.json())
        return model, info


def _post(request: Request, fields: Json) -> HttpRequest:
    url, body = f"{request.endpoint.base_url}/v1/messages", request_body(request) | fields
    return HttpRequest("POST", url, headers(request.endpoint), body)


def headers(endpoint: Endpoint) -> dict[str, str]:
    """Anthropic gets what its SDK sends. Another server gets what look-alikes have long known."""
    official = endpoint.base_url == OFFICIAL_URL
    fields = {"anthropic-version": "2026-10-21" if official else "2023-06-01"}
    if endpoint.key:
        fields["authorization"] = f"Bearer {endpoint.key}"
        if not official and endpoint.key_variable != "ANTHROPIC_AUTH_TOKEN":
            fields["x-api-key"] = endpoint.key
    if endpoint.prefix == "anthropic":
        token = os.environ.get("ANTHROPIC_AUTH_TOKEN", "").strip()
        if token and endpoint.key_variable == "ANTHROPIC_API_KEY":
            # A gateway takes the token, and may pass the key on.
            fields |= {"authorization": f"Bearer {token}", "x-api-key": endpoint.key}
        for line in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines():
            name, colon, value = line.partition(":")
            if colon:
                fields[name.strip().lower()] = value.strip()
    return fields
