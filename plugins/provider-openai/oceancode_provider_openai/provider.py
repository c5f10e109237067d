"""This module sends the requests to the service."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing

from oceancode import (
    Endpoint,
    ModelInfo,
    Part,
    Provider,
    Request,
    Usage,
    http_request,
    stream_events,
)
from oceancode_provider_openai.answer import Answer, read_usage
from oceancode_provider_openai.body import request_body
from oceancode_provider_openai.errors import SummariesRefused, classify
from oceancode_provider_openai.models import recognised

_ACCOUNT_HEADERS = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
_LEAST_OUTPUT = 16


class OpenAI(Provider):
    _summaries = True

    async def stream(self, request: Request) -> AsyncIterator[Part]:
        answer, summaries = Answer(request), self._summaries
        events = stream_events(
            f"{request.endpoint.base_url}/responses",
            headers=headers(request.endpoint),
            body={**request_body(request, summaries=summaries), "stream": True},
            classify=lambda response: classify(request, response.json(), response),
            timeout=request.endpoint.stall_seconds,
        )
        try:
            async with aclosing(events):
                async for event in events:
                    for part in answer.take(event):
                        yield part
        except SummariesRefused as error:
            if summaries:
                self._summaries = False
                error.kind, error.retry_after = "transient", 0
            raise

    async def refresh(self, request: Request) -> Usage:
        body = request_body(request, summaries=self._summaries)
        options = {**body.get("prompt_cache_options", {}), "prewarm": True}
        response = await http_request(
            "POST",
            f"{request.endpoint.base_url}/responses",
            headers=headers(request.endpoint),
            # The limit is for a server that does not know `prewarm`, and would answer in full.
            body={**body, "prompt_cache_options": options, "max_output_tokens": _LEAST_OUTPUT},
            timeout=request.endpoint.stall_seconds,
        )
        if response.status != 200 or not response.json().get("usage"):
            raise classify(request, response.json(), response)
        return read_usage(response.json()["usage"])

    async def prepare(
        self,
        model: str,
        info: ModelInfo,
        endpoint: Endpoint,
        progress: Callable[[str, int, int], None],
    ) -> tuple[str, ModelInfo]:
        return model, recognised(model, endpoint.prefix, info)


def headers(endpoint: Endpoint) -> dict[str, str]:
    fields = {"authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    if endpoint.prefix == "openai":
        account = {name: os.environ.get(variable) for name, variable in _ACCOUNT_HEADERS.items()}
        fields |= {name: value for name, value in account.items() if value}
    return fields
