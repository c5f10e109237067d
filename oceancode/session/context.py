"""Turns one agent's entries in the log into the messages for its next request."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from oceancode.model.messages import (
    Content,
    Image,
    Json,
    Message,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
    parse_arguments,
)
from oceancode.protocol.events import CallEnded, Cut, ImageData, StoredEvent
from oceancode.session import quotes, tideline
from oceancode.session.log import Log
from oceancode.session.records import AgentState

_NO_IMAGE = "[An image was here, which this model cannot be shown.]"
_MESSAGE_WITHHELD = "[A message was here, which the model's server refused.]"
_RESULT_WITHHELD = (
    "[The call was run, but the model's server refused its result. Look at less of it at a time.]"
)
_NO_RESULT = "Its result is missing from the stored session. Check before you run it again."


class Context:
    """The messages that one agent's model is shown.

    A context only grows at the end. After a cut or a change of prefix, a new one is made.
    """

    def __init__(
        self, log: Log, agent: AgentState, *, sees_images: bool = True, cut: Cut | None = None
    ) -> None:
        """`cut` is one that is being tried out, and so is not in the log."""
        self.messages: list[Message] = []
        self.size = 0
        """The size of the messages in bytes, roughly as they are sent."""
        self.unmeasured = 0
        """The bytes added since the model's last answer."""
        self.call_ids: set[str] = set()
        cuts = log.read([agent.cut_at] if agent.cut_at and not cut else [])
        self.cut: Cut | None = next((each for each in cuts if each["type"] == "cut"), cut)
        self.quotes = {each["at"]: each for each in self.cut.get("quotes", ())} if self.cut else {}
        """What the last cut kept, by the entry's offset."""
        self.words: dict[int, int] = {}
        """The size of each message from the user or the parent that is shown whole, by offset."""
        self._agent, self._sees_images = agent, sees_images
        if self.cut:
            below = sorted(at for at in self.quotes if at < self.cut["keep_from"])
            self._open_with(self.cut, log.read([at for at in below if at not in agent.withheld]))
        for event in _paired(log.read(agent.entries), agent.unanswered):
            self.add(event)

    def add(self, event: StoredEvent) -> None:
        parts = self.parts(event)
        self._note_words(event, parts)
        if event["type"] != "response":
            self._append_for_user(parts)
        elif any(
            isinstance(p, ToolCall) or (isinstance(p, Text) and p.text.strip()) for p in parts
        ):
            if not self.messages or self.messages[-1].role == "assistant":
                self._append_for_user([Text("Go on.")])
            self.messages.append(Message("assistant", tuple(parts)))
            self.call_ids.update(part.id for part in parts if isinstance(part, ToolCall))
            self.size, self.unmeasured = self.size + tideline.size(parts), 0

    def parts(self, event: StoredEvent) -> list[Content]:
        if event["at"] in self._agent.withheld:
            return [_withheld(event)]
        parts: list[Content] = []
        quote = self.quotes.get(event["at"])
        if quote and "shown" in quote:
            text = quotes.quoted(event, quote)
            if event["type"] == "tool_result":
                return [ToolResult(event["id"], event["name"], text, event["is_error"])]
            parts = [Text(text)]
        elif event["type"] == "message":
            images, note = self._images(event.get("images", ()), event["at"])
            parts = [*images, Text(f"{event['text']}{note}".strip() or "(no text)")]
        elif event["type"] == "tool_result":
            parts = [self._result(event)]
        elif event["type"] == "response":
            parts = _answer_parts(event["parts"], fresh=event["at"] >= self._agent.fresh_from)
        if self.cut and event["at"] < self.cut["fold_before"] and not quote:
            return tideline.folded(event, parts)
        return parts

    def _open_with(self, cut: Cut, dropped: list[StoredEvent]) -> None:
        images: list[Content] = []
        for event in dropped:
            if quotes.is_own_words(event):
                self._note_words(event, parts := self.parts(event))
                images += [part for part in parts if isinstance(part, Image)]
        if note := quotes.note(cut, [(event, self.quotes[event["at"]]) for event in dropped]):
            self._append_for_user([*images, Text(note)])

    def _note_words(self, event: StoredEvent, parts: list[Content]) -> None:
        if quotes.is_own_words(event) and "shown" not in self.quotes.get(event["at"], ()):
            self.words[event["at"]] = tideline.size(parts)

    def _result(self, event: CallEnded) -> ToolResult:
        images, note = self._images(event.get("images", ()), event["at"])
        text = event["text"]
        if "shown" in event:
            text = quotes.quoted(event, {"at": event["at"], "shown": event["shown"]})
        text = text + note if (text + note).strip() else "(no output)"
        return ToolResult(event["id"], event["name"], text, event["is_error"], tuple(images))

    def _images(self, stored: Sequence[ImageData], at: int) -> tuple[list[Image], str]:
        if stored and not (self._sees_images and at >= self._agent.images_from):
            return [], f"\n{_NO_IMAGE}"
        return [Image(**image) for image in stored], ""

    def _append_for_user(self, parts: list[Content]) -> None:
        added = tideline.size(parts)
        self.size, self.unmeasured = self.size + added, self.unmeasured + added
        if self.messages and self.messages[-1].role == "user":
            parts = [*self.messages.pop().parts, *parts]
        # Results are logged as they finish, so put them back in the order of the calls.
        if len(parts) > 1 and self.messages:
            order = {call.id: index for index, call in enumerate(self.messages[-1].calls)}
            parts.sort(key=lambda part: order.get(getattr(part, "call_id", ""), len(order)))
        self.messages.append(Message("user", tuple(parts)))


