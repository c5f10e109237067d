"""This package makes calls on behalf of a model that is too small to use tools itself.

Files that the prompt names are read and attached; the model writes a whole file in a code block,
which becomes a write. These are ordinary calls, so permissions, the log and undo all apply. The
closing report comes from their results, since a small model claims success whatever happened.
"""

import json
import re
import secrets
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import replace
from importlib.resources import files

from oceancode import (
    Finish,
    Json,
    Message,
    Part,
    Provider,
    Request,
    Text,
    TextDelta,
    Thinking,
    ThinkingDelta,
    ToolCall,
    Usage,
    clip,
)
from oceancode_provider_local.small import wording
from oceancode_provider_local.small.turn import File, Turn

HISTORY_TOKENS = 128_000
"""The engine is told of this window. The model sees only this turn's task and files; counting the
engine's own prompt and tools against the real window would fold those files away."""

_MOST_ATTACHED = 10_000
_LONGEST_TASK = 3000
_ANSWER_TOKENS = 400
_NEW_FILE_TOKENS = 1000
_DIAGNOSIS = "The problem is that", "corrected"
_PLAN = "To do this, I need to", "updated"


class SmallModel:
    """This class plays one step of a turn, and reaches the model through `wire`."""

    def __init__(self, wire: Provider, request: Request) -> None:
        self._wire, self._request = wire, request
        self._tools = {tool["name"]: tool for tool in request.tools}
        self._turn = Turn(request.messages)
        self._usage = Usage()
        self._reply, self._cut = "", False

    async def step(self) -> AsyncIterator[Part]:
        turn = self._turn
        if turn.names and "read" in self._tools and not turn.files:
            for name in turn.names:
                yield _call("read", {"path": name})
        elif turn.results("write") or turn.results("verdict"):
            for part in _say(self._report()):
                yield part
        else:
            changing = "write" in self._tools and turn.files and wording.wants_change(turn.prompt)
            work = self._change if changing else self._answer
            async for part in self._judge() if "verdict" in self._tools else work():
                yield part
        yield self._usage
        yield Finish()

    async def _answer(self) -> AsyncIterator[Part]:
        turn = self._turn
        notes = [file.problem for file in turn.files if file.problem]
        # With nothing to read, it would invent the file.
        if not notes or any(file.text for file in turn.files):
            async for piece in self._ask("answer", turn.files, _ANSWER_TOKENS):
                yield TextDelta(piece)
        if self._cut:
            notes.append("The answer was cut off at its length limit.")
        if wording.wants_change(turn.prompt) or "```" in self._reply:
            how = " To have one changed, name it and say what to change."
            notes.append("No file was changed." + how * ("write" in self._tools))
        text = "\n\n".join(filter(None, [self._reply, *notes])) or "The model gave no answer."
        yield TextDelta(text.removeprefix(self._reply))
        yield Text(text)

    async def _change(self) -> AsyncIterator[Part]:
        targets, notes = self._targets()
        writes, drafts = [], []
        for file in targets:
            async for piece in self._draft(file):
                drafts.append(piece)
                yield ThinkingDelta(piece)
            # Blank lines at the end are the file's own affair.
            ending = file.text[len(file.text.rstrip("\n")) :] or "\n"
            content = self._reply.rstrip("\n") + ending
            if flaw := self._flaw(file, content):
                notes.append(f"{file.name} was left as it is: {flaw}.")
            else:
                writes.append(_call("write", {"path": file.name, "content": content}))
        if drafts:
            yield Thinking("".join(drafts))
        for part in [*_say("\n".join(notes)), *writes]:
            yield part

    async def _draft(self, file: File) -> AsyncIterator[str]:
        """Yield what the model writes, and leave the file's new text as the reply."""
        # The file to be written comes last, where the model heeds it most.
        shown = [*(other for other in self._turn.files if other.name != file.name), file]
        limit, stop = _NEW_FILE_TOKENS + len(file.text) // 2, [f"\n{file.fence}"]
        fixing = not file.missing and wording.wants_fix(self._turn.prompt)
        if not fixing:
            prompt = "create" if file.missing else "change"
            async for piece in self._ask(
                prompt, shown, limit, name=file.name, opening=file.opening, stop=stop
            ):
                yield piece
            if self._cut or self._reply.strip() != file.text.strip():
                return
        # The model tends to copy the old text, fault and all, unless it first says what to change.
        start, adjective = _DIAGNOSIS if fixing else _PLAN
        yield start if fixing else f"\n\n{start}"
        async for piece in self._ask("reason", shown, 80, opening=start, stop=["\n"]):
            yield piece
        yield "\n\n"
        lead = f"{start}{self._reply}\n\nHere is the complete {adjective} {file.name}:\n"
        async for piece in self._ask(
            "reason", shown, limit, opening=lead + file.opening, stop=stop
        ):
            yield piece

    def _targets(self) -> tuple[list[File], list[str]]:
        """Return the files to write, and a note for each one that was meant but cannot be."""
        prompt, named = self._turn.prompt, self._turn.files
        if any(wording.moves_or_deletes(prompt, file.name) for file in named):
            return [], ["This small model can write files, but not move or delete them."]
        if wording.may_create(prompt) and (new := [file for file in named if file.missing]):
            return new, []
        # Tests that are named beside code say what the code should do.
        meant = [file for file in named if not wording.is_test(file.name)] or named
        notes = [f"Not changed: {file.problem}" for file in meant if file.problem]
        return [file for file in meant if not file.problem], notes

    def _flaw(self, file: File, content: str) -> str | None:
        if self._cut:
            return "the model did not finish writing it"
        if content == file.text or not content.strip():
            return "the model proposed no change"
        lost_much = len(content) < len(file.text) * 0.6 - 100
        if lost_much and not wording.may_shrink(self._turn.prompt):
            return "the model wrote only a part of it"
        return None

    async def _judge(self) -> AsyncIterator[Part]:
        """The server's grammar forces a verdict of the right shape."""
        fields: Json = {
            "reason": {"type": "string", "maxLength": 300},
            "passed": {"type": "boolean"},
        }
        attempts = sorted({int(n) for n in re.findall(r"(?i)attempt (\d\d?)\b", self._turn.task)})
        if len(attempts) > 1:
            fields["best"] = {"enum": attempts}
        schema = {"type": "object", "properties": fields, "required": list(fields)}
        form = {"type": "json_schema", "json_schema": {"name": "verdict", "schema": schema}}
        async for piece in self._ask("judge", self._turn.files, 400, response_format=form):
            yield ThinkingDelta(piece)
        yield Thinking(self._reply)
        if self._cut:
            for part in _say("The model did not finish its verdict."):
                yield part
            return
        said = json.loads(self._reply)
        wanted = self._tools["verdict"]["parameters"]["properties"].get("reasons", {}).get("type")
        verdict = {
            "passed": said["passed"],
            "gaps": [] if said["passed"] else [said["reason"]],
            "reasons": [said["reason"]] if wanted == "array" else said["reason"],
        }
        if "best" in said:
            verdict["ranking"] = sorted(attempts, key=lambda number: number != said["best"])
        yield _call("verdict", verdict)

    def _report(self) -> str:
        lines = [
            f"{asked.get('path')} was not written: {result.text}"
            if result.is_error
            else result.text.partition("\n")[0]
            for asked, result in self._turn.results("write")
        ]
        if any(not result.is_error for _, result in self._turn.results("write")):
            lines.append("Nothing was run to test this, so check the change.")
        for asked, result in self._turn.results("verdict"):
            outcome = "Passed." if asked.get("passed") else "Not passed."
            lines.append(result.text if result.is_error else outcome)
        return "\n".join(lines)

    async def _ask(
        self,
        prompt: str,
        shown: Sequence[File],
        limit: int,
        *,
        name: str = "",
        opening: str = "",
        **body: object,
    ) -> AsyncIterator[str]:
        """Yield the reply in pieces. The reply is made to start with `opening`, left out here."""
        request = self._request
        system, _, form = files(__name__).joinpath(f"{prompt}.md").read_text().partition("\n\n")
        attached = _attachments(shown)
        task = clip(self._turn.task, _LONGEST_TASK)
        text = form.format(files=attached, task=task, name=name).strip()
        messages = [Message("user", (Text(text),))]
        if opening:
            messages.append(Message("assistant", (Text(opening),)))
        before, raw = self._usage, ""
        self._reply, self._cut = "", True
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
                if piece := reply[len(self._reply) :]:
                    self._reply = reply
                    yield piece
            elif isinstance(part, Usage):
                self._usage = replace(
                    part,
                    input=before.input + part.input,
                    output=before.output + part.output,
                    cached=before.cached + part.cached,
                )
            elif isinstance(part, Finish):
                self._cut = part.reason == "length"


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


def _call(tool: str, arguments: Json) -> ToolCall:
    return ToolCall(f"{tool}_{secrets.token_hex(4)}", tool, json.dumps(arguments))


def _say(text: str) -> Iterator[Part]:
    if text:
        yield TextDelta(text)
        yield Text(text)
