"""Defines what a scripted model is told to say and what it saw, the same way for every wire."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from oceancode.model.messages import Json, Message, ToolCall, ToolResult
from oceancode.model.provider import Source, Usage

Fault = Literal[
    "overload",  # This fault comes before any of the answer.
    "mid-overload",  # This fault comes after the text and calls, instead of the ending.
    "rate-limit",
    "drop",
    "stall",
    "only-comments",  # The stream stays open, and has nothing but `: waiting` lines.
    "bad-call",  # The server checks the model's call, and reports it as faulty.
    "garbage",
    "html",
    "bad-key",
    "no-credit",
    "overflow",
    "bad-image",
]


@dataclass
class Reply:
    """A scripted answer, where a text or a list of calls is not enough."""

    text: str = ""
    calls: Sequence[ToolCall] = ()
    thinking: str = ""
    stop: Literal["end", "length", "refusal"] = "end"
    """With `length`, a call whose arguments are broken JSON is the one that was cut off."""
    usage: Usage | None = None
    """The usage to report. The default is a token for every four bytes."""
    delay: float = 0
    fault: Fault | None = None
    retry_after: float | None = None
    sources: Sequence[Source] = ()
    """The pages that one web search found. The request must have allowed a search."""


@dataclass
class Seen:
    """A request, as the model saw it."""

    model: str
    system: str = field(repr=False)
    messages: Sequence[Message] = field(repr=False)
    tools: Sequence[str]
    max_output: int
    body: Json = field(default_factory=dict, repr=False)
    """The request's body as it was sent, if it came over HTTP."""
    may_search: bool = False
    """The request allows the provider's own web search."""

    @property
    def results(self) -> list[ToolResult]:
        return [result for message in self.messages for result in message.results]

    @property
    def task(self) -> str:
        """The first message: the user's prompt, or a sub-agent's task."""
        return self.messages[0].text

    @property
    def last(self) -> str:
        """All that is new since the model's last answer: results, then text."""
        message = self.messages[-1]
        return "\n".join(filter(None, [*(each.text for each in message.results), message.text]))

    @property
    def text(self) -> str:
        """Every word in the conversation."""
        parts = (part for message in self.messages for part in message.parts)
        return "\n".join(getattr(part, "text", getattr(part, "arguments", "")) for part in parts)


Line = Reply | ToolCall | list[ToolCall] | str
"""A reply, or shorthand for one: only its text, its call, or its calls."""
Script = Iterable[Line] | Callable[[Seen], Line]


def call(name: str, /, **arguments: Any) -> ToolCall:
    """Make a tool call for a script. The scripted model gives the call its id."""
    return ToolCall("", name, json.dumps(arguments))


def player(script: Script) -> Callable[[Seen], Reply]:
    """Return a function that plays `script`. Running past the end of a list is an error."""
    lines = None if callable(script) else iter(script)

    def play(seen: Seen) -> Reply:
        line = script(seen) if callable(script) else next(lines or iter(()), None)
        if line is None:
            raise AssertionError(f"the script has no reply left for: {seen.last[:300]!r}")
        if isinstance(line, str):
            return Reply(line)
        if isinstance(line, Reply):
            return line
        return Reply(calls=line if isinstance(line, list) else [line])

    return play
