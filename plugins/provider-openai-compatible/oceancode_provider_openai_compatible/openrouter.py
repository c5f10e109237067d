"""OpenRouter offers many makers' models behind one key, each served by several upstreams."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote

from oceancode import (
    Endpoint,
    HttpRequest,
    Json,
    ModelInfo,
    Price,
    ProviderError,
    Request,
    send_request,
    wire_items,
)
from oceancode_provider_openai_compatible.chat import Chat, headers, system_message
from oceancode_provider_openai_compatible.history import chat_messages, text_part


class OpenRouter(Chat):
    async def prepare(
        self,
        model: str,
        info: ModelInfo,
        endpoint: Endpoint,
        progress: Callable[[str, int, int], None],
    ) -> tuple[str, ModelInfo]:
        info = replace(info, family=info.family or _maker(model))
        if info.price is None:
            # The model runs without these facts; only a money cap needs them.
            with suppress(ProviderError, LookupError, TypeError, ValueError, AttributeError):
                url = f"{endpoint.base_url}/models/{quote(model, safe='/:')}/endpoints"
                response = await send_request(
                    endpoint, HttpRequest("GET", url, headers(endpoint)), 5
                )
                info = _described(info, response.json()["data"])
        return model, info

    def body(self, request: Request) -> Json:
        body = super().body(request)
        if request.cache_key:
            # The id keeps the conversation with one upstream, and so with one cache.
            body["session_id"] = request.cache_key
        return body

    def messages(self, request: Request) -> list[Json | bytes]:
        """Claude caches only up to a mark: here the system prompt and the end of the history."""
        if not request.cache_key or _maker(request.model) != "anthropic":
            return super().messages(request)
        *newest, last = chat_messages(request.messages[-1])
        return [
            *map(_marked, system_message(request)),
            *wire_items(request.messages[:-1], chat_messages),
            *newest,
            _marked(last),
        ]

    def effort(self, level: str) -> Json:
        return {"reasoning": {"effort": level}}


def _maker(model: str) -> str:
    return model.lstrip("~").partition("/")[0]


def _marked(item: Json) -> Json:
    content = item["content"]
    *parts, last = [text_part(content)] if isinstance(content, str) else content
    return item | {"content": [*parts, last | {"cache_control": {"type": "ephemeral"}}]}


def _described(info: ModelInfo, listing: Json) -> ModelInfo:
    """Any upstream that is large enough may serve, so take the dearest price and largest window."""
    upstreams = listing["endpoints"]

    def rate(name: str) -> float:
        return max(float(each["pricing"].get(name) or 0) for each in upstreams) * 1e6

    context = max(each["context_length"] for each in upstreams)
    output = max(each.get("max_completion_tokens") or info.max_output for each in upstreams)
    price = Price(
        rate("prompt"),
        rate("completion"),
        cached=rate("input_cache_read") or None,
        cache_write=rate("input_cache_write") or None,
    )
    return replace(
        info,
        context=context,
        max_output=min(output, context // 4),
        # A router's price is -1, since it depends on the model that it picks.
        price=price if price.input >= 0 else None,
        image_edge=info.image_edge if "image" in listing["architecture"]["input_modalities"] else 0,
    )
