"""Ollama cuts a prompt down to its context, and does not say so."""

import re
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import replace

from oceancode import (
    Endpoint,
    HttpRequest,
    ModelInfo,
    Part,
    ProviderError,
    Request,
    Usage,
    send_request,
)
from oceancode_provider_openai_compatible.chat import Chat, headers

_SMALLEST_CONTEXT = 2048
_ROOMY_CONTEXT = 32_768
_LOADING_SECONDS = 300
_WORD = re.compile("[A-Za-z]+|[0-9]+")


class Ollama(Chat):
    lists_windows = False

    async def prepare(
        self,
        model: str,
        info: ModelInfo,
        endpoint: Endpoint,
        progress: Callable[[str, int, int], None],
    ) -> tuple[str, ModelInfo]:
        """The server chooses the window, often 4,096 tokens, and tells it for a loaded model."""
        model, info = await super().prepare(model, info, endpoint, progress)
        with suppress(ProviderError, LookupError, TypeError):  # An older server does not tell.
            if not (window := await _window(model, endpoint)):
                load = HttpRequest(
                    "POST", _own(endpoint, "generate"), headers(endpoint), {"model": model}
                )
                await send_request(endpoint, load, _LOADING_SECONDS)
                window = await _window(model, endpoint)
            if window:
                info = replace(info, context=window, max_output=min(info.max_output, window // 4))
        return model, info

    async def stream(self, request: Request) -> AsyncGenerator[Part]:
        async with aclosing(super().stream(request)) as parts:
            async for part in parts:
                yield part
                if isinstance(part, Usage) and part.input:
                    _check_all_was_read(request, part.input)


def _own(endpoint: Endpoint, route: str) -> str:
    return f"{endpoint.base_url.removesuffix('/v1')}/api/{route}"


async def _window(model: str, endpoint: Endpoint) -> int:
    """Return 0 if the model is not loaded."""
    http = HttpRequest("GET", _own(endpoint, "ps"), headers(endpoint))
    loaded = (await send_request(endpoint, http, 3)).json()["models"] or ()
    names = (model.lower(), f"{model}:latest".lower())
    found = (each["context_length"] for each in loaded if str(each["name"]).lower() in names)
    return next((window for window in found if isinstance(window, int) and window > 0), 0)


def _check_all_was_read(request: Request, tokens_read: int) -> None:
    """A word takes at least one token, so fewer tokens than words means that some were lost."""
    texts = [request.system, *(tool["description"] for tool in request.tools)]
    for message in request.messages:
        texts.append(message.text)
        texts += [result.text for result in message.results]
        texts += [call.arguments for call in message.calls]
    words = sum(len(_WORD.findall(text)) for text in texts)
    if words > max(tokens_read, _SMALLEST_CONTEXT):
        roomy = max(request.info.context, _ROOMY_CONTEXT)
        raise ProviderError(
            "overflow",
            f"Ollama read only {tokens_read:,} tokens of a prompt of at least {words:,}",
            remedy=f"start it with OLLAMA_CONTEXT_LENGTH={roomy}",
        )
