"""Collects a request's conversation, and checks the rules that hold on every wire."""

import base64
import hashlib
import json
import re
import struct
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from oceancode.model.messages import Content, Image, Json, Message, ToolCall, ToolResult

Role = Literal["user", "assistant"]
IMAGE_TOKENS = 1000
_FORMATS = {
    "image/png": b"\x89PNG",
    "image/jpeg": b"\xff\xd8",
    "image/gif": b"GIF8",
    "image/webp": b"RIFF",
}


class Rejected(Exception):
    """The request gets a 400 with this message."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


def require(condition: object, message: str, code: str | None = None) -> None:
    if not condition:
        raise Rejected(message, code)


def sign(*facts: str) -> str:
    """Return a signature over `facts`, which is also valid base64."""
    return hashlib.blake2b(json.dumps(facts).encode(), digest_size=12).hexdigest()


def checked_image(media_type: str, data: str) -> Image:
    head = base64.b64decode(data[:32])
    require(media_type in _FORMATS, f"unsupported image type {media_type}", "invalid_image")
    require(head.startswith(_FORMATS[media_type]), f"image is not {media_type}", "invalid_image")
    require(len(data) <= 10_000_000, "image exceeds 10 MB", "image_too_large")
    if media_type == "image/png":
        side = max(struct.unpack(">II", head[16:24]))
        require(side <= 8000, "image dimensions exceed 8000 pixels", "image_too_large")
    return Image(media_type, data)


def image_from_url(url: str) -> Image:
    head, _, data = url.partition(";base64,")
    return checked_image(head.removeprefix("data:"), data)


def check_name(name: str, pattern: str = r"[A-Za-z0-9_-]{1,64}") -> str:
    require(re.fullmatch(pattern, name), f"{name!r} does not match the pattern {pattern}")
    return name


def check_root(schema: Json) -> None:
    require(schema.get("type") == "object", "a tool's schema must have type 'object'")
    joined = schema.keys() & {"oneOf", "allOf", "anyOf"}
    require(not joined, "a tool's schema does not support oneOf, allOf or anyOf at the top level")


def objects_in(value: Any) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from objects_in(each)


class History:
    """Collects a conversation's parts, pairs calls with results, and hashes each prefix."""

    def __init__(self, system: str, tools: Sequence[Json], unanswered: str) -> None:
        self.system = system
        self._unanswered = unanswered
        head = json.dumps([system, tools]).encode()
        self._hash = hashlib.blake2b(head, digest_size=12)
        self._turns: list[tuple[Role, list[Content]]] = []
        self._open: dict[str, str] = {}
        self._ids: set[str] = set()
        self.prefixes = [(self._hash.hexdigest(), len(head) // 4)]
        """The digest and the tokens of the conversation, up to each of its parts."""

    @property
    def digest(self) -> str:
        return self.prefixes[-1][0]

    @property
    def tokens(self) -> int:
        return self.prefixes[-1][1]

    def add(self, role: Role, part: Content) -> None:
        starts_turn = not self._turns or self._turns[-1][0] != role
        if not isinstance(part, ToolResult) and (starts_turn or role == "user"):
            self.require_answered()
        if isinstance(part, ToolCall):
            require(role == "assistant", "only the model makes calls")
            require(part.id not in self._ids, f"call ids must be unique: {part.id}")
            self._ids.add(part.id)
            self._open[part.id] = part.name
        if starts_turn:
            self._turns.append((role, []))
        self._turns[-1][1].append(part)
        self._digest(role, part)

    def answer(self, call_id: str, text: str, failed: bool, images: Sequence[Image]) -> str:
        """Add a call's result, and return the name of its tool."""
        require(call_id in self._open, f"no call found for the result with id {call_id}")
        name = self._open.pop(call_id)
        self.add("user", ToolResult(call_id, name, text, failed, tuple(images)))
        return name

    def require_answered(self) -> None:
        require(not self._open, f"{self._unanswered}: {', '.join(self._open)}")

    def messages(self) -> list[Message]:
        self.require_answered()
        require(self._turns, "at least one message is required")
        require(self._turns[0][0] == "user", "the conversation must start with a user message")
        require(self._turns[-1][0] == "user", "the conversation must end with a user message")
        return [Message(role, tuple(parts)) for role, parts in self._turns]

    def _digest(self, role: Role, part: Content) -> None:
        images = [part] if isinstance(part, Image) else getattr(part, "images", ())
        words = part.name + part.arguments if isinstance(part, ToolCall) else ""
        size = len(words or getattr(part, "text", "")) // 4 + IMAGE_TOKENS * len(images)
        self._hash.update("".join([role, repr(part), *(each.data for each in images)]).encode())
        self.prefixes.append((self._hash.hexdigest(), self.tokens + size))
