"""A model that plays a script, as a plugin in the test's own process."""

import asyncio
import json
from collections.abc import AsyncIterator
from dataclasses import replace
from itertools import count

from oceancode.model.info import ModelInfo, Price
from oceancode.model.messages import Text, Thinking, ToolCall
from oceancode.model.provider import (
    ErrorKind,
    Finish,
    Part,
    Provider,
    ProviderError,
    Request,
    TextDelta,
    ThinkingDelta,
    Usage,
)
from oceancode.model.spec import ProviderSpec
from oceancode.plugin.hooks import hookimpl
from oceancode.testing.script import Reply, Script, Seen, player

_FAULTS: dict[str, ErrorKind] = {
    "garbage": "garbled",
    "bad-call": "garbled",
    "bad-key": "fatal",
    "no-credit": "fatal",
    "overflow": "overflow",
    "bad-image": "image",
}
_UNANSWERED = ("drop", "stall", "only-comments", "bad-call", "garbage")
_AFTER_CONTENT = ("mid-overload", "drop", "stall")


class ScriptedModel(Provider):
    """Serves any model named `scripted/…`, and refuses a history that a real model would.

    By default a million tokens cost $1 in and $5 out.
    """

    def __init__(self, script: Script, info: ModelInfo | None = None, *, keep: bool = True) -> None:
        self.requests: list[Seen] = []
        """Every request so far or, without `keep`, only the last one."""
        self.mistakes: list[BaseException] = []
        """The exceptions that the script raised, and the rules that a history broke."""
        self._info = info or ModelInfo(200_000, 8000, Price(1, 5))
        self._play, self._keep, self._ids = player(script), keep, count(1)

    @hookimpl
    def oceancode_providers(self) -> list[ProviderSpec]:
        return [ProviderSpec("scripted", lambda: self, unknown_model=self._info)]

    async def stream(self, request: Request) -> AsyncIterator[Part]:
        names = [tool["name"] for tool in request.tools]
        seen = Seen(request.model, request.system, request.messages, names, request.max_output)
        seen.may_search = request.searches > 0
        self.requests[len(self.requests) if self._keep else 0 :] = [seen]
        try:
            _check_history(request)
            reply = self._play(seen)
        except Exception as error:
            self.mistakes.append(error)
            raise ProviderError("fatal", str(error)) from error
        await asyncio.sleep(reply.delay)
        fault = reply.fault and ProviderError(
            _FAULTS.get(reply.fault, "transient"),
            f"scripted {reply.fault}",
            reply.retry_after,
            unanswered=reply.fault in _UNANSWERED,
        )
        if fault and reply.fault not in _AFTER_CONTENT:
            raise fault
        if reply.thinking:
            yield ThinkingDelta(reply.thinking)
            yield Thinking(reply.thinking, {"signature": "scripted"})
        if reply.text:
            yield TextDelta(reply.text)
            yield Text(reply.text)
        for each in reply.calls:
            yield replace(each, id=each.id or f"call_{next(self._ids)}")
        for source in reply.sources:
            yield source
        if fault:
            raise fault
        usage = reply.usage or _usage(request, seen, reply)
        yield replace(usage, output=min(usage.output, request.max_output))
        if reply.stop == "refusal":
            raise ProviderError("refused", "the model declined to answer")
        yield Finish(reply.stop)


def _usage(request: Request, seen: Seen, reply: Reply) -> Usage:
    prompt = len(request.system) + len(json.dumps(request.tools)) + len(seen.text)
    answer = len(reply.text + reply.thinking) + sum(len(each.arguments) for each in reply.calls)
    return Usage(prompt // 4, answer // 4 + 1, searches=int(bool(reply.sources)))


def _check_history(request: Request) -> None:
    roles = [message.role for message in request.messages]
    assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], f"roles: {roles}"
    calls: list[ToolCall] = []
    for message in request.messages:
        assert message.parts, "an empty message"
        answered = [result.call_id for result in message.results]
        assert answered == [each.id for each in calls], "calls and results do not pair up"
        calls = message.calls
        assert all(isinstance(json.loads(each.arguments), dict) for each in calls)
