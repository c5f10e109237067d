"""This package makes calls on behalf of a model that is too small to use tools itself.

Files that the prompt names are read, and the model chooses what to do with them. It writes a whole
file in a code block, which becomes a write. These are ordinary calls, so permissions, the log and
undo all apply. The closing report comes from their results, since a small model claims success
whatever happened.
"""

import json
import re
import secrets
from collections.abc import AsyncIterator, Iterator, Sequence

from oceancode import (
    Finish,
    Json,
    Part,
    Provider,
    Request,
    Text,
    TextDelta,
    Thinking,
    ThinkingDelta,
    ToolCall,
)
from oceancode_provider_local.small import intent
from oceancode_provider_local.small.asking import Asker
from oceancode_provider_local.small.turn import File, Turn

HISTORY_TOKENS = 128_000
"""The engine is told of this window. The model sees only this turn's task and files; counting the
engine's own prompt and tools against the real window would fold those files away."""

_ANSWER_TOKENS = 400
_NEW_FILE_TOKENS = 1000
_DIAGNOSIS = "The problem is that", "corrected"
_PLAN = "To do this, I need to", "updated"
_HOW = "To have one changed, name it and say plainly what to change."
_NO_SHELL = "This small model can write files, but not run, move or delete them."


class SmallModel:
    """This class plays one step of a turn, and reaches the model through `wire`."""

    def __init__(self, wire: Provider, request: Request) -> None:
        self._model = Asker(wire, request)
        self._tools = {tool["name"]: tool for tool in request.tools}
        self._turn = Turn(request.messages)

    async def step(self) -> AsyncIterator[Part]:
        turn = self._turn
        if turn.names and "read" in self._tools and not turn.files:
            for name in turn.names:
                yield _call("read", {"path": name})
        elif turn.results("write") or turn.results("verdict"):
            for part in _say(self._report()):
                yield part
        else:
            async for part in self._judge() if "verdict" in self._tools else self._work():
                yield part
        yield self._model.usage
        yield Finish()

    async def _work(self) -> AsyncIterator[Part]:
        model, turn = self._model, self._turn
        can_write = "write" in self._tools
        action = await intent.action(model, turn) if can_write and turn.files else "explain"
        if action == "shell":
            for part in _say(_NO_SHELL):
                yield part
        elif action in intent.WRITING and (targets := await intent.targets(model, turn, action)):
            async for part in self._change(action, targets):
                yield part
        else:
            in_doubt = action in intent.WRITING or not turn.files
            async for part in self._answer(_HOW if can_write and in_doubt else ""):
                yield part

    async def _answer(self, advice: str) -> AsyncIterator[Part]:
        model, turn = self._model, self._turn
        notes, reply = [file.problem for file in turn.files if file.problem], ""
        # With nothing to read, it would invent the file.
        if not notes or any(file.text for file in turn.files):
            async for piece in model.ask("answer", turn.task, turn.files, _ANSWER_TOKENS):
                reply += piece
                yield TextDelta(piece)
            if model.cut:
                notes.append("The answer was cut off at its length limit.")
            elif not reply.strip():
                notes.append("The model gave no answer.")
        # Whatever was asked, the model may say that it has changed something.
        notes.append(f"No file was changed. {advice}".strip())
        text = "\n\n".join(filter(None, [reply, *notes]))
        yield TextDelta(text.removeprefix(reply))
        yield Text(text)

    async def _change(self, action: str, targets: Sequence[File]) -> AsyncIterator[Part]:
        writes, drafts = [], []
        sources = [file for file in self._turn.files if file not in targets]
        notes = [file.problem or f"{file.name} was only read." for file in sources]
        for file in targets:
            if file.problem and not (file.missing and action == "create"):
                notes.append(f"Not changed: {file.problem}")
                continue
            async for piece in self._draft(file, sources, fixing=action == "fix"):
                drafts.append(piece)
                yield ThinkingDelta(piece)
            # Blank lines at the end are the file's own affair.
            ending = file.text[len(file.text.rstrip("\n")) :] or "\n"
            content = self._model.reply.rstrip("\n") + ending
            if flaw := await self._flaw(file, content):
                notes.append(f"{file.name} was left as it is: {flaw}.")
            else:
                writes.append(_call("write", {"path": file.name, "content": content}))
        if drafts:
            yield Thinking("".join(drafts))
        for part in [*_say("\n".join(notes)), *writes]:
            yield part

    async def _draft(
        self, file: File, sources: Sequence[File], *, fixing: bool
    ) -> AsyncIterator[str]:
        """Yield what the model writes, and leave the file's new text as the reply."""
        model, task = self._model, self._turn.task
        # The file to be written comes last, where the model heeds it most. Others that are to be
        # written are not shown, since it mixes them up.
        shown = [*sources, file]
        limit, stop = _NEW_FILE_TOKENS + len(file.text) // 2, [f"\n{file.fence}"]
        if not fixing:
            prompt = "create" if file.missing else "change"
            async for piece in model.ask(
                prompt, task, shown, limit, name=file.name, opening=file.opening, stop=stop
            ):
                yield piece
            if model.cut or model.reply.strip() != file.text.strip():
                return
        # The model tends to copy the old text, fault and all, unless it first says what to change.
        start, adjective = _DIAGNOSIS if fixing else _PLAN
        yield start if fixing else f"\n\n{start}"
        async for piece in model.ask("reason", task, shown, 80, opening=start, stop=["\n"]):
            yield piece
        yield "\n\n"
        lead = f"{start}{model.reply}\n\nHere is the complete {adjective} {file.name}:\n"
        async for piece in model.ask(
            "reason", task, shown, limit, opening=lead + file.opening, stop=stop
        ):
            yield piece

    async def _flaw(self, file: File, content: str) -> str | None:
        if self._model.cut:
            return "the model did not finish writing it"
        if content == file.text or not content.strip():
            return "the model proposed no change"
        others = (_words(each.text) for each in self._turn.files if each.name != file.name)
        if _words(file.text) and _words(content) in (_words(file.name), *filter(None, others)):
            return "the model wrote its name, or another file, in its place"
        lost_much = len(content) < len(file.text) * 0.6 - 100
        if lost_much and not await intent.may_shrink(self._model, self._turn):
            return "the model wrote only a part of it"
        return None

    async def _judge(self) -> AsyncIterator[Part]:
        """The server's grammar forces a verdict of the right shape."""
        model, turn = self._model, self._turn
        fields: Json = {
            "reason": {"type": "string", "maxLength": 300},
            "passed": {"type": "boolean"},
        }
        attempts = sorted({int(n) for n in re.findall(r"(?i)attempt (\d\d?)\b", turn.task)})
        if len(attempts) > 1:
            fields["best"] = {"enum": attempts}
        schema = {"type": "object", "properties": fields, "required": list(fields)}
        form = {"type": "json_schema", "json_schema": {"name": "verdict", "schema": schema}}
        async for piece in model.ask("judge", turn.task, turn.files, 400, response_format=form):
            yield ThinkingDelta(piece)
        yield Thinking(model.reply)
        if model.cut:
            for part in _say("The model did not finish its verdict."):
                yield part
            return
        said = json.loads(model.reply)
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


def _call(tool: str, arguments: Json) -> ToolCall:
    return ToolCall(f"{tool}_{secrets.token_hex(4)}", tool, json.dumps(arguments))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _say(text: str) -> Iterator[Part]:
    if text:
        yield TextDelta(text)
        yield Text(text)
