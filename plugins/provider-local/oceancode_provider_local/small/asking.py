"""This module puts one question at a time to the model, and adds up what they use.

A prompt is a Markdown file here: the system prompt, a blank line, and the form of the question.
Worked examples may follow a line `---`, one to a line, as `task | answer`.
"""

import json
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from importlib.resources import files
from typing import Any

from oceancode import Finish, Message, Provider, Request, Text, TextDelta, Usage, clip
from oceancode_provider_local.small.turn import File

_MOST_ATTACHED = 10_000
_LONGEST_TASK = 3000


class Asker:
    def __init__(self, wire: Provider, request: Request) -> None:
        self._wire, self._request = wire, request
        self.usage = Usage()
        self.reply, self.cut = "", False
        """These tell of the last question."""

    async def choose(
        self, prompt: str, task: str, options: Sequence[str], **body: Any
    ) -> str | None:
        """Return the option that the model picks under a grammar, or None if it was cut short."""
        grammar = "root ::= " + " | ".join(json.dumps(each, ensure_ascii=False) for each in options)
        # No token is shorter than a byte, and one more ends the reply.
        limit = max(len(each.encode()) for each in options) + 1
        async for _ in self.ask(prompt, task, (), limit, grammar=grammar, **body):
            pass
        return self.reply if self.reply in options and not self.cut else None

    async def ask(
        self,
        prompt: str,
        task: str,
        shown: Sequence[File],
        limit: int,
        *,
        name: str = "",
        opening: str = "",
        **body: object,
    ) -> AsyncIterator[str]:
        """Yield the reply in pieces. The reply is made to start with `opening`, left out here."""
        request = self._request
        system, messages = _conversation(prompt, clip(task, _LONGEST_TASK), shown, name)
        if opening:
            messages.append(Message("assistant", (Text(opening),)))
        before, raw = self.usage, ""
        self.reply, self.cut = "", True
        if (room := min(limit, request.max_output - before.output)) <= 0:
            return
        info = replace(
            request.info, traits={**request.info.traits, "body": {"temperature": 0, **body}}
        )
        async for part in self._wire.stream(
            replace(request, info=info, system=system, messages=messages, tools=(), max_output=room)
        ):
            if isinstance(part, TextDelta):
                raw += part.text
                # The server repeats the opening before it goes on.
                reply = "" if opening.startswith(raw) else raw.removeprefix(opening)
                if piece := reply[len(self.reply) :]:
                    self.reply = reply
                    yield piece
            elif isinstance(part, Usage):
                self.usage = replace(
                    part,
                    input=before.input + part.input,
                    output=before.output + part.output,
                    cached=before.cached + part.cached,
                )
            elif isinstance(part, Finish):
                self.cut = part.reason == "length"


def _conversation(
    prompt: str, task: str, shown: Sequence[File], name: str
) -> tuple[str, list[Message]]:
    text = files(__package__).joinpath(f"{prompt}.md").read_text(encoding="utf-8")
    head, _, examples = text.partition("\n---\n")
    system, _, form = head.partition("\n\n")

    def question(task: str, attached: str = "") -> Message:
        return Message("user", (Text(form.format(files=attached, task=task, name=name).strip()),))

    messages = []
    for line in examples.strip().splitlines():
        asked, _, answer = line.partition(" | ")
        messages += [question(asked), Message("assistant", (Text(answer),))]
    return system, [*messages, question(task, _attachments(shown))]


def _attachments(shown: Sequence[File]) -> str:
    """Attach as many files as the real window holds. The last file has the first claim."""
    kept, room = [], _MOST_ATTACHED
    for file in reversed(shown):
        if 0 < len(file.text) <= room:
            kept.append(file.attachment)
            room -= len(file.text)
        elif file.text:
            kept.append(f"({file.name} is left out for lack of room.)")
    return "\n\n".join(reversed(kept))
