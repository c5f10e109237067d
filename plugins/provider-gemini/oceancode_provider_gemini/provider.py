"""This module sends the requests to Gemini. Its cache is automatic, and no request renews it."""

import os
from collections.abc import AsyncIterator, Callable
from urllib.parse import quote

from oceancode import Endpoint, HttpRequest, ModelInfo, Part, Provider, Request, open_stream
from oceancode_provider_gemini.answer import Answer
from oceancode_provider_gemini.body import OPTIONAL_FIELDS, request_body
from oceancode_provider_gemini.errors import classify
from oceancode_provider_gemini.models import recognised


class Gemini(Provider):
    async def stream(self, request: Request) -> AsyncIterator[Part]:
        endpoint, answer = request.endpoint, Answer(request.max_output)
        model = quote(request.model, safe="")
        http = HttpRequest(
            "POST",
            f"{endpoint.base_url}/{_version()}/models/{model}:streamGenerateContent?alt=sse",
            {"x-goog-api-key": endpoint.key} if endpoint.key else {},
            request_body(request),
        )
        async with open_stream(
            request,
            http,
            lambda response: classify(request, response.json(), response),
            OPTIONAL_FIELDS,
        ) as chunks:
            async for chunk in chunks:
                if "error" in chunk:
                    raise classify(request, chunk)
                for part in answer.take(chunk):
                    yield part
        for part in answer.finish():
            yield part

    async def prepare(
        self,
        model: str,
        info: ModelInfo,
        endpoint: Endpoint,
        progress: Callable[[str, int, int], None],
    ) -> tuple[str, ModelInfo]:
        model = model.removeprefix("models/")
        return model, recognised(model, endpoint.prefix, info)


def _version() -> str:
    """v1beta has all that v1 has, and also the `-latest` names. Google's SDK calls it `beta`."""
    named = os.environ.get("GOOGLE_GENAI_API_VERSION", "")
    return "v1beta" if named in ("", "beta") else named
