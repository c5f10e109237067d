"""Calls one provider directly, with no engine, against a scripted server."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from oceancode.model.http import close_connections
from oceancode.model.info import ModelInfo
from oceancode.model.messages import Content, Message, Text, ToolCall, ToolResult
from oceancode.model.provider import (
    Endpoint,
    Provider,
    ProviderError,
    Request,
    TextDelta,
    ThinkingDelta,
)
from oceancode.model.refusals import named
from oceancode.model.response import Response
from oceancode.model.spec import ProviderSpec
from oceancode.model.workarounds import Workaround, worked_around
from oceancode.plugin.registry import Registry
from oceancode.targets import load
from oceancode.testing.script import Script
from oceancode.testing.server import ScriptedServer

_READ = {
    "name": "read",
    "description": "Read a file.",
    "parameters": {
        "type": "object",
        "properties": {"path": {"type": "string"}, "limit": {"type": "integer"}},
        "required": ["path"],
    },
}


def user(*parts: Content | str) -> Message:
    """Make a user's message."""
    return Message("user", tuple(Text(part) if isinstance(part, str) else part for part in parts))


def _with_valid_arguments(part: Content) -> Content:
    if isinstance(part, ToolCall) and not part.complete:
        return replace(part, arguments="{}")
    return part


@dataclass
class Caller:
    """Sends requests to a provider under test, with no engine."""

    provider: Provider
    server: ScriptedServer
    blank: Request
    """The template from which each request is made."""
    shown: list[TextDelta | ThinkingDelta] = field(default_factory=list)
    latest: Response = field(default_factory=Response)
    """The response to the last request, even if that request failed."""

    def request(self, messages: Sequence[Message] | str = "Hello", **fields: Any) -> Request:
        history = [user(messages)] if isinstance(messages, str) else list(messages)
        return replace(self.blank, messages=history, **fields)

    async def ask(self, messages: Sequence[Message] | str = "Hello", **fields: Any) -> Response:
        self.latest = response = Response()
        await response.gather(self.provider, self.request(messages, **fields), self.shown.append)
        return response

    async def failure(self, **fields: Any) -> ProviderError:
        try:
            response = await self.ask(**fields)
        except ProviderError as error:
            return error
        raise AssertionError(f"the request did not fail: {response}")

    async def insist(self, messages: Sequence[Message] | str = "Hello", **fields: Any) -> Response:
        """Ask as the engine does, changing whatever each refusal names."""
        changes: set[Workaround] = set()
        while True:
            request, self.latest = (
                worked_around(self.request(messages, **fields), changes),
                Response(),
            )
            try:
                await self.latest.gather(self.provider, request, self.shown.append)
            except ProviderError as error:
                untried = [each for each in named(error, request) if each - changes]
                if error.kind != "invalid" or not untried:
                    raise
                changes |= untried[0]
            else:
                return self.latest

    async def converse(
        self, steps: int, start: Message | None = None, **fields: Any
    ) -> list[Message]:
        """Send `steps` requests, answering each call with its own arguments.

        Returns the history.
        """
        history = [start or user("Hello")]
        for _ in range(steps):
            response = await self.ask(history, **fields)
            results = [ToolResult(c.id, c.name, c.arguments) for c in response.calls]
            parts = map(_with_valid_arguments, response.parts)
            history += [
                Message("assistant", tuple(parts)),
                user(*results) if results else user("Go on"),
            ]
        return history


@dataclass
class Subject:
    """A provider under test."""

    spec: ProviderSpec
    wire: str
    """The one of the scripted server's `WIRES` that the provider speaks."""
    model: str = ""
    """The id of the model to call. The default is the server's model for that wire."""
    server: Callable[[Script], ScriptedServer] = ScriptedServer
    """Makes the server.

    For a wire of your own, the server needs the same `key`, `model`, `base_url`, `requests` and
    `rejections`.
    """

    @asynccontextmanager
    async def serving(self, script: Script) -> AsyncIterator[Caller]:
        """Serve `script` and yield a `Caller`.

        The block fails if the server refused any request.
        """
        provider: Provider = load(self.spec.target)()
        others: dict[str, Provider] = {}

        def wire(prefix: str) -> Provider:
            if prefix not in others:
                registry = Registry()
                registry.load_installed()
                others[prefix] = load(registry.providers[prefix].target)()
            return others[prefix]

        with self.server(script) as server:
            model = self.model or server.model(self.wire).partition("/")[2]
            info = self.spec.models.get(model) or self.spec.unknown_model or ModelInfo()
            variable = next(iter(self.spec.key_variables), "")
            url = server.base_url(self.wire)
            endpoint = Endpoint(self.spec.prefix, url, server.key, variable, wire=wire)
            try:
                model, info = await provider.prepare(model, info, endpoint, lambda *_: None)
                blank = Request(model, info, endpoint, "Be brief.", [], [_READ], cache_key="test")
                yield Caller(provider, server, blank)
            finally:
                for each in (provider, *others.values()):
                    await each.close()
                await close_connections()
            assert not server.rejections, server.rejections