def _withheld(event: StoredEvent) -> Content:
    if event["type"] == "tool_result":
        return ToolResult(event["id"], event["name"], _RESULT_WITHHELD)
    return Text(_MESSAGE_WITHHELD)


def _paired(events: Iterable[StoredEvent], running: Collection[str]) -> Iterator[StoredEvent]:
    """Yield `events` with exactly one result for each call, whatever the log has lost.

    No provider accepts any other history.
    """
    used: set[str] = set()
    stand_ins: dict[str, CallEnded] = {}
    for event in events:
        if event["type"] == "response":
            calls = [part for part in event["parts"] if part["kind"] == "call"]
            if len({call["id"] for call in calls} - used) < len(calls):
                continue
            yield from stand_ins.values()
            stand_ins = {call["id"]: _stand_in(call, event["at"]) for call in calls}
            used.update(stand_ins)
        elif event["type"] == "tool_result" and not stand_ins.pop(event["id"], None):
            continue
        yield event
    yield from (result for call_id, result in stand_ins.items() if call_id not in running)


def _stand_in(call: Json, at: int) -> CallEnded:
    return {**failed_call("", call["id"], call["name"], _NO_RESULT), "at": at}


def failed_call(agent: str, call_id: str, name: str, text: str) -> CallEnded:
    return {
        "type": "tool_result",
        "agent": agent,
        "id": call_id,
        "name": name,
        "title": "",
        "text": text,
        "is_error": True,
        "seconds": 0,
    }


def stored_image(image: Image) -> ImageData:
    return {"media_type": image.media_type, "data": image.data}


def stored_parts(parts: Iterable[Text | Thinking | ToolCall]) -> list[Json]:
    stored = []
    for part in parts:
        item: Json
        if isinstance(part, ToolCall):
            item = {"kind": "call", "id": part.id, "name": part.name, "arguments": part.arguments}
        else:
            item = {"kind": "text" if isinstance(part, Text) else "thinking", "text": part.text}
        stored.append(item if part.echo is None else {**item, "echo": part.echo})
    return stored


def _answer_parts(stored: list[Json], *, fresh: bool) -> list[Content]:
    parts: list[Content] = []
    for item in stored:
        echo = item.get("echo") if fresh else None
        if item["kind"] == "call":
            parts.append(_sendable(ToolCall(item["id"], item["name"], item["arguments"], echo)))
        elif item["kind"] == "text" and (item["text"].strip() or echo):
            parts.append(Text(item["text"], echo))
        elif item["kind"] == "thinking" and fresh:
            parts.append(Thinking(item["text"], echo))
    return parts


def _sendable(call: ToolCall) -> ToolCall:
    """Return `call` with empty arguments if they were cut off, since servers reject broken JSON."""
    try:
        return call if parse_arguments(call.arguments) else replace(call, arguments="{}")
    except ValueError:
        return replace(call, arguments="{}")
