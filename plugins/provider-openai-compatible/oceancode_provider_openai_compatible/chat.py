"""This provider speaks Chat Completions as most servers do. The presets build on it."""

from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from oceancode import (
    CannotRun,
    Endpoint,
    HttpRequest,
    Json,
    ModelInfo,
    OptionalField,
    Part,
    Provider,
    ProviderError,
    Request,
    open_stream,
    send_request,
    wire_items,
)
from oceancode_provider_openai_compatible import FIRST_LISTED, errors
from oceancode_provider_openai_compatible.answer import Answer, read_usage
from oceancode_provider_openai_compatible.history import chat_messages

OPTIONAL_FIELDS = (
    # The limit then goes under its newer name, so it must be plain that the server knows that.
    OptionalField("max_tokens", "all", sign="max_completion_tokens"),
    OptionalField("session_id", "little"),
    OptionalField("stream_options", sign="stream_options|include_usage"),
    OptionalField("messages.content.cache_control", "much"),
    OptionalField("reasoning_effort", sign="reasoning.effort|support thinking|think value"),
    OptionalField("reasoning"),
    OptionalField("thinking"),
)
_WINDOW_KEYS = ("max_model_len", "n_ctx", "context_window", "context_length", "max_context_length")


class Chat(Provider):
    """A model's traits `body` and `headers` are added to its requests."""

    lists_windows = True
    """The server's list of models may say how large each one's window is."""

    async def prepare(
        self,
        model: str,
        info: ModelInfo,
        endpoint: Endpoint,
        progress: Callable[[str, int, int], None],
    ) -> tuple[str, ModelInfo]:
        if not endpoint.base_url:
            raise CannotRun(
                f"{endpoint.prefix}/ has no address; set OPENAI_COMPATIBLE_BASE_URL, "
                "for example to http://localhost:8000/v1"
            )
        if model == FIRST_LISTED:
            listed = _first(await _listing(endpoint, seconds=15), endpoint)
            return listed["id"], _with_window(info, listed)
        if self.lists_windows:
            with suppress(ProviderError):  # The model runs without these facts.
                for listed in await _listing(endpoint, seconds=3):
                    if listed["id"] == model:
                        return model, _with_window(info, listed)
        return model, info

    async def stream(self, request: Request) -> AsyncGenerator[Part]:
        answer, endpoint = Answer(), request.endpoint
        http = HttpRequest(
            "POST",
            f"{endpoint.base_url}/chat/completions",
            {**headers(endpoint), **request.info.traits.get("headers", {})},
            self.body(request),
        )
        classify = partial(errors.from_response, endpoint=endpoint)
        async with open_stream(request, http, classify, OPTIONAL_FIELDS) as chunks:
            async for chunk in chunks:
                if chunk.get("type") == "[DONE]":
                    answer.close()
                choice = (chunk.get("choices") or [{}])[0]
                usage = chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage")
                if usage := usage or choice.get("usage"):
                    yield read_usage(usage)
                if error := chunk.get("error") or choice.get("error"):
                    raise errors.from_event(error, endpoint)
                for part in answer.take(choice):
                    yield part
        for part in answer.whole():
            yield part

    def body(self, request: Request) -> Json:
        body: Json = {
            "model": request.model,
            "messages": self.messages(request),
            "max_tokens": request.max_output,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if "max_tokens" in request.left_out:
            body["max_completion_tokens"] = request.max_output
        if request.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        if request.effort:
            body |= self.effort(request.effort)
        return {**body, **request.info.traits.get("body", {})}

    def messages(self, request: Request) -> list[Json | bytes]:
        return [*system_message(request), *wire_items(request.messages, chat_messages)]

    def effort(self, level: str) -> Json:
        return {"reasoning_effort": level}


async def _listing(endpoint: Endpoint, seconds: float) -> list[Json]:
    http = HttpRequest("GET", f"{endpoint.base_url}/models", headers(endpoint))
    response = await send_request(endpoint, http, seconds)
    if response.status in (401, 403):
        raise errors.from_response(response, endpoint)
    models = response.json().get("data")
    listed = models if isinstance(models, list) else ()
    return [each for each in listed if isinstance(each, dict) and isinstance(each.get("id"), str)]


def _first(listing: list[Json], endpoint: Endpoint) -> Json:
    for listed in listing:
        if "embed" not in listed["id"].lower():
            return listed
    raise CannotRun(
        f"the server of {endpoint.prefix}/ lists no model; check that its address ends in "
        f"/v1 and that a model is loaded, or name one with --model {endpoint.prefix}/ID"
    )


def _with_window(info: ModelInfo, listed: Json) -> ModelInfo:
    facts = {**meta, **listed} if isinstance(meta := listed.get("meta"), dict) else listed
    for window in map(facts.get, _WINDOW_KEYS):
        if isinstance(window, int) and window >= 1024:
            return replace(info, context=window, max_output=min(info.max_output, window // 4))
    return info


def system_message(request: Request) -> list[Json]:
    return [{"role": "system", "content": request.system}] if request.system else []


def headers(endpoint: Endpoint) -> dict[str, str]:
    return {"authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
