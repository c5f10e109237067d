"""The habits in which a real server may differ from the one that defined its wire."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from oceancode.model.messages import Json
from oceancode.testing.server.history import objects_in
from oceancode.testing.server.wire import ParsedRequest

_FREE_FORM = ("parameters", "input_schema", "parametersJsonSchema", "args", "response")
"""Below these keys of a body, the names are a tool's and not the wire's."""


@dataclass
class Dialect:
    """What a server refuses with a 400, though its wire allows it, and how its streams differ."""

    unknown_fields: Sequence[str] = ()
    """The keys that it refuses, at any depth of a body."""
    unknown_keywords: Sequence[str] = ()
    """The keys that it refuses in a tool's schema."""
    max_output: int | None = None
    window: int | None = None
    """The most tokens in a prompt."""
    short_ids: bool = False
    """A call's id must be nine letters and digits."""
    results_alone: bool = False
    """Only the model may speak after a tool."""
    no_system_role: bool = False
    forbidden_text: str = ""
    """A conversation that holds this text is refused."""
    wording: str = ""
    """What every refusal says, in place of its cause."""
    no_finish_reason: bool = False
    """Only `[DONE]` ends an answer. This and the next two are for Chat Completions."""
    content_as_list: bool = False
    unopened_thinking: bool = False
    """Thinking comes as text that ends in `</think>`."""

    def refusal(self, parsed: ParsedRequest) -> str:
        """Return the words with which the request is refused, or nothing if it is taken."""
        cause = next(self._causes(parsed), "")
        return cause and (self.wording or cause)

    def _causes(self, parsed: ParsedRequest) -> Iterator[str]:
        seen = parsed.seen
        for path in _paths(seen.body):
            if path.rpartition(".")[2] in self.unknown_fields:
                yield f"{path}: Extra inputs are not permitted"
        for name, schema in zip(seen.tools, _schemas(seen.body), strict=True):
            for keyword in self.unknown_keywords:
                if any(keyword in each for each in objects_in(schema)):
                    yield f"Invalid schema for function '{name}': '{keyword}' is not permitted."
        if self.max_output and seen.max_output > self.max_output:
            yield f"max_tokens: {seen.max_output} > {self.max_output}, the most for this model"
        if self.window and parsed.history.tokens > self.window:
            yield f"Range of input length should be [1, {self.window}]"
        if self.no_system_role and seen.system:
            yield "System role not supported"
        for message in seen.messages:
            for call in message.calls:
                if self.short_ids and not re.fullmatch("[A-Za-z0-9]{9}", call.id):
                    yield f"Tool call id was {call.id} but must be a-z, A-Z, 0-9, of length 9."
            if self.results_alone and 0 < len(message.results) < len(message.parts):
                yield "Unexpected role 'user' after role 'tool'"
        if self.forbidden_text and self.forbidden_text in seen.text:
            yield "The input did not pass inspection."


def _paths(value: Any, prefix: str = "") -> Iterator[str]:
    children = enumerate(value) if isinstance(value, list) else ()
    for key, each in value.items() if isinstance(value, dict) else children:
        yield f"{prefix}{key}"
        if key not in _FREE_FORM:
            yield from _paths(each, f"{prefix}{key}.")


def _schemas(body: Json) -> list[Json]:
    schemas = []
    for group in body.get("tools", ()):
        for tool in group.get("functionDeclarations") or [group.get("function", group)]:
            schemas += [tool[key] for key in _FREE_FORM if key in tool]
    return schemas
