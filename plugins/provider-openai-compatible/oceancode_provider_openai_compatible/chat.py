"""This provider speaks Chat Completions as most servers do. The presets build on it."""

from collections import defaultdict
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from oceancode import (
    CannotRun,
    Endpoint,
    Json,
    ModelInfo,
    Part,
    Provider,
    Request,
    http_request,
    stream_events,
    wire_items,
)
from oceancode_provider_openai_compatible import FIRST_LISTED, errors
from oceancode_provider_openai_compatible.answer import Answer, read_usage
from oceancode_provider_openai_compatible.history import chat_messages


class Chat(Provider):
    """A model's traits `body` and `headers` are added to its requests."""

    def __init__(self) -> None:
        self._rejected: defaultdict[tuple[str, str], set[str]] = defaultdict(set)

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
        if model != FIRST_LISTED:
            return model, info
        listed = await self._first_listed(endpoint)
        window = listed.get("max_model_len") or (listed.get("meta") or {}).get("n_ctx")
        if isinstance(window, int) and window > 0:
            info = replace(info, context=window, max_output=min(info.max_output, window // 4))
        return listed["id"], info

    async def stream(self, request: Request) -> AsyncGenerator[Part]:
        rejected = self._rejected[request.endpoint.base_url, request.model]
        while True:
            body = self.body(request)
            if "max_tokens" in rejected:
                body["max_completion_tokens"] = request.max_output
            body = {field: value for field, value in body.items() if field not in rejected}
            started = False
            try:
                async with aclosing(self._exchange(request, body)) as parts:
                    async for part in parts:
                        started = True
                        yield part
                return
            except errors.FieldRejected as error:
                if started or error.field not in body:
                    raise
                rejected.add(error.field)

    def body(self, request: Request) -> Json:
        body: Json = {
            "model": request.model,
            "messages": self.messages(request),
            "max_tokens": request.max_output,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if request.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        if request.effort:
            body |= self.effort(request.effort)
        return {**body, **request.info.traits.get("body", {})}

    def messages(self, request: Request) -> list[Json | bytes]:
        return [*system_message(request), *wire_items(request.messages, chat_messages)]

    def effort(self, level: str) -> Json:
        return {"reasoning_effort": level}

    async def _exchange(self, request: Request, body: Json) -> AsyncGenerator[Part]:
        answer, endpoint = Answer(), request.endpoint
        chunks = stream_events(
            f"{endpoint.base_url}/chat/completions",
            headers={**headers(endpoint), **request.info.traits.get("headers", {})},
            body=body,
            classify=partial(errors.from_response, endpoint=endpoint),
            timeout=endpoint.stall_seconds,
        )
        async with aclosing(chunks):
            async for chunk in chunks:
                if usage := chunk.get("usage"):
                    yield read_usage(usage)
                choice = (chunk.get("choices") or [{}])[0]
                if error := chunk.get("error") or choice.get("error"):
                    raise errors.from_event(error, endpoint)
                for part in answer.take(choice):
                    yield part
        for part in answer.whole():
            yield part

    async def _first_listed(self, endpoint: Endpoint) -> Json:
        url = f"{endpoint.base_url}/models"
        response = await http_request("GET", url, headers=headers(endpoint), timeout=15)
        if response.status in (401, 403):
            raise errors.from_response(response, endpoint)
        models = response.json().get("data")
        for listed in models if isinstance(models, list) else ():
            match listed:
                case {"id": str(name)} if "embed" not in name.lower():
                    return dict(listed)
        raise CannotRun(
            f"the server of {endpoint.prefix}/ lists no model; check that its address ends in "
            f"/v1 and that a model is loaded, or name one with --model {endpoint.prefix}/ID"
        )


def system_message(request: Request) -> list[Json]:
    return [{"role": "system", "content": request.system}] if request.system else []


def headers(endpoint: Endpoint) -> dict[str, str]:
    return {"authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
