"""This module sends the requests to the service."""

import os
from collections.abc import AsyncIterator, Callable

from oceancode import (
    Endpoint,
    HttpRequest,
    Json,
    ModelInfo,
    Part,
    Provider,
    Request,
    Usage,
    open_stream,
    send_request,
)
from oceancode_provider_openai.answer import Answer, read_usage
from oceancode_provider_openai.body import OPTIONAL_FIELDS, request_body
from oceancode_provider_openai.errors import classify
from oceancode_provider_openai.models import recognised

_ACCOUNT_HEADERS = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
_LEAST_OUTPUT = 16


class OpenAI(Provider):
    async def stream(self, request: Request) -> AsyncIterator[Part]:
        answer = Answer(request)
        async with open_stream(
            request,
            _post(request, {**request_body(request), "stream": True}),
            lambda response: classify(request, response.json(), response),
            OPTIONAL_FIELDS,
        ) as events:
            async for event in events:
                for part in answer.take(event):
                    yield part

    async def refresh(self, request: Request) -> Usage:
        body = request_body(request)
        options = {**body.get("prompt_cache_options", {}), "prewarm": True}
        # The limit is for a server that does not know `prewarm`, and would answer in full.
        body |= {"prompt_cache_options": options, "max_output_tokens": _LEAST_OUTPUT}
        response = await send_request(request, _post(request, body))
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


def _post(request: Request, body: Json) -> HttpRequest:
    endpoint = request.endpoint
    return HttpRequest("POST", f"{endpoint.base_url}/responses", headers(endpoint), body)


def headers(endpoint: Endpoint) -> dict[str, str]:
    fields = {"authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    if endpoint.prefix == "openai":
        account = {name: os.environ.get(variable) for name, variable in _ACCOUNT_HEADERS.items()}
        fields |= {name: value for name, value in account.items() if value}
    return fields
